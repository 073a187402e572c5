package plan

import (
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// addEndpoints proves what an item registers, and keeps traffic from it until then.
func (p *builder) addEndpoints(item *Item) {
	endpoints := wiring.Endpoints(item.Content())
	if len(endpoints) == 0 {
		return
	}
	id, apply := item.ID, p.Step(item.ID, event.ActionApply)
	probe := p.add(id, event.ActionProbe, "probe "+describe(endpoints))
	if p.Step(id, event.ActionServe) == nil {
		probe.need(p.ready(id), wiring.Phase, id.String()+" registered")
	}
	p.orderLaterServices(probe, endpoints)
	probe.AddsProbeWebhooks = apply.Writes() || p.records[id] == nil || !p.records[id].Ready
	for _, e := range endpoints {
		probe.AddsProbeWebhooks = probe.AddsProbeWebhooks || p.changes(e.Service)
		for _, backend := range p.World.Backends(e) {
			if p.changes(backend.ID) {
				probe.AddsProbeWebhooks = true
				probe.need(p.drained(backend.ID, p.Live(backend.ID) != nil), wiring.Structure, "the old pods of "+backend.ID.String()+" stopped")
			}
		}
	}
	switch {
	case !apply.Writes():
	case wiring.Registers(id):
		p.orderWebhooks(item, endpoints)
	case wiring.Is(id, kinds.APIService):
		p.orderAPIService(endpoints[0])
	}
}

func describe(endpoints []wiring.Endpoint) string {
	if len(endpoints) == 1 {
		return endpoints[0].String()
	}
	return "the " + string(endpoints[0].Role) + "s of " + endpoints[0].Owner.Name
}

// drained returns the step after which only new pods of a workload run. The API
// server keeps its connections to old pods for as long as they live.
func (p *builder) drained(id manifest.ID, wanted bool) *node {
	if p.Step(id, event.ActionWait) == nil || !wanted && p.Step(id, event.ActionDrain) == nil {
		return nil
	}
	drain := p.of(id).add(id, event.ActionDrain, "wait until the old pods of "+id.String()+" are gone")
	drain.need(p.ready(id), wiring.Phase, id.String()+" rolled out")
	return drain
}

// afterBackend holds a step until an endpoint is served by new pods alone.
func (p *builder) afterBackend(step *node, e wiring.Endpoint, soft bool, why string) {
	step.need(p.writing(e.Service), wiring.Upgrade, e.Service.String()+", "+why)
	for _, backend := range p.World.Backends(e) {
		need := edge{Step: p.drained(backend.ID, true), Reason: backend.ID.String() + " running only new pods, " + why, tier: wiring.Upgrade}
		if soft {
			need.Unless = []manifest.ID{backend.ID}
		}
		if !p.World.Ignores(step.ID, backend.ID) {
			step.needUnless(need)
		}
	}
}

func (p *builder) orderWebhooks(item *Item, endpoints []wiring.Endpoint) {
	live, apply := p.Live(item.ID), p.Step(item.ID, event.ActionApply)
	if limited := p.Limits(item, live); len(limited) > 0 {
		apply.Summary += ", at first only for Slipway's test requests"
		arm := p.add(item.ID, event.ActionArm, "arm "+strings.Join(limited, ", "))
		arm.need(p.Step(item.ID, event.ActionProbe), wiring.Phase, describe(endpoints)+" proven")
	}
	if !slices.ContainsFunc(webhook.Endpoints(live), func(e wiring.Endpoint) bool { return !webhook.Limited(e) }) {
		return // nobody's requests go there yet
	}
	for _, e := range endpoints {
		_, registered := p.liveEndpoint(e)
		p.afterBackend(apply, e, !registered && p.patchesItself(e), "which the changed webhooks call")
		for _, owner := range p.World.MatchedCRDs(e) {
			apply.need(p.converting(owner), wiring.Upgrade, owner.String()+", whose versions its rules name")
		}
	}
}

// converting returns the step after which a CRD's declared versions can be used. Where they come in stages, that is
// before its storage moves: the new pods may not know a webhook's old path, and writes fail until the webhook has changed.
func (p *builder) converting(id manifest.ID) *node {
	owner := p.of(id)
	if item := owner.byID[id]; item != nil && owner.changes(id) {
		if live, desired := owner.Definitions(item); live != nil && owner.staged(item, live, desired) {
			return owner.add(id, event.ActionProbe, "probe "+describe(wiring.Endpoints(item.Content())))
		}
	}
	return p.ready(id)
}

// Limits returns the webhooks of an item that must be proven before they take
// anyone's requests: new ones that match kinds already in use, and fail closed or may come to.
func (p *Planner) Limits(item *Item, live *unstructured.Unstructured) []string {
	var names []string
	for _, e := range wiring.Endpoints(item.Content()) {
		current, found := named(wiring.Endpoints(live), e.Name)
		// Whoever injects its CA unasked may turn it fail-closed in the same write.
		closes := e.FailClosed || !e.Injected && len(p.World.Patchers(e)) > 0
		if !found && closes && p.inUse(e) || found && webhook.Limited(current) {
			names = append(names, e.Name)
		}
	}
	return names
}

// inUse reports whether a webhook may match anything but the kinds that this run introduces.
func (p *Planner) inUse(e wiring.Endpoint) bool {
	return len(e.Rules) == 0 || slices.ContainsFunc(e.Groups(), func(group string) bool {
		introduced := slices.ContainsFunc(p.World.Whole().Definitions(), func(c *crd.Definition) bool { return c.Group == group })
		return !introduced || p.serves(group)
	})
}

func (p *Planner) serves(group string) bool {
	return p.Snapshot.Catalog != nil && slices.ContainsFunc(p.Snapshot.Catalog.All(), func(r kinds.Resource) bool { return r.Group == group })
}

// orderAPIService registers an API only when it can be served, since a dead one
// stops every namespace from deleting. A backend that may read its own
// registration may be waiting for it.
func (p *builder) orderAPIService(e wiring.Endpoint) {
	if current, found := p.liveEndpoint(e); found && current.SameTarget(e) {
		return
	}
	apply := p.Step(e.Owner, event.ActionApply)
	apply.need(p.writing(e.Service), wiring.Upgrade, e.Service.String()+", which the API server calls")
	for _, backend := range p.World.Backends(e) {
		need := edge{Step: p.ready(backend.ID), Reason: backend.ID.String() + ", because an APIService that is down blocks the deletion of namespaces", tier: wiring.Upgrade}
		if backend.May(kinds.APIService, "", e.Owner.Name, "get", "watch", "update", "patch") != wiring.NoRight {
			need.Unless, need.Grace = []manifest.ID{backend.ID}, 2*time.Second
		}
		if !p.World.Ignores(e.Owner, backend.ID) {
			apply.needUnless(need)
		}
	}
}

// addRelaxations lets dropped webhooks fail open before their backend is
// replaced by one that may not know them. They go on enforcing for as long as
// they are answered. One that has a successor is left alone until that is armed.
func (p *builder) addRelaxations() {
	for id, live := range p.sortedLive(wiring.Registers) {
		for _, e := range p.relaxes(live) {
			for _, workload := range p.replaces(e) {
				relax := p.add(id, event.ActionRelax, "set failurePolicy Ignore on the webhooks that are being removed from "+id.Name)
				relax.Webhooks = appendNew(relax.Webhooks, e.Name)
				p.writing(workload).need(relax, wiring.Upgrade, e.String()+" set to failurePolicy Ignore, because it is being removed")
			}
		}
	}
}

// relaxes returns the fail-closed webhooks of a live configuration that go, with nothing in their place.
func (p *builder) relaxes(live *unstructured.Unstructured) []wiring.Endpoint {
	id := manifest.IDOf(live)
	going := p.Step(id, event.ActionDelete) != nil && p.Step(id, event.ActionDelete).Change == event.Delete
	var dropped []string
	if item := p.byID[id]; item != nil && p.changes(id) {
		taken, _ := TakenOver(live)
		dropped = Dropped(item, taken)
	}
	return slices.DeleteFunc(webhook.Endpoints(live), func(old wiring.Endpoint) bool {
		succeeded := slices.ContainsFunc(p.World.Endpoints(), func(e wiring.Endpoint) bool {
			_, registered := p.liveEndpoint(e)
			return !registered && e.Role == old.Role && e.Overlaps(old)
		})
		return !old.FailClosed || succeeded || !going && !slices.Contains(dropped, old.Name)
	})
}

// replaces returns the declared workloads that serve a live endpoint and that this run changes.
func (p *builder) replaces(e wiring.Endpoint) []manifest.ID {
	var ids []manifest.ID
	for _, workload := range p.World.Whole().Workloads() {
		if p.changes(workload.ID) && workload.ID.Namespace == e.Service.Namespace &&
			wiring.Selects(p.Live(e.Service), wiring.ReadWorkload(p.Live(workload.ID))) {
			ids = append(ids, workload.ID)
		}
	}
	return ids
}
