package plan

import (
	"cmp"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Confine returns a plan in which the refusals that lie in single objects stop only the
// steps that would write those. The graph blocks what needs them, and the rest can go ahead.
func (p *Planner) Confine(plan *Plan) *Plan {
	confined, refused, takesOver := *plan, map[manifest.ID]*event.Cause{}, true
	confined.Refusals = slices.DeleteFunc(slices.Clone(plan.Refusals), func(cause event.Cause) bool {
		if cause.ID == event.IDOwnedByOther || cause.ID == event.IDReconcilerActive {
			takesOver = false
			p.refuseTakeovers(plan, cause, refused)
			return true
		}
		ids := p.affected(plan, cause)
		for _, id := range ids {
			refused[id] = cmp.Or(refused[id], &cause)
		}
		return len(ids) > 0
	})
	if len(refused) == 0 {
		return &confined
	}
	confined.Steps = plan.clone().Steps
	for _, step := range confined.Steps {
		if step.Writes() {
			step.Refusal = cmp.Or(step.Refusal, refused[step.ID])
		}
		for _, id := range step.For {
			step.Refusal = cmp.Or(step.Refusal, refused[id])
		}
		if !takesOver {
			step.Claims = nil
		}
	}
	return &confined
}

func (p *Planner) refuseTakeovers(plan *Plan, cause event.Cause, refused map[manifest.ID]*event.Cause) {
	for _, step := range plan.Steps {
		if step.Action != event.ActionApply || len(step.Claims) == 0 {
			continue
		}
		if refused[step.ID] = &cause; cause.ID == event.IDOwnedByOther {
			refused[step.ID] = p.claimCause(slices.MaxFunc(step.Claims, compareClaims), []manifest.ID{step.ID})
		}
	}
}

// affected returns nothing for a refusal that is about the run as a whole.
func (p *Planner) affected(plan *Plan, cause event.Cause) []manifest.ID {
	if cause.Object == nil {
		return nil
	}
	id := manifest.IDFrom(*cause.Object)
	if p.byID[id] == nil && p.records[id] == nil {
		return nil
	}
	ids := append([]manifest.ID{id}, p.dependOnDefinition(id)...)
	for _, step := range plan.Steps {
		// A refused permission names one object, and a recreate must not delete what it cannot make again.
		if cause.ID == event.IDForbidden && step.Change == event.Recreate && step.ID.GroupKind() == id.GroupKind() && step.ID.Namespace == id.Namespace {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

// dependOnDefinition returns the workloads that must stay in step with a CRD,
// since an upgrade may roll them before it changes the CRD.
func (p *Planner) dependOnDefinition(id manifest.ID) []manifest.ID {
	item := p.byID[id]
	if item == nil {
		return nil
	}
	definition := readCRD(item.Content())
	if definition == nil || p.Live(id) == nil {
		return nil
	}
	workloads := p.World.Controllers(definition.Resource(definition.Storage()))
	for _, e := range slices.Concat(wiring.Endpoints(p.Live(id)), wiring.Endpoints(item.Content())) {
		workloads = slices.Concat(workloads, p.World.Backends(e))
	}
	return wiring.IDs(workloads)
}

// Halted returns a refused plan in which no step that writes can run. In a platform, what needs those is blocked, and the rest goes ahead.
func (p *Plan) Halted() *Plan {
	halted := p.clone()
	for _, step := range halted.Steps {
		if step.Writes() || step.AddsProbeWebhooks {
			step.Refusal = &p.Refusals[0]
		}
	}
	return halted
}
