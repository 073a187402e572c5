package plan

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Trial returns the successor of a live object as it can be dry-run beside that:
// under another name, and without what only one object can have at a time.
func (p *Planner) Trial(item *Item, live *unstructured.Unstructured) *unstructured.Unstructured {
	trial, name := p.Body(item, nil).DeepCopy(), item.ID.Name
	trial.SetName(strings.TrimRight(name[:min(len(name), 40)], "-.:") + "-rehearsal")
	giveUp(trial, exclusives(live))
	if wiring.Is(item.ID, kinds.Service) {
		delete(child(trial.Object, "spec"), "healthCheckNodePort")
	}
	return trial
}

// NewAllocations returns the addresses and node ports that a successor asks for and its predecessor does not hold.
func NewAllocations(item *Item, live *unstructured.Unstructured) []string {
	if !wiring.Is(item.ID, kinds.Service) {
		return nil
	}
	return slices.DeleteFunc(allocations(item.Content()), func(wanted string) bool { return slices.Contains(allocations(live), wanted) })
}

// RefusesSuccessor finds what no dry-run shows: a Service that holds the successor's
// address, or a ResourceQuota without room for it once its predecessor has gone.
// It returns the cause and the one of the others that is in the way, or nil.
func (p *Planner) RefusesSuccessor(item *Item, live *unstructured.Unstructured, others []*unstructured.Unstructured) (*event.Cause, manifest.ID) {
	const stays = "has to be recreated, and stays as it is, since "
	wanted := NewAllocations(item, live)
	for _, other := range others {
		id := manifest.IDOf(other)
		if wiring.Is(id, kinds.ResourceQuota) {
			if limit := exceeded(other, usage(item.Resource, live), usage(item.Resource, item.Content())); limit != "" {
				return p.cause("successor-refused", item.ID, stays+id.String()+" has no room for its replacement under "+limit, "raise the quota, or undo the change"), id
			}
		} else if i := slices.IndexFunc(wanted, func(one string) bool { return slices.Contains(allocations(other), one) }); i >= 0 {
			cause := p.cause("successor-refused", item.ID, stays+id.String()+" already uses its replacement's "+wanted[i], "choose one that is free, or leave it to Kubernetes")
			return AtField(cause, item, "spec"), id
		}
	}
	return nil, manifest.ID{}
}

// usage returns what an object counts for in a ResourceQuota, apart from a pod's own resources.
func usage(r kinds.Resource, object *unstructured.Unstructured) map[string]int64 {
	used := map[string]int64{"count/" + r.String(): 1}
	if r.Group == "" && !finished(object) {
		used[r.Plural] = 1
	}
	spec := child(object.Object, "spec")
	if spec["type"] == loadBalancer {
		used["services.loadbalancers"] = 1
	}
	if spec["type"] == "NodePort" || spec["type"] == loadBalancer && spec["allocateLoadBalancerNodePorts"] != false {
		used["services.nodeports"] = int64(len(list(spec, "ports")))
	}
	return used
}

// exceeded returns a limit of a quota that would be passed if one usage took the place of another, or "".
func exceeded(quota *unstructured.Unstructured, before, after map[string]int64) string {
	if at(quota.Object, "spec", "scopes") != nil || at(quota.Object, "spec", "scopeSelector") != nil {
		return ""
	}
	for _, name := range slices.Sorted(maps.Keys(after)) {
		hard, limited := quantity(at(quota.Object, "status", "hard", name))
		used, _ := quantity(at(quota.Object, "status", "used", name))
		if limited && max(used.Value()-before[name], 0)+after[name] > hard.Value() {
			return name
		}
	}
	return ""
}

// PutBack returns a deleted object as it can be created again, or nil for one that would run a second time.
func PutBack(deleted *unstructured.Unstructured) *unstructured.Unstructured {
	if wiring.Is(manifest.IDOf(deleted), kinds.Job) || finished(deleted) {
		return nil
	}
	object := deleted.DeepCopy()
	delete(object.Object, "status")
	for _, name := range []string{"uid", "resourceVersion", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(object.Object, "metadata", name)
	}
	return object
}
