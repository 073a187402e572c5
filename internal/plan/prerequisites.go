package plan

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Order is what a platform's bundles need of each other, for a caller that runs each on its
// own, as the agent does. It holds the prerequisites of each bundle's objects by their states.
// Under the zero node are those of its hooks.
type Order map[string]map[wiring.Node][]Prerequisite

// A Prerequisite is a state that an object of another bundle has to reach first.
type Prerequisite struct {
	Bundle string
	// Node is zero if the whole bundle has to work.
	Node   wiring.Node
	Reason string
	// Required is false for an order that is only preferable, or only likely to matter.
	Required bool
	// Mutual is true if the other bundle also needs this one, perhaps through others.
	Mutual bool
}

// Order returns the needs between the bundles, from the graph of a first install. It has no cycle, also
// together with the plan that each bundle would get on its own.
func (all *Platform) Order() Order {
	bs := all.connect()
	breakCyclesBy(bs.steps(), func(from *node, need edge) wiring.Tier {
		// A need within a bundle is in that bundle's own plan, whatever is decided here.
		if need.Step.plan != from.plan {
			return need.tier + wiring.PostHook + 1
		}
		return need.tier
	})
	order, component := Order{}, bs.components()
	for _, b := range bs {
		order[b.Bundle.Name] = b.prerequisites(func(other *builder) bool { return component[other] == component[b] })
	}
	return order
}

// Linked returns the pairs of bundles that serve an API between them. One has a webhook or an APIService, and the
// other its Service, its pods, or a CRD whose objects it admits. No Order covers their upgrade, which needs one graph.
func (all *Platform) Linked() (pairs [][2]string) {
	for _, e := range all.world.Endpoints() {
		for _, id := range slices.Concat([]manifest.ID{e.Service}, wiring.IDs(all.world.Backends(e)), all.world.MatchedCRDs(e)) {
			if owner, other := all.declarers[e.Owner], all.declarers[id]; owner != nil && other != nil && owner != other {
				pairs = append(pairs, [2]string{owner.Bundle.Name, other.Bundle.Name})
			}
		}
	}
	return pairs
}

// components gives the same number to bundles that need each other.
func (bs builders) components() map[*builder]int {
	nodes, list := map[*builder]*node{}, make([]*node, len(bs))
	for i, b := range bs {
		list[i] = &node{plan: b}
		nodes[b] = list[i]
	}
	for _, step := range bs.steps() {
		for _, need := range step.Needs {
			nodes[step.plan].need(nodes[need.Step.plan], need.tier, "")
		}
	}
	numbers := map[*builder]int{}
	for n, number := range components(list) {
		numbers[n.plan] = number
	}
	return numbers
}

// prerequisites lets hooks wait for all that the bundle needs, since each further run would repeat them.
func (p *builder) prerequisites(mutual func(*builder) bool) map[wiring.Node][]Prerequisite {
	needs, ofHooks := map[wiring.Node][]Prerequisite{}, map[Prerequisite]bool{}
	for _, step := range p.Steps {
		from, ok := p.reaches(step.Step)
		for _, e := range step.Needs {
			other := e.Step.plan
			if !ok || other == p {
				continue
			}
			to, _ := other.reaches(e.Step.Step)
			need := Prerequisite{
				Bundle: other.Bundle.Name, Node: to, Required: p.requires(step, e), Mutual: mutual(other),
				Reason: cmp.Or(e.Reason, e.Step.ID.String()+", which it probably relies on"),
			}
			if needs[from] = append(needs[from], need); !need.Mutual && !ofHooks[need] {
				needs[wiring.Node{}], ofHooks[need] = append(needs[wiring.Node{}], need), true
			}
		}
	}
	return needs
}

// requires reports whether a step cannot succeed, or would do harm, before a step of another bundle.
// Of webhooks, only one that was written for the object's kind counts.
func (p *builder) requires(step *node, e edge) bool {
	switch {
	case p.Bundle.Declared(e.Step.ID) != nil:
		return false
	case e.tier != wiring.CustomAdmission:
		return e.tier <= wiring.DependsOn
	case len(e.Unless) > 0:
		return false
	}
	definition := p.World.Definition(step.ID.GroupKind())
	return definition != nil && e.Step.plan.byID[wiring.IDOf(kinds.CRD, "", definition.Name)] != nil ||
		slices.ContainsFunc(wiring.Endpoints(p.World.Object(e.Step.ID)), func(hook wiring.Endpoint) bool { return !hook.Admits() || hook.Names(step.ID.Group) })
}

// reaches returns the state that a step brings its object to. The node has the bundle's namespace
// where the object has none, since two plans may differ in whether they know the scope of its kind.
func (p *Planner) reaches(step *Step) (wiring.Node, bool) {
	n := wiring.Node{ID: step.ID}
	n.ID.Namespace = cmp.Or(n.ID.Namespace, p.Bundle.Namespace)
	switch step.Action {
	case event.ActionApply, event.ActionWire:
		n.State = wiring.Exists
	case event.ActionWait:
		n.State = wiring.Ready
	case event.ActionProbe, event.ActionArm:
		n.State = wiring.Answers
	default:
		return wiring.Node{}, false
	}
	return n, true
}

// Outstanding returns the states that a plan's objects have yet to reach, by the indexes of their steps.
func (p *Planner) Outstanding(plan *Plan) map[int]wiring.Node {
	outstanding := map[int]wiring.Node{}
	for _, step := range plan.Steps {
		if n, ok := p.reaches(step); ok && (step.Writes() || p.isNew(step)) {
			outstanding[step.Index] = n
		}
	}
	return outstanding
}

// isNew reports whether a step does something that no earlier run has done for the same declaration. To correct drift is not new.
func (p *Planner) isNew(step *Step) bool {
	item, record := p.byID[step.ID], p.records[step.ID]
	switch {
	case item == nil, step.Change == event.Unchanged:
		return false
	case item.Hook != nil, record == nil, record.Hash != item.Hash:
		return true
	}
	return !step.Writes() && !record.Ready
}

// Postpone returns a plan without the new steps that have to wait for another bundle. They fail with the cause
// event.IDAwaitsBundle, and the graph blocks what needs them. awaits says what a node waits for, or returns "".
func (p *Planner) Postpone(plan *Plan, awaits func(wiring.Node) string) *Plan {
	byStep, byObject, unwritten := map[int]*event.Cause{}, map[manifest.ID]*event.Cause{}, map[manifest.ID]*event.Cause{}
	for _, step := range plan.Steps {
		n, ok := p.reaches(step)
		if !ok || !p.isNew(step) {
			continue
		}
		reason := awaits(n)
		if reason == "" && p.byID[step.ID].Hook != nil {
			reason = awaits(wiring.Node{})
		}
		if reason == "" {
			continue
		}
		cause := p.Cause(event.IDAwaitsBundle, step.ID, reason, "")
		if byStep[step.Index], byObject[step.ID] = cause, cause; n.State == wiring.Exists {
			unwritten[step.ID] = cause
		}
	}
	if len(byStep) == 0 {
		return plan
	}
	postponed := plan.clone()
	for i, s := range postponed.Steps {
		// What the checks found against a waiting object may be only that its needs are not met.
		if s.Refusal != nil {
			s.Refusal = cmp.Or(byObject[s.ID], s.Refusal)
		} else if s.Writes() {
			s.Refusal = unwritten[s.ID]
		}
		for _, id := range s.For {
			s.Refusal = cmp.Or(unwritten[id], s.Refusal)
		}
		s.Refusal = cmp.Or(byStep[i], s.Refusal)
	}
	return postponed
}
