package check

import (
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// NearbyObjects are the live objects near a release that it need not declare.
type NearbyObjects struct {
	// Nearby holds the Services and workloads of the namespaces that Listed has.
	Nearby []*object
	Listed map[string]bool
	// Definitions holds the cluster's CRDs that MissingCRDs names, and Mutating its mutating webhook configurations and policies.
	Definitions, Mutating []*object
	// Callers holds the cluster's webhook configurations, APIServices and CRDs with conversion. They are read only if BreaksService says so.
	Callers []*object
	// NotPruning holds the owners that are set to leave what they no longer declare.
	NotPruning map[claim.Claim]bool
	// DroppedCRDs holds those of Dropped that have objects, or may.
	DroppedCRDs []DroppedCRD
}

// Namespaces returns those in which the release may change what serves a webhook or an APIService.
func (r *Release) Namespaces() []string {
	names := map[string]bool{}
	for _, b := range r.Bundles {
		for _, item := range b.Bundle.Items {
			if live := b.Live(item.ID); live != nil || wiring.Is(item.ID, kinds.Service) || wiring.RunsPods(item.ID) {
				names[item.ID.Namespace] = names[item.ID.Namespace] || b.mayExist(item.ID.Namespace)
			}
			for _, e := range wiring.Endpoints(item.Content()) {
				names[e.Service.Namespace] = names[e.Service.Namespace] || !slices.Contains(b.Bundle.Namespaces(), e.Service.Namespace) || b.mayExist(e.Service.Namespace)
			}
		}
	}
	maps.DeleteFunc(names, func(name string, exists bool) bool { return !wiring.ValidName(name) || !exists })
	return slices.Sorted(maps.Keys(names))
}

// BreaksService reports whether a port of some live Service would no longer lead to a pod.
func (r *Release) BreaksService() bool {
	return r.change().breaksService() || r.changeBy(nil).breaksService()
}

func (c *change) breaksService() bool {
	for _, service := range c.before.OfKind(kinds.Service) {
		for _, port := range specOf(service).Ports {
			if e := (wiring.Endpoint{Service: manifest.IDOf(service), Port: port.Port}); c.breakage(e, e) != nil {
				return true
			}
		}
	}
	return false
}

// A change is the Services, workloads and their callers as they are, and as they are once the release is applied.
type change struct {
	*Release
	before, after *wiring.World
	// declarers holds the bundle that declares each object.
	declarers map[manifest.ID]*Bundle
	// dropped holds the live objects that the release's tool would prune, with that tool's claim.
	dropped map[manifest.ID]claim.Claim
}

func (r *Release) change() *change { return r.changeBy(r.Owners()) }

// changeBy returns the change in which some owners prune what the release does not declare.
func (r *Release) changeBy(owners map[claim.Claim]bool) *change {
	c := &change{Release: r, declarers: map[manifest.ID]*Bundle{}, dropped: map[manifest.ID]claim.Claim{}}
	before, after := map[manifest.ID]*object{}, map[manifest.ID]*object{}
	for _, b := range r.Bundles {
		for _, item := range b.Bundle.Items {
			c.declarers[item.ID] = b
			if !servesOrCalls(item.Content()) && !servesOrCalls(b.Live(item.ID)) {
				continue
			}
			if after[item.ID] = item.Content(); b.Live(item.ID) != nil {
				before[item.ID] = b.Live(item.ID)
			}
		}
	}
	for _, live := range slices.Concat(r.Nearby, r.Callers) {
		if id := manifest.IDOf(live); c.declarers[id] == nil && live.GetDeletionTimestamp() == nil {
			if owner, pruned := prunedBy(live, owners); pruned {
				before[id], c.dropped[id] = live, owner
			} else {
				before[id], after[id] = live, live
			}
		}
	}
	c.before, c.after = worldOf(before), worldOf(after)
	return c
}

func servesOrCalls(o *object) bool {
	return o != nil && (wiring.Is(manifest.IDOf(o), kinds.Service) || wiring.RunsPods(manifest.IDOf(o)) || len(wiring.Endpoints(o)) > 0)
}

func worldOf(objects map[manifest.ID]*object) *wiring.World {
	var list []*object
	for _, id := range slices.SortedFunc(maps.Keys(objects), manifest.ID.Compare) {
		list = append(list, objects[id])
	}
	return wiring.New(list, nil, nil)
}
