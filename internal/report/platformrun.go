package report

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A bundleProgress counts the steps of one bundle of a platform. The log has one line for all its ordinary writes.
type bundleProgress struct {
	done, total int
	// applies is false in a delete, where deletions are ordinary too.
	applies, failed bool
	changes         tally
}

// observeBundle takes an event of a platform's run, whose counts are those of all bundles together.
func (p *Progress) observeBundle(e event.Event, now time.Time) {
	b := p.bundles[e.Bundle]
	if b == nil {
		b = &bundleProgress{}
		p.bundles[e.Bundle] = b
	}
	b.done, b.total = b.done+e.Done-p.taskList.done, b.total+e.Total-p.taskList.total
	b.failed = b.failed || e.Type == event.Failed || e.Type == event.Blocked
	if e.Step != nil {
		step := *e.Step
		step.Summary = e.Bundle + ": " + step.Summary
		e.Step = &step
	}
	t := p.taskList.observe(e, now)
	if e.Type != event.Done || e.Step == nil {
		p.log.record(e, t, now)
		return
	}
	b.applies = b.applies || e.Step.Action == event.ActionApply
	if ordinary := e.Step.Action == event.ActionApply && !isDestructive(e.Step) || e.Step.Action == event.ActionDelete && !b.applies; !ordinary {
		p.log.record(e, t, now)
	}
	if word := changeWords[e.Step.Change]; word != "" && e.Step.Change != event.Unchanged && e.Cause == nil {
		b.changes.add(word)
	}
	if b.done == b.total && !b.failed && b.changes.names != nil {
		p.log.entry(now, markDone, e.Bundle+": "+b.changes.of("created", "updated"))
	}
}

// PlatformResult stops the progress and writes how each bundle ended. What the reader has to act on comes last.
func (p *Progress) PlatformResult(platform *event.PlatformResult, verb Verb) error {
	end := p.end(verb)
	var rows [][]span
	var states tally
	for _, r := range platform.Bundles {
		state := bundleState(&r, verb)
		states.add(state.text)
		revision := plain.of("-")
		if r.Revision > 0 {
			revision = number(r.Revision)
		}
		rows = append(rows, []span{plain.of(r.Bundle), state, revision, orDash(totals(r.Objects, verb))})
	}
	return p.printer.print(func(page *page) {
		if p.wrote {
			page.line()
		}
		page.platformNotes(platform.Bundles)
		page.gap()
		page.table([]string{"BUNDLE", "RESULT", "REVISION", "OBJECTS"}, rows)
		page.warningsAndRefusals(platform.Warnings, nil)
		explained := failuresOf(platform.Bundles)
		for _, converged := range []bool{true, false} {
			for _, r := range platform.Bundles {
				if r.Converged == converged {
					page.bundleResult(p.unshown(&r), end, explained)
				}
			}
		}
		page.gap()
		for _, same := range groupBy(platform.Bundles, func(r event.Result) string { return r.Backup }) {
			page.backup(same[0].Backup, platform.Converged)
		}
		all, summary := count(len(platform.Bundles), "bundle"), states.of("failed", "refused", "blocked")
		if platform.Converged {
			page.text(markDone, bold.of(fmt.Sprintf("%s %s in %s: %s", all, verb, elapsed(end.took), summary)))
		} else {
			page.text(markFailed, bold.of(fmt.Sprintf("%s not fully %s after %s: %s", all, verb, elapsed(end.took), summary)))
		}
	})
}

func bundleState(r *event.Result, verb Verb) span {
	switch {
	case r.Converged && verb == Deleted && len(r.Objects) == 0:
		return plain.of("not installed")
	case r.Converged && verb == Deleted:
		return green.of("deleted")
	case r.Converged && hasChanged(r):
		return green.of("changed")
	case r.Converged:
		return plain.of("unchanged")
	case len(r.Refusals) > 0:
		return red.of("refused")
	case len(r.Objects) == 0:
		return yellow.of("not started")
	case inState(r.Objects, event.StateFailed) == nil && inState(r.Objects, event.StateBlocked) != nil:
		return yellow.of("blocked")
	}
	return red.of("failed")
}

