package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// maxListed bounds a list of objects that share one explanation. JSON has them all.
const maxListed = 20

// succeeded reports whether an object ended as the user asked.
func succeeded(state event.State) bool {
	return state == event.StateReady || state == event.StateUnverified || state == event.StateDeleted || state == event.StateKept
}

// incidents explains each cause among the outcomes that went wrong, in the order in which the causes first appear.
func (p *page) incidents(outcomes []event.Outcome, verdict func(event.Outcome) string) {
	type key struct {
		cause causeKey
		// unexplained numbers the failures that have no cause, and so nothing in common.
		unexplained int
	}
	unexplained := 0
	byCause := func(o event.Outcome) key {
		if o.Cause == nil && o.State != event.StateBlocked {
			unexplained++
			return key{unexplained: unexplained}
		}
		return key{cause: keyOf(o.Cause)}
	}
	for _, same := range groupBy(filter(outcomes, func(o event.Outcome) bool { return !succeeded(o.State) }), byCause) {
		p.incident(same, verdict)
	}
}

// incident explains the cause that some outcomes share, under the object that is nearest to it.
func (p *page) incident(outcomes []event.Outcome, verdict func(event.Outcome) string) {
	failed := filter(outcomes, func(o event.Outcome) bool { return o.State != event.StateBlocked })
	blocked := inState(outcomes, event.StateBlocked)
	slices.SortStableFunc(blocked, func(a, b event.Outcome) int { return cmp.Compare(len(a.Needs), len(b.Needs)) })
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

func inState(outcomes []event.Outcome, state event.State) []event.Outcome {
	return filter(outcomes, func(o event.Outcome) bool { return o.State == state })
}

func objectsOf(outcomes []event.Outcome) []event.Object {
	objects := make([]event.Object, len(outcomes))
	for i, outcome := range outcomes {
		objects[i] = outcome.Object
	}
	return objects
}

// filter returns the items to keep in a new slice, which is nil if there are none.
func filter[T any](items []T, keep func(T) bool) (kept []T) {
	for _, item := range items {
		if keep(item) {
			kept = append(kept, item)
		}
	}
	return kept
}

// groupBy returns the items that share a key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, ok := index[k]; !ok {
			index[k], groups = len(groups), append(groups, nil)
		}
		groups[index[k]] = append(groups[index[k]], item)
	}
	return groups
}
