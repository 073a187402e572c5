package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// maxListed bounds a list of objects that share one explanation. JSON has them all.
const maxListed = 20

// An incident is one cause with every object that it stopped.
type incident struct {
	failed, blocked []event.Outcome
}

// incidents groups the outcomes that went wrong by their cause, in the order in
// which the causes first appear.
func incidents(outcomes []event.Outcome) []*incident {
	var all []*incident
	byCause := map[causeKey]*incident{}
	for _, outcome := range outcomes {
		if succeeded(outcome.State) {
			continue
		}
		found := byCause[keyOf(outcome.Cause)]
		if found == nil || outcome.Cause == nil && outcome.State != event.StateBlocked {
			found = &incident{}
			all = append(all, found)
			if outcome.Cause != nil || outcome.State == event.StateBlocked {
				byCause[keyOf(outcome.Cause)] = found
			}
		}
		if outcome.State == event.StateBlocked {
			found.blocked = append(found.blocked, outcome)
		} else {
			found.failed = append(found.failed, outcome)
		}
	}
	return all
}

// succeeded reports whether an object ended as the user asked.
func succeeded(state event.State) bool {
	return state == event.StateReady || state == event.StateUnverified || state == event.StateDeleted || state == event.StateKept
}

// incidents explains each cause among some outcomes.
func (p *page) incidents(outcomes []event.Outcome, verdict func(event.Outcome) string) {
	for _, in := range incidents(outcomes) {
		p.incident(in, verdict)
	}
}

// incident explains a cause once, under the object that is nearest to it.
func (p *page) incident(in *incident, verdict func(event.Outcome) string) {
	failed := in.failed
	blocked := slices.SortedStableFunc(slices.Values(in.blocked), func(a, b event.Outcome) int {
		return cmp.Compare(len(a.Needs), len(b.Needs))
	})
	var lead event.Outcome
	if len(failed) > 0 {
		lead, failed = failed[0], failed[1:]
	} else {
		lead, blocked = blocked[0], blocked[1:]
	}
	p.gap()
	p.text(markFailed, bold.of(located(lead.Object)+" "+verdict(lead)))
	p.fields("", "needs", lead.Needs)
	if lead.Cause == nil || lead.Cause.Message != lead.Message {
		p.field("", "state", lead.Message)
	}
	p.cause("", lead.Cause, &lead.Object)
	if len(failed) > 0 {
		p.line(plain.of("  The same goes for " + count(len(failed), "more object") + ":"))
		p.objects(objectsOf(failed))
	}
	if len(blocked) > 0 {
		p.heldUp(blocked, len(lead.Needs) == 0)
	}
}

// heldUp lists blocked objects. One chain of needs is enough to show how the cause reaches them.
func (p *page) heldUp(blocked []event.Outcome, explain bool) {
	p.line(plain.of("  This blocks " + count(len(blocked), "object") + ":"))
	p.objects(objectsOf(blocked[:1]))
	if explain {
		p.fields("    ", "needs", blocked[0].Needs)
	}
	p.objects(objectsOf(blocked[1:]))
}

func (p *page) objects(objects []event.Object) {
	const indent = "    "
	for _, object := range objects[:min(len(objects), maxListed)] {
		p.text(plain.of(indent), plain.of(located(object)))
	}
	if more := len(objects) - maxListed; more > 0 {
		p.line(faint.of(fmt.Sprintf("%sand %d more; -o json lists them all", indent, more)))
	}
}

// kept lists the objects that stay in the cluster, with each reason once.
func (p *page) kept(outcomes []event.Outcome, verdict string) {
	p.gap()
	for _, same := range groupBy(outcomes, func(o event.Outcome) string { return fmt.Sprintf("%#v", whyKept(o)) }) {
		for _, outcome := range same {
			p.text(markKept, bold.of(located(outcome.Object)+" "+verdict))
		}
		why := whyKept(same[0])
		p.cause("", &why, nil)
	}
}

// whyKept returns an outcome's cause without what the heading already says, so
// that objects which are kept for one reason can share it.
func whyKept(outcome event.Outcome) event.Cause {
	if outcome.Cause == nil {
		return event.Cause{Message: outcome.Message}
	}
	why := event.Cause{Message: outcome.Cause.Message, Evidence: outcome.Cause.Evidence, Fix: outcome.Cause.Fix}
	if c := outcome.Cause; c.Predicate != "" && c.Object.String() == outcome.Object.String() {
		why.Message = "it " + c.Predicate
	}
	return why
}

func (p *page) unverified(objects []event.Object, verdict string) {
	if len(objects) > 0 {
		p.gap()
		p.text(markUnknown, bold.of(count(len(objects), "object")+" unverified: "+verdict))
		p.objects(objects)
	}
}

func inState(outcomes []event.Outcome, state event.State) (chosen []event.Outcome) {
	for _, outcome := range outcomes {
		if outcome.State == state {
			chosen = append(chosen, outcome)
		}
	}
	return chosen
}

func objectsOf(outcomes []event.Outcome) []event.Object {
	objects := make([]event.Object, len(outcomes))
	for i, outcome := range outcomes {
		objects[i] = outcome.Object
	}
	return objects
}

// groupBy returns the items that share a key, in the order in which the keys first appear.
func groupBy[T any](items []T, key func(T) string) [][]T {
	var groups [][]T
	index := map[string]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
