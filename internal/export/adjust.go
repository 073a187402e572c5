package export

import (
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// adjust makes up for what the plan leaves to the run.
func (x *exporter) adjust() {
	x.findExternal()
	x.followOperators()
	// A backend's own wants come first: they say which registrations it cannot start without.
	x.linkWants(func(n *node) bool { return wiring.RunsPods(n.item.ID) })
	for _, n := range x.graph.nodes {
		if wiring.Registers(n.item.ID) {
			x.registerLate(n)
		}
	}
	x.linkWants(func(n *node) bool { return n.custom() || n.registers() })
	x.bindClaims()
}

func (x *exporter) findExternal() {
	for _, n := range x.graph.nodes {
		dependencies, _ := wiring.Dependencies(n.item.Content()) // the plan has checked them
		n.external = slices.DeleteFunc(dependencies, func(id manifest.ID) bool { return x.graph.byID[id] != nil })
	}
}

// followOperators holds an object whose kind the bundle does not define, until those run that may define it.
func (x *exporter) followOperators() {
	operators := x.planner.World.Creators(kinds.CRD, "")
	for _, n := range x.graph.nodes {
		if n.unserved {
			x.Warnings = append(x.Warnings, *x.graph.index.Step(n.item.ID, event.ActionApply).Cause)
		}
		if !n.custom() || !n.item.Unknown || x.planner.Aggregates(n.item) {
			continue
		}
		for _, operator := range operators {
			if !x.planner.World.Ignores(n.item.ID, operator.ID) {
				n.link(x.graph.byID[operator.ID], works)
			}
		}
	}
}

// linkWants puts an object no earlier than what it does not work without,
// since the tools wait for a whole stage before they start the next.
func (x *exporter) linkWants(chosen func(*node) bool) {
	for _, n := range x.graph.nodes {
		if chosen(n) {
			for _, other := range n.wants.sorted() {
				n.link(other, beside)
			}
		}
	}
}

// registerLate stands in for arming: a webhook that takes kinds already in use is
// registered once its backend runs, unless the backend needs the registration to start.
func (x *exporter) registerLate(registration *node) {
	endpoints := wiring.Endpoints(registration.item.Content())
	ahead := x.ahead(registration, endpoints)
	for n := range ahead {
		if n.needs[registration] < works {
			delete(n.needs, registration)
		}
	}
	limited := x.planner.Limits(registration.item, nil)
	late := true
	for _, e := range endpoints {
		if !slices.Contains(limited, e.Name) || len(e.Rules) == 0 {
			continue
		}
		for _, backend := range x.planner.World.Backends(e) {
			if !x.planner.World.Ignores(registration.item.ID, backend.ID) {
				registration.link(x.graph.byID[backend.ID], works)
			}
			late = late && registration.needs[x.graph.byID[backend.ID]] == works
		}
	}
	var blockers []string
	for _, n := range ahead.sorted() {
		registration.link(n, ahead[n])
		if n.setting = n.setting || late && x.unmounted(n); !n.setting {
			blockers = append(blockers, n.item.ID.String())
		}
	}
	x.setApartBlankRules(endpoints)
	if len(blockers) > 0 {
		x.warn("webhook-guards-itself", registration.item, "has failurePolicy Fail and matches objects that its own pods need, so while it is down it can block the change that would fix it",
			"exclude them with a namespaceSelector or an objectSelector; if a cluster is already stuck on it, use slipway repair")
		x.Warnings[len(x.Warnings)-1].Evidence = blockers
	}
}

// ahead returns the objects that a fail-closed webhook takes and that cannot wait
// for it, with what its registration needs of each.
func (x *exporter) ahead(registration *node, endpoints []wiring.Endpoint) needs {
	found := needs{}
	for _, e := range endpoints {
		if !e.FailClosed || len(e.Rules) == 0 {
			continue
		}
		for _, match := range x.planner.World.Matches(e) {
			n := x.graph.byID[match.ID]
			switch {
			case n == nil, wiring.Registers(match.ID), n.needs[registration] == works, x.planner.World.Ignores(match.ID, e.Owner):
			case wiring.RunsPods(match.ID):
				found[n] = works
			default:
				found[n] = exists
			}
		}
	}
	return found
}

// setApartBlankRules finds the settings of a backend that fills in its own rules, which may come to take them.
func (x *exporter) setApartBlankRules(endpoints []wiring.Endpoint) {
	for _, e := range endpoints {
		if !e.FailClosed || len(e.Rules) > 0 {
			continue
		}
		for _, n := range x.graph.nodes {
			n.setting = n.setting || n.is(kinds.ConfigMap) && n.item.ID.Namespace == e.Service.Namespace && x.unmounted(n)
		}
	}
}

// unmounted reports whether an object is a ConfigMap or Secret that pods can start without.
func (x *exporter) unmounted(n *node) bool {
	return n.is(kinds.ConfigMap, kinds.Secret) && !slices.ContainsFunc(x.planner.World.Workloads(), func(w *wiring.Workload) bool {
		return slices.ContainsFunc(w.Uses(), func(use wiring.Use) bool { return use.ID == n.item.ID })
	})
}

// bindClaims writes a volume claim together with the first workload that uses
// it. Most are not bound until a pod does, and the tools wait for that.
func (x *exporter) bindClaims() {
	for _, claim := range x.graph.nodes {
		if !claim.is(kinds.VolumeClaim) {
			continue
		}
		var first *node
		ranks := ranking{}
		for _, n := range x.graph.nodes {
			if wiring.RunsPods(n.item.ID) && n.needs[claim] == exists && (first == nil || ranks.of(n) < ranks.of(first) || first.reaches(n)) {
				first = n
			}
		}
		if first == nil {
			continue
		}
		shared := maps.Clone(first.needs)
		for _, other := range shared.sorted() {
			claim.link(other, shared[other])
		}
		claim.user = first
	}
}
