package plan

import (
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Reroute is a declared webhook that is better put in force before the backend
// changes than after, provided that the old pods answer it.
type Reroute struct {
	wiring.Endpoint
	// Replaces is the live webhook that does its work now, behind the same Service.
	Replaces wiring.Endpoint
	// Uncovered lists the CRDs whose objects nobody would admit meanwhile, because
	// the live webhooks name only versions that go.
	Uncovered []manifest.ID
}

// Reroutes returns the webhooks of an item that change their path alone, which
// the new pods may no longer know, and those that follow a CRD to another version.
func (p *Planner) Reroutes(item *Item, live *unstructured.Unstructured) []Reroute {
	if !wiring.Registers(item.ID) || live == nil || live.GetAPIVersion() != item.GetAPIVersion() {
		return nil
	}
	current := slices.DeleteFunc(webhook.Endpoints(live), webhook.Limited)
	var reroutes []Reroute
	for _, e := range wiring.Endpoints(item.Content()) {
		r := p.followsVersions(e, current)
		if old, found := named(current, e.Name); found && r.Uncovered == nil && old.Path != e.Path && sameRules(e, old) {
			r.Replaces = old
		}
		if e.URL == "" && r.Replaces.Service == e.Service && r.Replaces.Port == e.Port {
			reroutes = append(reroutes, r)
		}
	}
	return reroutes
}

// sameRules allows for the scope, which the API server fills in.
func sameRules(declared, live wiring.Endpoint) bool {
	if len(declared.Rules) != len(live.Rules) {
		return false
	}
	for i, rule := range declared.Rules {
		if rule.Scope == nil {
			rule.Scope = live.Rules[i].Scope
		}
		if !reflect.DeepEqual(rule, live.Rules[i]) {
			return false
		}
	}
	return true
}

func (p *Planner) followsVersions(e wiring.Endpoint, current []wiring.Endpoint) Reroute {
	r := Reroute{Endpoint: e}
	for _, id := range p.World.MatchedCRDs(e) {
		owner := p.responsible(id)
		if owner.byID[id] == nil {
			continue
		}
		live, desired := owner.Definitions(owner.byID[id])
		if live == nil {
			continue
		}
		m, _ := migration(live, desired)
		staying := slices.DeleteFunc(live.Served(), func(name string) bool { return slices.Contains(m.Remove, name) })
		old := slices.IndexFunc(current, admitsOneOf(live, m.Remove))
		if old >= 0 && admitsOneOf(live, staying)(e) && !slices.ContainsFunc(current, admitsOneOf(live, staying)) {
			r.Replaces, r.Uncovered = current[old], append(r.Uncovered, id)
		}
	}
	return r
}

func admitsOneOf(definition *crd.Definition, versions []string) func(wiring.Endpoint) bool {
	return func(e wiring.Endpoint) bool {
		e.Equivalent = false
		return slices.ContainsFunc(versions, func(version string) bool {
			return e.Covers(definition.Resource(version), nil, admission.Create, admission.Update)
		})
	}
}

// addRerouting tries an item's reroutes before anything that makes them urgent.
func (p *builder) addRerouting(item *Item) {
	if !p.changes(item.ID) {
		return
	}
	for _, r := range p.Reroutes(item, p.Live(item.ID)) {
		replaced := p.replaces(r.Replaces)
		if len(replaced) == 0 && len(r.Uncovered) == 0 {
			continue
		}
		step := p.add(item.ID, event.ActionReroute, "update the webhooks of "+item.ID.Name+" before the rollout, if the old pods serve their new paths")
		for _, id := range append(replaced, item.ID) {
			p.writing(id).need(step, wiring.Upgrade, r.String()+" updated while the old pods run, because the new ones may not serve its old path")
		}
		for _, id := range r.Uncovered {
			if migration := p.of(id).addMigration(p.of(id).byID[id]); migration != nil {
				migration.need(step, wiring.Upgrade, r.String()+" updated to a version that stays")
			}
		}
	}
}
