package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// The rules in this file say who sets the number of a workload's replicas. A manifest
// that drops the number hands it to an autoscaler, which may come much later, so it stays as it is.

// ScaleTargets returns the objects that autoscalers scale.
func ScaleTargets(autoscalers []*unstructured.Unstructured) map[manifest.ID]bool {
	targets := map[manifest.ID]bool{}
	for _, autoscaler := range autoscalers {
		ref := child(autoscaler.Object, "spec", "scaleTargetRef")
		targets[manifest.ID{Kind: text(ref, "kind"), Namespace: autoscaler.GetNamespace(), Name: text(ref, "name")}] = true
	}
	return targets
}

func (p *Planner) autoscaled(id manifest.ID) bool {
	id.Group = "" // an autoscaler may name a workload by a retired group
	return p.scaled[id] || p.Snapshot.Autoscaled[id]
}

// Rescaled reports whether an object's replicas differ from those declared, as they would under an autoscaler.
func (p *Planner) Rescaled(item *Item) bool {
	live, path := p.Live(item.ID), p.replicasPath(item)
	if live == nil || path == nil {
		return false
	}
	return !covers(at(item.Unstructured.Object, path...), at(live.Object, path...))
}

// scalerGone finds replicas that were left to an autoscaler which no longer exists.
func (p *Planner) scalerGone(item *Item, live *unstructured.Unstructured) bool {
	return p.Rescaled(item) && !p.autoscaled(item.ID) && Tracked(live) && !ours(live).has(fieldPath(p.replicasPath(item)...))
}

// OutsideDefinitions returns the CRDs that the bundle lacks for the existing objects that it may write. They say which
// field holds an object's replicas. A plan that is to be reviewed also needs those of new objects, to validate them.
func (p *Planner) OutsideDefinitions(review bool) (ids []manifest.ID) {
	for _, item := range p.items {
		if kinds.Builtin(item.ID.Group) || p.World.Object(definitionOf(item)) != nil {
			continue
		}
		live := p.Live(item.ID)
		if live == nil && review && !item.Unknown || live != nil && p.Decide(item, live) != event.Unchanged || p.Snapshot.Unreadable[item.ID] != "" {
			ids = appendNew(ids, definitionOf(item))
		}
	}
	return ids
}

func definitionOf(item *Item) manifest.ID { return wiring.IDOf(kinds.CRD, "", item.Resource.String()) }

// replicasPath returns the field behind an item's scale subresource, or nil if its CRD gives it none.
// Every built-in kind with replicas has them in spec.replicas, and so does any kind whose CRD is not known.
func (p *Planner) replicasPath(item *Item) []string {
	var definition *unstructured.Unstructured
	if !kinds.Builtin(item.ID.Group) {
		if definition = p.World.Object(definitionOf(item)); definition == nil {
			definition = p.Snapshot.Definitions[definitionOf(item)]
		}
	}
	if definition == nil {
		return []string{"spec", "replicas"}
	}
	subresources := child(definition.Object, "spec", "subresources") // where v1beta1 has them
	for _, version := range manifest.Items[map[string]any](definition.Object, "spec", "versions") {
		if version["name"] == item.Resource.Version && version["subresources"] != nil {
			subresources = child(version, "subresources")
		}
	}
	if path := text(subresources, "scale", "specReplicasPath"); path != "" {
		return strings.Split(strings.TrimPrefix(path, "."), ".")
	}
	return nil
}

// aboveDefault reports whether a workload with so many replicas could shrink if the field were removed.
func aboveDefault(item *Item, replicas int64) bool {
	return replicas > 1 || replicas == 1 && !kinds.Builtin(item.ID.Group)
}

func (t *bodyBuilder) replicas() {
	path := t.replicasPath(t.item)
	if path == nil {
		return
	}
	live, _ := t.liveAt(path...).(int64)
	if t.autoscaled(t.item.ID) || at(t.body.Object, path...) == nil && aboveDefault(t.item, live) {
		t.leave(path...)
	}
	if t.live == nil && wiring.RunsPods(t.item.ID) && at(t.body.Object, path...) == nil {
		if left := t.orphanedReplicas(t.item); aboveDefault(t.item, left) {
			set(t.edit(), left, path...)
		}
	}
}

// KeptReplicas returns the field that holds a custom resource's replicas if it has them and its manifest does not, or "".
// Unlike a built-in kind, its schema may rule them out beside its own settings for autoscaling.
func (p *Planner) KeptReplicas(item *Item, live *unstructured.Unstructured) string {
	path := p.replicasPath(item)
	if path == nil || kinds.Builtin(item.ID.Group) || at(item.Unstructured.Object, path...) != nil || at(live.Object, path...) == nil {
		return ""
	}
	return strings.Join(path, ".")
}

// orphanedReplicas counts the pods that a workload left behind, if a run was killed while it recreated that.
func (p *Planner) orphanedReplicas(item *Item) (replicas int64) {
	for _, record := range p.stale {
		switch live := p.Snapshot.Live[record.ID]; {
		case !record.Orphan || live == nil || wiring.Is(item.ID, kinds.DaemonSet) || p.Parent(record.ID) != item:
		case wiring.Is(record.ID, kinds.Pod):
			replicas++
		default:
			replicas += manifest.Field[int64](live.Object, "spec", "replicas")
		}
	}
	return replicas
}

// WithReplicasOf returns the body of a recreated workload with its predecessor's replicas, unless it has its own.
// Scaling it after its creation would come too late for the pods that it adopts.
func (p *Planner) WithReplicasOf(old *unstructured.Unstructured, item *Item, body *unstructured.Unstructured) *unstructured.Unstructured {
	path := p.replicasPath(item)
	if path == nil || at(body.Object, path...) != nil || !aboveDefault(item, manifest.Field[int64](old.Object, path...)) {
		return body
	}
	body = body.DeepCopy()
	set(body.Object, at(old.Object, path...), path...)
	return body
}

// ScaledTo returns zero replicas if others had stopped a recreated workload, and its successor
// declares no number. The old object is nil where there is no recreate.
func ScaledTo(old, successor *unstructured.Unstructured) (replicas any, scaled bool) {
	if old == nil || at(successor.Object, "spec", "replicas") != nil || at(old.Object, "spec", "replicas") != int64(0) ||
		len(otherManagers(old).of(fieldPath("spec", "replicas"))) == 0 && ours(old).has(fieldPath("spec", "replicas")) {
		return nil, false
	}
	return int64(0), true
}
