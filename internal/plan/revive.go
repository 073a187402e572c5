package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// stranded returns the conversion webhooks that are dead, and that objects need
// in order to leave a version which the new release may no longer convert.
func (p *builder) stranded() []wiring.Endpoint {
	var endpoints []wiring.Endpoint
	for _, item := range p.items {
		live, desired := p.Definitions(item)
		if live == nil || !live.Converts || !p.changes(item.ID) || p.Converts(item.ID) {
			continue
		}
		m, _ := migration(live, desired)
		if slices.ContainsFunc(live.Stored, func(name string) bool {
			return slices.Contains(m.Remove, name) || name != m.To && !desired.Converts
		}) {
			endpoints = append(endpoints, wiring.Endpoints(p.Live(item.ID))...)
		}
	}
	return endpoints
}

// BuildRevival makes the plan of an earlier revision, narrowed to what brings up the backends of some endpoints.
func (p *Planner) BuildRevival(endpoints []wiring.Endpoint) *Plan {
	return p.build().narrow(endpoints).finish()
}

func (p *builder) narrow(endpoints []wiring.Endpoint) *builder {
	var goals []*node
	for _, e := range endpoints {
		if declared, _ := named(wiring.Endpoints(p.World.Object(e.Owner)), e.Name); declared.SameTarget(e) {
			goals = append(goals, p.writing(e.Service))
			for _, backend := range p.World.Backends(e) {
				goals = append(goals, p.ready(backend.ID), p.Step(backend.ID, event.ActionDrain))
			}
		}
	}
	// A CRD is never taken back: an interrupted upgrade may have moved it on.
	kept := reach(goals, func(s *node) bool { return s != nil && !wiring.Is(s.ID, kinds.CRD) })
	for _, step := range p.Steps {
		step.Needs = slices.DeleteFunc(step.Needs, func(n edge) bool { return !kept[n.Step] })
		if step.Hints = nil; !kept[step] {
			delete(p.index, stepKey{step.ID, step.Action})
		}
	}
	p.Steps = slices.DeleteFunc(p.Steps, func(s *node) bool { return !kept[s] })
	p.sort()
	return p
}

func (p *builder) checkStranded() {
	for _, e := range p.stranded() {
		p.warn(p.cause("conversion-down", e.Owner, "has objects to migrate, and its conversion webhook is down; "+
			"Slipway first restores the webhook's pods from an earlier revision, if there is one", ""))
	}
}
