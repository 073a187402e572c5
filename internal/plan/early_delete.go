package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A conflict is between a declared object and one that is no longer declared, and holds what it asks for.
type conflict struct {
	old       *state.Record
	successor *Item
	over      []Exclusive
}

func (c conflict) what() string {
	var names []string
	for _, exclusive := range c.over {
		names = append(names, exclusive.What)
	}
	return strings.Join(sortedSet(names), " and ")
}

// addEarlyDeletions lets an object that the run would prune go early, where a declared one cannot work beside it.
func (p *builder) addEarlyDeletions() {
	for _, c := range p.conflicts() {
		fate, why := p.Fate(c.old, p.Snapshot.Live[c.old.ID], p.Snapshot.Impacts[c.old.ID])
		switch {
		case fate == Gone:
		case fate.Goes() && p.Removes():
			p.addEarlyDeletion(c)
		case p.changes(c.successor.ID):
			p.checkHolder(c, why)
		}
	}
}

func (p *builder) conflicts() (conflicts []conflict) {
	holders := map[Exclusive][]*state.Record{}
	for _, record := range p.stale {
		// What a recreate leaves behind has its own steps.
		if live := p.Snapshot.Live[record.ID]; live != nil && (!record.Orphan || p.Parent(record.ID) == nil) {
			for _, held := range exclusives(live) {
				holders[held] = appendNew(holders[held], record)
			}
		}
	}
	if len(holders) == 0 || p.Options.Operation == Delete {
		return nil
	}
	for _, item := range p.items {
		over := map[*state.Record][]Exclusive{}
		for _, wanted := range p.lacks(item) {
			for _, old := range holders[wanted] {
				over[old] = appendNew(over[old], wanted)
			}
		}
		for old, contested := range over {
			conflicts = append(conflicts, conflict{old, item, contested})
		}
	}
	slices.SortStableFunc(conflicts, func(a, b conflict) int { return a.old.Compare(*b.old) })
	return conflicts
}

// lacks returns the exclusives that an item asks for and may not have yet. A workload
// that exists may still lack its host ports, since it is the scheduler that grants them.
func (p *builder) lacks(item *Item) []Exclusive {
	wanted := exclusives(item.Content())
	switch live := p.Live(item.ID); {
	case item.Hook != nil, item.CreateOnly:
		return nil
	case live == nil, wiring.RunsPods(item.ID):
		return wanted
	case !p.changes(item.ID):
		return nil
	default:
		held := exclusives(live)
		return slices.DeleteFunc(wanted, func(one Exclusive) bool { return slices.Contains(held, one) })
	}
}

func (p *builder) addEarlyDeletion(c conflict) {
	id, wait := c.successor.ID, p.Step(c.successor.ID, event.ActionWait)
	if wiring.RunsPods(id) && (wait == nil || p.Exempt(c.successor)) {
		return // the prune does not wait for it
	}
	step := p.add(c.old.ID, event.ActionYield, "")
	step.Record, step.For = c.old, append(step.For, id)
	step.Summary = earlyDeletionSummary(c, step.For)
	p.Step(c.old.ID, event.ActionDelete).need(step, wiring.Phase, "to know whether it was already deleted to make room")
	apply := p.Step(id, event.ActionApply)
	if apply.Takes = append(apply.Takes, c.over...); wiring.RunsPods(id) {
		step.need(apply, wiring.Phase, id.String()+" written, to see whether its pods can be scheduled")
		step.need(wait, wiring.Hint, "")
		return
	}
	for _, backend := range p.backendsOf(c.successor) {
		if item := p.byID[backend]; item != nil && !p.Exempt(item) && !p.World.Ignores(id, backend) {
			// It is the first need to give way in a cycle.
			step.need(p.ready(backend), wiring.PostHook, backend.String()+", to which "+id.String()+" will send the traffic")
		}
	}
	p.justBefore(apply, step, c.old.ID.String()+" deleted first, because it uses "+c.what())
}

