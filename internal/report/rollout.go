package report

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document that a rollout writes.
const (
	KindRolloutEvent  Kind[event.RolloutEvent]  = "RolloutEvent"
	KindRolloutResult Kind[event.RolloutResult] = "RolloutResult"
)

// A RolloutLog shows a rollout as it goes, with the cluster's name before each line.
// It has no live view, since several clusters may be under way.
type RolloutLog struct {
	printer Printer
	// writing keeps the clusters' lines apart.
	writing sync.Mutex
	// runs holds the logs of the runs under way, and endings what each has left for the result.
	runs    map[string]*Progress
	endings map[string]ending
}

// RolloutLog starts to show a rollout.
func (p Printer) RolloutLog() *RolloutLog {
	return &RolloutLog{printer: p, runs: map[string]*Progress{}, endings: map[string]ending{}}
}

// Observe takes the events of the rollout, one at a time.
func (l *RolloutLog) Observe(e event.RolloutEvent) {
	if run := l.runs[e.Context]; run != nil && e.Event != nil {
		run.Observe(*e.Event)
		return
	} else if run != nil {
		l.endings[e.Context] = run.end(Applied)
		delete(l.runs, e.Context)
	}
	out := Printer{Out: prefixed{l.printer.Out, &l.writing, "[" + safe(e.Context) + "] "}, Color: l.printer.Color}
	state := rolloutState(e.State)
	if e.State == event.RolloutSoaking {
		state.text += ", " + e.Until.Sub(e.Time).Round(time.Second).String() + " left"
	}
	// A reader that went away must not stop a rollout.
	_ = out.print(func(page *page) { page.line(state) })
	if e.State == event.RolloutApplying {
		l.runs[e.Context] = out.Progress()
	}
}

// A prefixed writer takes whole lines, and passes them on with a prefix.
type prefixed struct {
	out    io.Writer
	mu     *sync.Mutex
	prefix string
}

func (w prefixed) Write(lines []byte) (int, error) {
	var text []byte
	for line := range bytes.Lines(lines) {
		text = append(append(text, w.prefix...), line...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if _, err := w.out.Write(text); err != nil {
		return 0, err
	}
	return len(lines), nil
}

func rolloutState(state event.RolloutState) span {
	return map[event.RolloutState]tone{event.RolloutPassed: green, event.RolloutFailed: red, event.RolloutStopped: yellow}[state].of(string(state))
}

// Result writes how each cluster fared. What the reader has to act on comes last.
func (l *RolloutLog) Result(result *event.RolloutResult) error {
	var rows [][]span
	var states tally
	for _, c := range result.Clusters {
		state := rolloutState(c.State)
		if c.State == event.RolloutPlanned {
			state.text = "not started"
		}
		states.add(state.text)
		rows = append(rows, []span{orDash(c.Environment), plain.of(c.Context), state, orDash(plannedChanges(c.Plan))})
	}
	return l.printer.print(func(page *page) {
		page.line()
		page.table([]string{"ENVIRONMENT", "CONTEXT", "RESULT", "PLAN"}, rows)
		for _, failed := range []bool{false, true} {
			for _, c := range result.Clusters {
				if failed == (c.State == event.RolloutFailed) {
					page.rolloutCluster(&c, l.endings[c.Context])
				}
			}
		}
		page.gap()
		page.rolloutVerdict(result, states.of("passed", "failed", "stopped"))
	})
}

// RolloutPlans writes the plan of each cluster that a rollout could run on.
func (p Printer) RolloutPlans(result *event.RolloutResult) error {
	for _, c := range result.Clusters {
		if c.State != event.RolloutPlanned {
			continue
		}
		heading := p.print(func(page *page) { page.line(); page.line(bold.of("Context " + c.Context)) })
		if err := cmp.Or(heading, p.PlatformPlan(c.Plan, Grouped)); err != nil {
			return err
		}
	}
	return nil
}

// plannedChanges names the bundles that a plan changes.
func plannedChanges(plan *event.PlatformPlan) string {
	if plan == nil {
		return ""
	} else if !plan.Pending {
		return "nothing to change"
	}
	var names []string
	for _, bundle := range plan.Bundles {
		if bundle.Pending {
			names = append(names, bundle.Bundle)
		}
	}
	return "change " + event.Some(names, maxListed)
}

// rolloutCluster says what the table and the log have not.
func (p *page) rolloutCluster(c *event.RolloutCluster, end ending) {
	heading, details := "Context "+c.Context, p.part()
	details.words.Cluster = c.Context
	if c.Result != nil {
		explained := failuresOf(c.Result.Bundles)
		for _, r := range c.Result.Bundles {
			r.Warnings = nil // the log has shown them
			details.bundleResult(&r, end, explained)
		}
		for _, same := range groupBy(c.Result.Bundles, func(r event.Result) string { return r.Backup }) {
			details.backup(same[0].Backup, c.Result.Converged)
		}
		details.notices(markWarning, c.Result.Warnings)
	} else if c.Plan != nil {
		for _, bundle := range c.Plan.Bundles {
			details.notices(markFailed, bundle.Refusals)
		}
	}
	details.notices(markWarning, c.Warnings)
	for _, finding := range c.Findings {
		details.gap()
		details.finding(finding)
	}
	details.gap()
	details.notices(markFailed, c.Problems)
	p.unhealthy(c.Context, c.Unhealthy)
	p.section(details, bold.of(heading))
}

func (p *page) rolloutVerdict(result *event.RolloutResult, summary string) {
	var failed []string
	for _, c := range result.Clusters {
		if c.State == event.RolloutFailed {
			failed = append(failed, c.Context)
		}
	}
	ran := slices.ContainsFunc(result.Clusters, func(c event.RolloutCluster) bool { return c.Result != nil })
	switch {
	case result.Passed:
		p.text(markDone, bold.of("The rollout is complete: "+summary))
	case failed == nil && !ran:
		p.text(span{}, bold.of("Every cluster is planned. Nothing was changed."))
	case !ran:
		p.text(markFailed, bold.of(fmt.Sprintf("The rollout cannot start, because of %s. Nothing was changed.", event.Some(failed, maxListed))))
	case failed == nil:
		p.text(markFailed, bold.of("The rollout was stopped: "+summary+". The same command resumes it."))
	default:
		p.text(markFailed, bold.of(fmt.Sprintf("The rollout stopped at %s: %s. Correct the cause, and the same command resumes it.", event.Some(failed, maxListed), summary)))
	}
}