func hasChanged(r *event.Result) bool {
	return slices.ContainsFunc(r.Objects, func(o event.Outcome) bool {
		return changeWords[o.Change] != "" && o.Change != event.Unchanged || o.State == event.StateDeleted
	})
}

// platformNotes shows the notes of a bundle that has changed. Those of several would bury the result.
func (p *page) platformNotes(results []event.Result) {
	var noted []string
	var notes []event.Notes
	for _, r := range results {
		if len(r.Notes) > 0 && hasChanged(&r) {
			noted, notes = append(noted, r.Bundle), r.Notes
		}
	}
	if len(noted) > 1 {
		p.text(span{}, faint.of("`"+p.suggest("get notes NAME")+"` shows the charts' notes for "+event.Some(noted, maxListed)))
		return
	}
	for _, each := range notes {
		p.notes(each)
	}
}

// failuresOf returns the bundle under which each cause of a failure is explained.
func failuresOf(results []event.Result) map[causeKey]string {
	explained := map[causeKey]string{}
	for _, r := range results {
		causes := slices.Clone(r.Refusals)
		for _, o := range inState(r.Objects, event.StateFailed) {
			if o.Cause != nil {
				causes = append(causes, *o.Cause)
			}
		}
		for _, cause := range causes {
			explained[keyOf(&cause)] = cmp.Or(explained[keyOf(&cause)], r.Bundle)
		}
	}
	return explained
}

// bundleResult says what the table cannot. Objects that another bundle's failure holds up take a few lines, without that cause.
func (p *page) bundleResult(r *event.Result, end ending, explained map[causeKey]string) {
	isHeldUp := func(o event.Outcome) bool {
		by := explained[keyOf(o.Cause)]
		return o.State == event.StateBlocked && by != "" && by != r.Bundle
	}
	own, details := *r, p.part()
	own.Objects = slices.DeleteFunc(slices.Clone(r.Objects), isHeldUp)
	details.outcomes(&own, end)
	for _, same := range groupBy(filter(r.Objects, isHeldUp), func(o event.Outcome) string { return explained[keyOf(o.Cause)] }) {
		nearest := slices.MinFunc(same, func(a, b event.Outcome) int { return cmp.Compare(len(a.Needs), len(b.Needs)) })
		details.text(markWaiting, plain.of(fmt.Sprintf("%s blocks %s, such as %s", explained[keyOf(nearest.Cause)], count(len(same), "object"), located(nearest.Object))))
		details.fields("", "needs", nearest.Needs)
	}
	if r.Rollback != nil {
		details.rollback(r.Bundle, r.Rollback)
	}
	p.section(details, faint.of("Bundle "), bold.of(r.Bundle))
}

// PlatformStatus writes a table of the bundles, and then what is wrong with each.
func (p Printer) PlatformStatus(platform *event.PlatformStatus) error {
	var rows [][]span
	var states tally
	for _, s := range platform.Bundles {
		var objects tally
		for _, outcome := range s.Objects {
			objects.add(string(outcome.State))
		}
		state := green.of("healthy")
		if !s.Healthy {
			state = red.of("not healthy")
		}
		states.add(state.text)
		latest := s.Bundle.Latest
		rows = append(rows, []span{plain.of(s.Bundle.Name), state, number(latest.Number), lastRun(latest), charts(latest.Charts), orDash(objects.of("failed", "missing", "drifted", "waiting"))})
	}
	for _, name := range platform.Missing {
		none := plain.of("-")
		states.add("not installed")
		rows = append(rows, []span{plain.of(name), red.of("not installed"), none, none, none, none})
	}
	return p.print(func(out *page) {
		out.table([]string{"BUNDLE", "STATE", "REVISION", "LAST RUN", "CHART", "OBJECTS"}, rows)
		out.warningsAndRefusals(platform.Warnings, nil)
		for _, s := range platform.Bundles {
			details := p.page()
			if s.LockedBy != "" {
				details.text(markWaiting, plain.of("locked by "+s.LockedBy))
			}
			details.incidents(grouped(s).Objects, condition)
			out.section(details, faint.of("Bundle "), bold.of(s.Bundle.Name))
		}
		out.gap()
		out.text(markOf(platform.Healthy), bold.of(count(len(rows), "bundle")+": "+states.of("not healthy", "not installed")))
	})
}