func earlyDeletionSummary(c conflict, successors []manifest.ID) string {
	names := strings.Join(few(successors), " and ")
	condition := " if " + names + " is denied " + c.what() + " that it holds"
	switch {
	case wiring.Is(c.old.ID, kinds.Service):
		condition = " to free " + c.what() + " for " + names
	case wiring.RunsPods(c.old.ID):
		condition = " if the pods of " + names + " cannot be scheduled without its " + c.what()
	}
	if c.old.Orphan {
		return "delete " + c.old.ID.String() + " early" + condition
	}
	return "delete " + c.old.ID.String() + " early" + condition + "; if the new one then fails, delete it and restore the old one"
}

// justBefore makes a step the last thing that happens before an apply: it waits for all else that the apply needs.
func (p *builder) justBefore(apply, step *node, reason string) {
	for _, n := range apply.Needs {
		if n.tier != wiring.Hint && len(n.Step.For) == 0 {
			step.needUnless(n)
		}
	}
	apply.need(step, wiring.Phase, reason)
}

// backendsOf returns the declared workloads to which a Service leads, or the Services that another object names and theirs.
func (p *Planner) backendsOf(item *Item) (backends []manifest.ID) {
	if wiring.Is(item.ID, kinds.Service) {
		return wiring.IDs(p.World.Behind(item.Content()))
	}
	for _, name := range sortedSet(texts(item.Unstructured.Object["spec"])) {
		if service := p.byID[wiring.IDOf(kinds.Service, item.ID.Namespace, name)]; service != nil {
			backends = append(append(backends, service.ID), p.backendsOf(service)...)
		}
	}
	return backends
}

// checkHolder reports an object that stays although its successor needs what it holds. That stops the run where the API server is sure to refuse.
func (p *builder) checkHolder(c conflict, why *event.Cause) {
	reason, fix := "this run prunes nothing", "run without "+advice.NoPrune.String()
	if why != nil {
		reason, fix = "it "+why.Predicate, "delete "+c.old.ID.String()+" by hand"
	}
	cause := AtField(p.cause("held-by-predecessor", c.successor.ID, "asks for "+c.what()+", which "+c.old.ID.String()+" holds; that one stays, since "+reason,
		fix+", or give the new one another"), c.successor, "spec")
	if wiring.Is(c.old.ID, kinds.Service) && slices.ContainsFunc(c.over, func(e Exclusive) bool { return e.What != balancerAddress }) {
		p.refuse(cause)
	} else if c.old.ID.Kind == c.successor.ID.Kind || wiring.RunsPods(c.old.ID) {
		p.warn(cause)
	}
}

// Trials returns the body of an apply step for a dry-run, as it is declared and without what the step takes from other objects.
func (p *Planner) Trials(apply *Step) (declared, without *unstructured.Unstructured) {
	item, live := p.byID[apply.ID], p.Live(apply.ID)
	if declared = p.Body(item, live); apply.Change == event.Recreate {
		declared = p.Trial(item, live)
	}
	without = declared.DeepCopy()
	giveUp(without, apply.Takes)
	return declared, without
}

// LacksHostPort reports whether the scheduler has turned a pod down for a host port that is in use.
func LacksHostPort(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && strings.Contains(c.Message, "didn't have free ports for the requested pod ports")
	})
}

// Withdraws reports whether a successor is deleted so that its predecessor can come back.
// One that was at work before the run stays, and so does one that a prune would keep.
func (p *Planner) Withdraws(record *state.Record, live *unstructured.Unstructured) bool {
	before := p.Live(record.ID)
	isNew := before == nil || wiring.RunsPods(record.ID) && !wiring.Is(record.ID, kinds.Pod) && !hasReadyPod(before) && !record.Adopted
	fate, _ := p.Fate(record, live, Impact{})
	return isNew && fate == Deleted
}

// AdoptsPods reports whether one DaemonSet takes over the pods that another leaves behind.
func AdoptsPods(successor, other *unstructured.Unstructured) bool {
	if !wiring.Is(manifest.IDOf(successor), kinds.DaemonSet) || !wiring.Is(manifest.IDOf(other), kinds.DaemonSet) || successor.GetNamespace() != other.GetNamespace() {
		return false
	}
	selector, err := metav1.LabelSelectorAsSelector(wiring.ReadWorkload(successor).Selector)
	return err == nil && selector.Matches(wiring.ReadWorkload(other).Labels)
}
