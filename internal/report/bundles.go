package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// List writes a table of bundles, and why any of them cannot be read.
func (p Printer) List(list *BundleList) error {
	var rows [][]span
	var unreadable []event.Cause
	for _, b := range list.Bundles {
		if b.Cause != nil {
			none := plain.of("-")
			rows = append(rows, []span{plain.of(b.Name), none, none, none, red.of("unreadable"), none, none})
			unreadable = append(unreadable, *b.Cause)
			continue
		}
		rows = append(rows, []span{
			plain.of(b.Name), orDash(b.Namespace), number(b.Latest.Number), number(b.Objects), lastRun(b.Latest), timestamp(b.Latest.Time), charts(b.Latest.Charts),
		})
	}
	header := []string{"NAME", "NAMESPACE", "REVISION", "OBJECTS", "RESULT", "APPLIED", "CHART"}
	if slices.ContainsFunc(list.Bundles, func(b event.Summary) bool { return b.StateNamespace != list.Bundles[0].StateNamespace }) {
		header = append(header, "STATE NAMESPACE")
		for i, b := range list.Bundles {
			rows[i] = append(rows[i], plain.of(b.StateNamespace))
		}
	}
	return p.print(func(page *page) {
		page.table(header, rows)
		if len(unreadable) > 0 {
			page.gap()
			page.notices(markFailed, unreadable)
		}
	})
}

// History writes a table of revisions.
func (p Printer) History(history *History) error {
	rows := make([][]span, len(history.Revisions))
	for i, r := range history.Revisions {
		origin := event.Some(r.Sources, 3)
		if r.RollbackOf > 0 {
			origin = fmt.Sprintf("rollback to %d", r.RollbackOf)
		}
		rows[i] = []span{number(r.Number), timestamp(r.Time), number(r.Objects), lastRun(r), orDash(r.Namespace), charts(r.Charts), plain.of(origin)}
	}
	return p.print(func(page *page) {
		page.table([]string{"REVISION", "APPLIED", "OBJECTS", "RESULT", "NAMESPACE", "CHART", "SOURCE"}, rows)
	})
}

// Status writes how a bundle is doing: what is well in a line, what is not in full.
func (p Printer) Status(status *event.Status) error {
	var kinds, states tally
	for _, outcome := range status.Objects {
		kinds.add(outcome.Object.Kind)
		states.add(string(outcome.State))
	}
	return p.print(func(page *page) {
		latest := status.Bundle.Latest
		page.text(faint.of("Bundle    "), plain.of(status.Bundle.Name))
		page.text(faint.of("Namespace "), orDash(status.Bundle.Namespace))
		if len(latest.Charts) > 0 {
			page.text(faint.of("Chart     "), charts(latest.Charts))
		}
		page.text(faint.of("Revision  "), plain.of(fmt.Sprintf("%d, %s, %s", latest.Number, lastRun(latest).text, timestamp(latest.Time).text)))
		page.text(faint.of("Objects   "), plain.of(kinds.nouns()))
		if status.LockedBy != "" {
			page.text(faint.of("Locked    "), yellow.of("by "+status.LockedBy))
		}
		page.unverified(objectsOf(inState(status.Objects, event.StateUnverified)), "present, but not waited for")
		if kept := inState(status.Objects, event.StateKept); len(kept) > 0 {
			page.kept(kept, "is kept")
		}
		page.addedByHand(status.AddedByHand)
		page.incidents(status.Objects, condition)
		page.gap()
		if status.Healthy {
			page.text(markDone, bold.of(status.Bundle.Name+" is healthy: "+states.of("ready")))
		} else {
			page.text(markFailed, bold.of(status.Bundle.Name+" is not healthy: "+states.of("failed", "missing", "drifted", "waiting")))
		}
	})
}

// condition says what is wrong with an object now.
func condition(outcome event.Outcome) string {
	switch outcome.State {
	case event.StateMissing:
		return "is missing"
	case event.StateDrifted:
		return "has drifted"
	case event.StateFailed:
		return "did not succeed"
	}
	return "is not ready"
}

func number(n int) span { return plain.of(strconv.Itoa(n)) }

func timestamp(t time.Time) span { return plain.of(t.UTC().Format(time.RFC3339)) }

func lastRun(revision event.Revision) span {
	if revision.Unverified {
		return yellow.of("unverified")
	} else if revision.Converged {
		return green.of("succeeded")
	}
	return yellow.of("incomplete")
}

func orDash(text string) span { return plain.of(cmp.Or(text, "-")) }

// charts names charts as Helm does, such as podinfo-6.7.0.
func charts(all []event.Chart) span {
	names := make([]string, len(all))
	for i, chart := range all {
		names[i] = chart.Name + "-" + chart.Version
	}
	return orDash(strings.Join(names, ","))
}
