package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Confine takes the refusals that lie in single objects out of the plan, and
// returns them by the objects that must then not be written. The graph blocks
// what needs those, and the rest can go ahead.
func (p *Plan) Confine() map[manifest.ID]*event.Cause {
	refused := map[manifest.ID]*event.Cause{}
	p.Refusals = slices.DeleteFunc(p.Refusals, func(cause event.Cause) bool {
		if cause.ID == "owned-by-other" || cause.ID == "reconciler-active" {
			p.confineAdoptions(cause, refused)
			return true
		}
		ids := p.affected(cause)
		for _, id := range ids {
			if refused[id] == nil {
				refused[id] = &cause
			}
		}
		return len(ids) > 0
	})
	return refused
}

// confineAdoptions also forgets the claims, so that no step ends them.
func (p *Plan) confineAdoptions(cause event.Cause, refused map[manifest.ID]*event.Cause) {
	for _, c := range p.SortedClaims() {
		for _, id := range p.Adoptions[c] {
			if refused[id] = &cause; cause.ID == "owned-by-other" {
				refused[id] = p.ClaimCause(c, []manifest.ID{id})
			}
		}
	}
	clear(p.Adoptions)
	for _, step := range p.Steps {
		step.Claims = nil
	}
}

// affected returns nothing for a refusal that is about the run as a whole.
func (p *Plan) affected(cause event.Cause) []manifest.ID {
	if cause.Object == nil {
		return nil
	}
	id := idOf(cause.Object)
	if p.byID[id] == nil && p.records[id] == nil {
		return nil
	}
	ids := append([]manifest.ID{id}, p.dependOnDefinition(id)...)
	for _, step := range p.Steps {
		// A refused permission names one object, and a recreate must not delete what it cannot make again.
		if cause.ID == "forbidden" && step.Change == event.Recreate && step.ID.GroupKind() == id.GroupKind() && step.ID.Namespace == id.Namespace {
			ids = append(ids, step.ID)
		}
	}
	return ids
}

// dependOnDefinition returns the workloads that must stay in step with a CRD,
// since an upgrade may roll them before it changes the CRD.
func (p *Plan) dependOnDefinition(id manifest.ID) []manifest.ID {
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
