package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A builder is a plan in the making. Its steps point at each other, and rules add to them.
type builder struct {
	*Planner
	Steps              []*node
	Unverified         map[manifest.ID]bool
	Warnings, Refusals []event.Cause
	// adoptions holds, for each claim that is taken over, the objects that it is on.
	adoptions map[claim.Claim][]manifest.ID
	index     map[stepKey]*node
	// preHooks is the gate behind the hooks that run first, if there are any.
	preHooks *node
	// clusterctl is the step that ends that tool's claims, if it has any.
	clusterctl *node
	// stages holds the steps of each stage of a removal, and stageGates the gate behind those.
	stages     [stages][]*node
	stageGates [stages]*node
	// builders holds those of all the platform's bundles, and works the gate that they depend on, if any does.
	builders map[*Planner]*builder
	works    *node
}

// A node is a step in the making. Its needs and hints hide the step's, which finish fills in.
type node struct {
	*Step
	// Item is nil where the object is not declared.
	Item  *Item
	Needs []edge
	Hints []*node
	// plan is the one that it is a step of.
	plan *builder
}

// An edge is a need in the making. Its tier says how firmly it holds in a cycle.
type edge struct {
	Step   *node
	Reason string
	Unless []manifest.ID
	Grace  time.Duration
	tier   wiring.Tier
}

func (e edge) admission() bool {
	return e.tier == wiring.CustomAdmission || e.tier == wiring.BuiltinAdmission
}

func (p *Planner) newBuilder() *builder {
	return &builder{
		Planner: p, index: make(map[stepKey]*node, len(p.items)),
		Unverified: map[manifest.ID]bool{}, adoptions: map[claim.Claim][]manifest.ID{},
	}
}

// finish returns the plan, once the steps are sorted.
func (p *builder) finish() *Plan {
	plan := &Plan{
		Bundle: p.Bundle.Name, Operation: p.Options.Operation, Namespace: p.Namespace(), BacksUp: p.backsUp(), Unproven: p.unproven(),
		Steps: make([]*Step, len(p.Steps)), Warnings: p.Warnings, Refusals: p.Refusals,
	}
	for _, e := range p.stranded() {
		plan.Stranded = append(plan.Stranded, e.Owner)
	}
	for _, item := range p.items {
		if p.Unverified[item.ID] {
			plan.Unverified = append(plan.Unverified, item.ID)
		}
	}
	for i, n := range p.Steps {
		step := n.Step
		if step.Needs = slices.Grow(step.Needs, len(n.Needs)); step.Writes() && step.UID == "" {
			step.UID = p.uidOf(n)
		}
		for _, e := range n.Needs {
			step.Needs = append(step.Needs, Need{StepRef: p.refer(e.Step), Reason: e.Reason, Unless: e.Unless, Grace: e.Grace, Admission: e.admission()})
		}
		for _, hint := range n.Hints {
			step.Hints = append(step.Hints, p.refer(hint))
		}
		plan.Steps[i] = step
	}
	return plan
}

func (p *builder) refer(n *node) StepRef {
	if n.plan == p {
		return StepRef{Step: n.Index}
	}
	return StepRef{Bundle: n.plan.Bundle.Name, Step: n.Index}
}

// uidOf returns the UID of a step's object as it was seen or, failing that, as it was recorded.
func (p *builder) uidOf(n *node) types.UID {
	if live := p.Snapshot.Live[n.ID]; live != nil && (n.Record == nil || !n.Record.Orphan) {
		return live.GetUID()
	} else if n.Record != nil && (n.Record.Orphan || p.Snapshot.Unreadable[n.ID] != "") {
		return n.Record.UID
	}
	return ""
}

// Step returns an object's step of some action, or nil. For an object that another bundle declares, it is that bundle's step.
func (p *builder) Step(id manifest.ID, action event.Action) *node {
	if step := p.index[stepKey{id, action}]; step != nil || action == event.ActionDelete {
		return step
	}
	return p.of(id).index[stepKey{id, action}]
}

// add registers a step, unless the object has one of that action.
func (p *builder) add(id manifest.ID, action event.Action, summary string) *node {
	if step := p.index[stepKey{id, action}]; step != nil {
		return step
	}
	step := &node{Step: &Step{Action: action, ID: id, Summary: summary}, Item: p.byID[id], plan: p}
	if p.Steps = append(p.Steps, step); id != (manifest.ID{}) {
		p.index[stepKey{id, action}] = step
	}
	return step
}

func (p *builder) gate(summary string) *node { return p.add(manifest.ID{}, event.ActionGate, summary) }

// need does nothing if either step is nil, so that rules need not ask which steps exist.
func (s *node) need(other *node, tier wiring.Tier, reason string) {
	s.needUnless(edge{Step: other, Reason: reason, tier: tier})
}

func (s *node) needUnless(n edge) {
	if s != nil && n.Step != nil && n.Step != s {
		s.Needs = append(s.Needs, n)
	}
}

// firstOf returns the object's step of the first of the actions that it has, or nil.
func (p *builder) firstOf(id manifest.ID, actions ...event.Action) *node {
	for _, action := range actions {
		if step := p.Step(id, action); step != nil {
			return step
		}
	}
	return nil
}

// writing returns the step that first writes an object as the bundle declares it.
func (p *builder) writing(id manifest.ID) *node {
	return p.firstOf(id, event.ActionWire, event.ActionApply)
}

// reaching returns the step after which an object is in a state, or nil.
func (p *builder) reaching(n wiring.Node) *node {
	switch n.State {
	case wiring.Answers:
		return p.firstOf(n.ID, event.ActionArm, event.ActionProbe, event.ActionWait, event.ActionApply)
	case wiring.Ready:
		return p.firstOf(n.ID, event.ActionWait, event.ActionApply)
	}
	return p.writing(n.ID)
}

// approaching returns the step that has to wait for what a state needs, or nil.
func (p *builder) approaching(n wiring.Node) *node {
	switch n.State {
	case wiring.Answers:
		return p.Step(n.ID, event.ActionProbe)
	case wiring.Ready:
		return p.Step(n.ID, event.ActionWait)
	}
	return p.writing(n.ID)
}

func (p *builder) ready(id manifest.ID) *node {
	return p.reaching(wiring.Node{ID: id, State: wiring.Ready})
}

// changes reports whether the run writes an object as it is declared.
func (p *builder) changes(id manifest.ID) bool {
	step := p.Step(id, event.ActionApply)
	return step != nil && step.Writes() && !step.UsesInstalled
}
