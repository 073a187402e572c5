package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func (p *Planner) servicesToDelete() []manifest.ID {
	var ids []manifest.ID
	for _, record := range p.stale {
		if wiring.Is(record.ID, kinds.Service) && p.Removes() {
			if fate, _ := p.Fate(record, p.Snapshot.Live[record.ID], Impact{}); fate.Goes() || fate == Gone {
				ids = append(ids, record.ID)
			}
		}
	}
	return ids
}

// RemovesOperator reports whether the run removes a workload and a namespace, and
// so perhaps a Service that the one has made in the other at run time.
func (p *Planner) RemovesOperator() bool {
	return p.Removes() && slices.ContainsFunc(p.stale, func(r *state.Record) bool { return wiring.RunsPods(r.ID) }) &&
		slices.ContainsFunc(p.stale, func(r *state.Record) bool { return wiring.Is(r.ID, kinds.Namespace) })
}

// DanglingEndpoints returns the endpoints that point at Services which go, in a
// registration that was made at run time: no bundle or tool has it, or this
// bundle's own has been put back under its name.
func (p *Planner) DanglingEndpoints(registration *unstructured.Unstructured) []wiring.Endpoint {
	id := manifest.IDOf(registration)
	declared := p.byID[id] != nil || p.records[id] != nil && p.records[id].UID == registration.GetUID()
	foreign := !p.marked(registration) && len(claim.Of(registration, nil)) > 0
	if declared || foreign || keepMark(registration) != "" {
		return nil
	}
	return p.dangling(registration)
}

func (p *Planner) dangling(registration *unstructured.Unstructured) []wiring.Endpoint {
	services := p.ServicesToDelete()
	return slices.DeleteFunc(webhook.Endpoints(registration), func(e wiring.Endpoint) bool {
		return !slices.Contains(services, e.Service) && !p.emptied(e.Service.Namespace)
	})
}

// emptied reports whether the run deletes a namespace, and so any Service that was made there at run time.
func (p *Planner) emptied(namespace string) bool {
	id := namespaceID(namespace)
	impact, known := p.Snapshot.Impacts[id]
	if !known || p.records[id] == nil {
		return false
	}
	fate, _ := p.Fate(p.records[id], p.Snapshot.Live[id], impact)
	return fate.Goes()
}

// checkDangling warns of the registrations that stay although their Service goes.
func (p *builder) checkDangling() {
	staying := slices.DeleteFunc(slices.Clone(p.Snapshot.Others), func(other *unstructured.Unstructured) bool { return len(p.DanglingEndpoints(other)) > 0 })
	for _, record := range p.stale {
		if step := p.Step(record.ID, event.ActionDelete); step != nil && step.Change == event.Keep && p.Step(record.ID, event.ActionMigrate) == nil {
			staying = append(staying, p.Snapshot.Live[record.ID])
		}
	}
	for _, registration := range staying {
		if endpoints := p.dangling(registration); len(endpoints) > 0 {
			p.warn(p.cause("left-dangling", manifest.IDOf(registration), "is not deleted, and will have no backend once "+endpoints[0].Service.String()+" is gone",
				"remove it with the tool that owns it, or by hand"))
		}
	}
}

func (p *Planner) danglingRegistrations() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(p.Snapshot.Others), func(other *unstructured.Unstructured) bool {
		return wiring.Is(manifest.IDOf(other), kinds.CRD) || len(p.DanglingEndpoints(other)) == 0
	})
}

// addSweeps removes the registrations that were made at run time, and looks again once the workloads are gone.
func (p *builder) addSweeps(turns *[stages][]*node) {
	if len(p.danglingRegistrations()) == 0 && (len(p.ServicesToDelete()) == 0 || !p.extendsAPI()) {
		return
	}
	turns[leftovers] = []*node{p.add(manifest.ID{}, event.ActionSweep, "delete any webhook configuration or APIService that still points at "+p.goneBackends())}
	for _, registration := range p.danglingRegistrations() {
		id, at := manifest.IDOf(registration), dangling
		if p.deadWebhooks(registration) {
			at = deadRegistrations
		}
		step := p.add(id, event.ActionSweep, "remove "+id.String()+", which points at "+p.DanglingEndpoints(registration)[0].Service.String())
		step.Change, turns[at] = event.Delete, append(turns[at], step)
	}
}

// extendsAPI reports whether the bundle in the cluster has a webhook or an APIService, or a workload that may create one.
func (p *Planner) extendsAPI() bool {
	live := wiring.New(slices.Collect(maps.Values(p.Snapshot.Live)), p.Snapshot.Catalog, nil)
	return len(live.Endpoints())+len(p.World.Endpoints()) > 0 || slices.ContainsFunc([]kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService},
		func(r kinds.Resource) bool { return len(live.Creators(r, "")) > 0 })
}

// goneBackends names what the last sweep looks for.
func (p *builder) goneBackends() string {
	ids := slices.Clone(p.ServicesToDelete())
	for _, record := range p.stale {
		if wiring.Is(record.ID, kinds.Namespace) && p.emptied(record.ID.Name) {
			ids = append(ids, record.ID)
		}
	}
	return strings.Join(few(ids), ", ")
}

// letsRegister finds a binding with which a workload would put a swept
// registration back in its last moments, to fail other clients' requests.
func (p *builder) letsRegister(binding *unstructured.Unstructured, made []*unstructured.Unstructured) bool {
	if p.Options.Operation != Delete || len(made) == 0 || binding == nil || !wiring.Is(manifest.IDOf(binding), kinds.ClusterRoleBinding) {
		return false
	}
	objects := append([]*unstructured.Unstructured{binding}, p.World.OfKind(kinds.ClusterRole)...)
	for _, live := range p.sortedLive(wiring.RunsPods) {
		objects = append(objects, live)
	}
	alone := wiring.New(objects, p.Snapshot.Catalog, nil)
	return slices.ContainsFunc(made, func(registration *unstructured.Unstructured) bool {
		return len(alone.Creators(kinds.Guess(registration.GroupVersionKind()), "")) > 0
	})
}

// deadWebhooks finds, in a delete, a configuration that only calls backends of the bundle which are down.
func (p *Planner) deadWebhooks(config *unstructured.Unstructured) bool {
	return p.Options.Operation == Delete && p.callsOnlyDeadBackends(config)
}

func (p *Planner) callsOnlyDeadBackends(config *unstructured.Unstructured) bool {
	if config == nil || !wiring.Registers(manifest.IDOf(config)) {
		return false
	}
	return !slices.ContainsFunc(webhook.Endpoints(config), func(e wiring.Endpoint) bool { return !p.down(e.Service) })
}

// down reports whether a Service of the bundle is gone, or the bundle's workloads behind it have no ready pod.
func (p *Planner) down(service manifest.ID) bool {
	if p.records[service] == nil || p.Snapshot.Unreadable[service] != "" {
		return false
	}
	backends := p.World.Behind(p.Live(service))
	return p.Live(service) == nil || len(backends) > 0 && !slices.ContainsFunc(backends, func(w *wiring.Workload) bool {
		live := p.Live(w.ID)
		return live != nil && (wiring.Is(w.ID, kinds.Pod) || hasReadyPod(live))
	})
}
