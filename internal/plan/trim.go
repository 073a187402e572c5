package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// markBackendNeeds finds what the backends need, while hints and the needs of unchanged
// objects are still there. A webhook that was registered at run time has no
// probe, so every Service and what it selects counts too.
func (p *builder) markBackendNeeds() {
	var goals []*node
	for _, step := range p.Steps {
		if step.Action == event.ActionProbe || slices.ContainsFunc(step.Needs, func(n edge) bool { return len(n.Unless) > 0 }) {
			goals = append(goals, step)
		}
	}
	for _, service := range p.World.OfKind(kinds.Service) {
		for _, id := range append(wiring.IDs(p.World.Behind(service)), manifest.IDOf(service)) {
			if step := p.ready(id); step != nil {
				goals = append(goals, step)
			}
		}
	}
	for step := range reach(goals, anyStep) {
		step.BackendNeeds = true
	}
}

// Exempt reports whether the user singled an item out from waiting.
func (p *Planner) Exempt(item *Item) bool {
	return item.CreateOnly || wiring.Annotation(item.Content(), manifest.WaitAnnotation) == "false" ||
		slices.ContainsFunc(p.noWaitFor, func(pattern wiring.Pattern) bool { return pattern.Matches(item.ID) })
}

// wanted reports whether a step runs for its own sake.
func (p *builder) wanted(step *node) bool {
	switch step.Action {
	case event.ActionGate, event.ActionDrain, event.ActionCheck, event.ActionRoundTrip:
		return false
	case event.ActionWait:
		return step.Item != nil && !p.Exempt(step.Item) &&
			(p.Options.Wait == event.WaitAll || p.Options.Wait == event.WaitAPIs && wiring.Is(step.ID, kinds.CRD))
	case event.ActionProbe:
		return p.Options.Wait != event.WaitNone && !p.Exempt(step.Item) && !p.backendExempt(step.Item)
	}
	return true
}

// unproven reports whether the run could converge although an object does not work, without the user having singled it out.
func (p *builder) unproven() bool {
	return slices.ContainsFunc(p.items, func(item *Item) bool {
		if p.Options.Wait != event.WaitNone && p.Options.Wait != event.WaitAPIs || !p.Health.Reports(item.ID) || p.Exempt(item) || item.Hook != nil ||
			p.Options.Wait == event.WaitAPIs && wiring.Is(item.ID, kinds.CRD) {
			return false
		}
		live := p.Live(item.ID)
		if live == nil {
			return !p.finishedEarlier(item)
		}
		return p.Health.Judge(live, nil).Phase != ready.Ready || !p.AppliedAsDeclared(item, live) && !covers(item.Unstructured.Object["spec"], live.Object["spec"])
	})
}

// backendExempt spares the user from exempting a webhook as well as the pods behind it.
func (p *builder) backendExempt(item *Item) bool {
	for _, e := range wiring.Endpoints(item.Content()) {
		if slices.ContainsFunc(p.World.Backends(e), func(w *wiring.Workload) bool {
			owner := p.of(w.ID)
			return owner.byID[w.ID] != nil && owner.Exempt(owner.byID[w.ID])
		}) {
			return true
		}
	}
	return false
}

// trim keeps the steps that are wanted, and those that they need. What is not written needs nothing.
func (bs builders) trim() {
	var wanted []*node
	for _, step := range bs.steps() {
		step.Needs = slices.DeleteFunc(step.Needs, func(n edge) bool {
			if n.tier == wiring.Hint {
				step.Hints = append(step.Hints, n.Step)
			}
			return n.tier == wiring.Hint || step.Change == event.Unchanged
		})
		if step.plan.wanted(step) {
			wanted = append(wanted, step)
		}
	}
	kept := reach(wanted, anyStep)
	for _, p := range bs {
		p.drop(func(step *node) bool { return !kept[step] })
	}
}

func (p *builder) drop(dropped func(*node) bool) {
	for _, step := range p.Steps {
		if step.Hints = slices.DeleteFunc(step.Hints, dropped); !dropped(step) {
			continue
		}
		delete(p.index, stepKey{step.ID, step.Action})
		if step.Item != nil && (step.Action == event.ActionWait || step.Action == event.ActionProbe) {
			p.Unverified[step.ID] = true
		}
	}
	p.Steps = slices.DeleteFunc(p.Steps, dropped)
}

// proveForWrites has a webhook proven anew before an object is written past it,
// if a plain probe's success would not show that it was asked.
func (bs builders) proveForWrites() {
	doubtful := map[*node]bool{}
	for _, p := range bs {
		for _, e := range p.World.Endpoints() {
			if e.Admits() && (!e.FailClosed || e.Conditional) {
				doubtful[p.Step(e.Owner, event.ActionProbe)] = true
			}
		}
	}
	for _, step := range bs.steps() {
		for _, need := range step.Needs {
			need.Step.AddsProbeWebhooks = need.Step.AddsProbeWebhooks || doubtful[need.Step] && need.admission()
		}
	}
}

// rollout is how much longer than a write it takes for pods to start.
const rollout = 100

// sort orders the steps by how early they can start, and gives priority to the longest way ahead.
func (bs builders) sort() {
	steps := bs.steps()
	depths := make(map[*node]int, len(steps))
	var depth func(*node) int
	depth = func(step *node) int {
		if depths[step] == 0 {
			deepest := 0
			for _, need := range step.Needs {
				deepest = max(deepest, depth(need.Step))
			}
			depths[step] = deepest + 1
		}
		return depths[step]
	}
	slices.SortStableFunc(steps, func(a, b *node) int { return depth(a) - depth(b) })
	for _, p := range bs {
		p.Steps = p.Steps[:0]
	}
	for _, step := range steps {
		step.Index, step.plan.Steps = len(step.plan.Steps), append(step.plan.Steps, step)
	}
	for _, step := range slices.Backward(steps) {
		step.Priority++
		if step.Action == event.ActionWait && wiring.RunsPods(step.ID) {
			step.Priority += rollout
		}
		for _, need := range step.Needs {
			need.Step.Priority = max(need.Step.Priority, step.Priority)
		}
	}
}

func (p *builder) sort() { builders{p}.sort() }
