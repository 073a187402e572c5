package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func (d *Draft) doomedServices() []manifest.ID {
	var ids []manifest.ID
	for _, record := range d.stale {
		if wiring.Is(record.ID, kinds.Service) && d.Removes() {
			if fate, _ := d.Fate(record, d.Snapshot.Live[record.ID], Holding{}); fate.Goes() || fate == Gone {
				ids = append(ids, record.ID)
			}
		}
	}
	return ids
}

// RemovesOperator reports whether the run removes a workload and a namespace, and
// so perhaps a Service that the one has made in the other at run time.
func (d *Draft) RemovesOperator() bool {
	return d.Removes() && slices.ContainsFunc(d.stale, func(r *state.Record) bool { return wiring.RunsPods(r.ID) }) &&
		slices.ContainsFunc(d.stale, func(r *state.Record) bool { return wiring.Is(r.ID, kinds.Namespace) })
}

// Strays returns the endpoints that point at Services which go, in a
// registration that was made at run time: no bundle or tool has it, or this
// bundle's own has been put back under its name.
func (d *Draft) Strays(registration *unstructured.Unstructured) []wiring.Endpoint {
	id := manifest.IDOf(registration)
	declared := d.byID[id] != nil || d.records[id] != nil && d.records[id].UID == registration.GetUID()
	foreign := !d.marked(registration) && len(claim.Of(registration, nil)) > 0
	if declared || foreign || keepMark(registration) != "" {
		return nil
	}
	return d.dangling(registration)
}

func (d *Draft) dangling(registration *unstructured.Unstructured) []wiring.Endpoint {
	services := d.DoomedServices()
	return slices.DeleteFunc(webhook.Endpoints(registration), func(e wiring.Endpoint) bool {
		return !slices.Contains(services, e.Service) && !d.emptied(e.Service.Namespace)
	})
}

// emptied reports whether the run deletes a namespace, and so any Service that was made there at run time.
func (d *Draft) emptied(namespace string) bool {
	id := namespaceID(namespace)
	holding, known := d.Snapshot.Holdings[id]
	if !known || d.records[id] == nil {
		return false
	}
	fate, _ := d.Fate(d.records[id], d.Snapshot.Live[id], holding)
	return fate.Goes()
}

// checkDangling warns of the registrations that stay although their Service goes.
func (p *Plan) checkDangling() {
	staying := slices.DeleteFunc(slices.Clone(p.Snapshot.Others), func(other *unstructured.Unstructured) bool { return len(p.Strays(other)) > 0 })
	for _, record := range p.stale {
		if step := p.Step(record.ID, event.ActionDelete); step != nil && step.Change == event.Keep && p.Step(record.ID, event.ActionMigrate) == nil {
			staying = append(staying, p.Snapshot.Live[record.ID])
		}
	}
	for _, registration := range staying {
		if endpoints := p.dangling(registration); len(endpoints) > 0 {
			p.warn(p.cause("left-dangling", manifest.IDOf(registration), "stays, and will point at nothing once "+endpoints[0].Service.String()+" is gone",
				"remove it with the tool that owns it, or by hand"))
		}
	}
}

func (d *Draft) strayRegistrations() []*unstructured.Unstructured {
	return slices.DeleteFunc(slices.Clone(d.Snapshot.Others), func(other *unstructured.Unstructured) bool {
		return wiring.Is(manifest.IDOf(other), kinds.CRD) || len(d.Strays(other)) == 0
	})
}

// addSweeps removes the registrations that were made at run time, and looks again once the workloads are gone.
func (p *Plan) addSweeps(turns *[stages][]*Step) {
	if len(p.DoomedServices())+len(p.strayRegistrations()) == 0 {
		return
	}
	turns[leftovers] = []*Step{p.add(manifest.ID{}, event.ActionSweep, "delete any registration that the workloads put back")}
	for _, stray := range p.strayRegistrations() {
		id, at := manifest.IDOf(stray), strays
		if p.deadWebhooks(stray) {
			at = deadRegistrations
		}
		step := p.add(id, event.ActionSweep, "remove "+id.String()+", which points at "+p.Strays(stray)[0].Service.String())
		step.Change, turns[at] = event.Delete, append(turns[at], step)
	}
}

// letsRegister finds a binding with which a workload would put a swept
// registration back in its last moments, to fail other clients' requests.
func (p *Plan) letsRegister(binding *unstructured.Unstructured, made []*unstructured.Unstructured) bool {
	if p.Options.Operation != Delete || len(made) == 0 || binding == nil || !wiring.Is(manifest.IDOf(binding), kinds.ClusterRoleBinding) {
		return false
	}
	objects := append([]*unstructured.Unstructured{binding}, p.World.OfKind(kinds.ClusterRole)...)
	for _, live := range p.sortedLive(wiring.RunsPods) {
		objects = append(objects, live)
	}
	alone := wiring.New(objects, p.Snapshot.Catalog, nil)
	return slices.ContainsFunc(made, func(stray *unstructured.Unstructured) bool {
		return len(alone.Creators(kinds.Guess(stray.GroupVersionKind()), "")) > 0
	})
}

// deadWebhooks finds, in a delete, a configuration that only calls backends of the bundle which are down.
func (d *Draft) deadWebhooks(config *unstructured.Unstructured) bool {
	if d.Options.Operation != Delete || config == nil || !wiring.Registers(manifest.IDOf(config)) {
		return false
	}
	return !slices.ContainsFunc(webhook.Endpoints(config), func(e wiring.Endpoint) bool { return !d.down(e.Service) })
}

// down reports whether a Service of the bundle is gone, or the bundle's workloads behind it have no ready pod.
func (d *Draft) down(service manifest.ID) bool {
	if d.records[service] == nil || d.Snapshot.Unreadable[service] != "" {
		return false
	}
	backends := d.World.Behind(d.Live(service))
	return d.Live(service) == nil || len(backends) > 0 && !slices.ContainsFunc(backends, func(w *wiring.Workload) bool {
		live := d.Live(w.ID)
		return live != nil && (wiring.Is(w.ID, kinds.Pod) || hasReadyPod(live))
	})
}
