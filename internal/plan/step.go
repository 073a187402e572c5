package plan

import (
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Plan is a graph of steps. Its Draft makes the decisions that have to wait
// until a step runs.
type Plan struct {
	*Draft
	// Steps lists every step after those that it needs.
	Steps []*Step
	// Unverified holds the items whose readiness is not waited for.
	Unverified map[manifest.ID]bool
	Warnings   []event.Cause
	// Refusals stop the run before its first write.
	Refusals []event.Cause
	// Adoptions holds, for each claim that is taken over, the objects that it was on.
	Adoptions map[claim.Claim][]manifest.ID

	index map[stepKey]*Step
}

type stepKey struct {
	id     manifest.ID
	action event.Action
}

// A Step is one write, wait or probe.
type Step struct {
	// Index is its place in Plan.Steps.
	Index  int
	Action event.Action
	// ID is zero for a step that is about no single object.
	ID manifest.ID
	// Item is nil where the object is not declared.
	Item *Item
	// Record is what a delete step deletes. It is nil where that is a hook of this run.
	Record  *state.Record
	Change  event.Change
	Summary string
	Needs   []Need
	// Hints are steps that it probably relies on, without waiting for them.
	Hints []*Step
	// Cause is set when it is known beforehand why it would fail or keep its object.
	Cause *event.Cause
	// Retains is true for a delete step whose object stays in the bundle.
	Retains bool
	// Claims are those that a retire step ends.
	Claims []claim.Claim
	// Cures is true when a backend of the bundle cannot start without it.
	Cures bool
	// Instruments is true for a probe that may add instruments to its
	// registration. A probe of what is unchanged and was proven writes nothing.
	Instruments bool
	// Priority is higher the more has yet to follow the step.
	Priority int
}

// A Need is a step that has to be done first.
type Need struct {
	Step   *Step
	Reason string
	// Unless lists workloads that may not start without the step that has this
	// need. It is waived once a pod of theirs crashes, or has run for Grace
	// without becoming ready; a zero Grace follows the pod's readiness probe.
	Unless []manifest.ID
	Grace  time.Duration

	tier wiring.Tier
}

// Admission reports whether the need is that a webhook sees an object.
func (n Need) Admission() bool {
	return n.tier == wiring.CustomAdmission || n.tier == wiring.BuiltinAdmission
}

// Step returns an object's step of some action, or nil.
func (p *Plan) Step(id manifest.ID, action event.Action) *Step { return p.index[stepKey{id, action}] }

// Writes reports whether the step changes the cluster, leaving instruments aside.
func (s *Step) Writes() bool {
	switch s.Action {
	case event.ActionApply:
		return s.Change != event.Unchanged
	case event.ActionDelete:
		return !s.Retains || !s.Record.Retained
	case event.ActionWait, event.ActionDrain, event.ActionProbe, event.ActionCheck, event.ActionGate:
		return false
	}
	return true
}

// Pending reports whether the run would change the cluster.
func (p *Plan) Pending() bool { return slices.ContainsFunc(p.Steps, (*Step).Writes) }

// add registers a step, unless the object has one of that action.
func (p *Plan) add(id manifest.ID, action event.Action, summary string) *Step {
	if step := p.Step(id, action); step != nil {
		return step
	}
	step := &Step{Action: action, ID: id, Item: p.byID[id], Summary: summary}
	if p.Steps = append(p.Steps, step); id != (manifest.ID{}) {
		p.index[stepKey{id, action}] = step
	}
	return step
}

func (p *Plan) gate(summary string) *Step { return p.add(manifest.ID{}, event.ActionGate, summary) }

// need does nothing if either step is nil, so that rules need not ask which steps exist.
func (s *Step) need(other *Step, tier wiring.Tier, reason string) {
	s.needUnless(Need{Step: other, Reason: reason, tier: tier})
}

func (s *Step) needUnless(n Need) {
	if s != nil && n.Step != nil && n.Step != s {
		s.Needs = append(s.Needs, n)
	}
}

// firstOf returns the object's step of the first of the actions that it has, or nil.
func (p *Plan) firstOf(id manifest.ID, actions ...event.Action) *Step {
	for _, action := range actions {
		if step := p.Step(id, action); step != nil {
			return step
		}
	}
	return nil
}

// writing returns the step that first writes an object as the bundle declares it.
func (p *Plan) writing(id manifest.ID) *Step {
	return p.firstOf(id, event.ActionWire, event.ActionApply)
}

// reaching returns the step after which an object is in a state, or nil.
func (p *Plan) reaching(n wiring.Node) *Step {
	switch n.State {
	case wiring.Answers:
		return p.firstOf(n.ID, event.ActionArm, event.ActionProbe, event.ActionWait, event.ActionApply)
	case wiring.Ready:
		return p.firstOf(n.ID, event.ActionWait, event.ActionApply)
	}
	return p.writing(n.ID)
}

// approaching returns the step that has to wait for what a state needs, or nil.
func (p *Plan) approaching(n wiring.Node) *Step {
	switch n.State {
	case wiring.Answers:
		return p.Step(n.ID, event.ActionProbe)
	case wiring.Ready:
		return p.Step(n.ID, event.ActionWait)
	}
	return p.writing(n.ID)
}

func (p *Plan) ready(id manifest.ID) *Step {
	return p.reaching(wiring.Node{ID: id, State: wiring.Ready})
}

// changes reports whether the run writes an object.
func (p *Plan) changes(id manifest.ID) bool {
	step := p.Step(id, event.ActionApply)
	return step != nil && step.Writes()
}
