package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ChildResource returns what a workload's controller makes. Those outlive a
// recreate and go on serving. It is false for any other kind.
func ChildResource(id manifest.ID) (kinds.Resource, bool) {
	if wiring.Is(id, kinds.Deployment) {
		return kinds.ReplicaSet, true
	}
	return kinds.Pod, wiring.Is(id, kinds.DaemonSet, kinds.StatefulSet, kinds.ReplicaSet)
}

// addRecreation deletes what a recreated workload leaves behind, in this run or
// in one that was killed, which has left the given records.
func (p *builder) addRecreation(item *Item, left []*state.Record) {
	children := p.Snapshot.Children[item.ID]
	if len(children)+len(left) == 0 {
		return
	}
	for _, child := range children {
		p.addOrphan(item, &state.Record{ID: manifest.IDOf(child), UID: child.GetUID(), Orphan: true})
	}
	for _, record := range left {
		p.addOrphan(item, record)
	}
	if orphans := p.orphans(item); len(orphans) > 1 && !Overlaps(item) && !wiring.Is(item.ID, kinds.Deployment) {
		for i, step := range orphans[1:] {
			step.Position = i + 1
			step.need(orphans[i], wiring.Phase, orphans[i].ID.String()+" replaced first, because pods are replaced one at a time")
		}
	}
}

// recordedOrphans returns what earlier runs left behind, by its declared parent.
func (p *Planner) recordedOrphans() map[*Item][]*state.Record {
	left := map[*Item][]*state.Record{}
	for _, record := range p.stale {
		if record.Orphan {
			parent := p.Parent(record.ID)
			left[parent] = append(left[parent], record)
		}
	}
	return left
}

// orphans returns the steps that delete what a recreated workload leaves behind, lower ordinals first.
func (p *builder) orphans(parent *Item) []*node {
	var steps []*node
	for _, step := range p.Steps {
		if step.Record != nil && step.Record.Orphan && p.Parent(step.ID) == parent {
			steps = append(steps, step)
		}
	}
	slices.SortFunc(steps, func(a, b *node) int { return cmp.Or(len(a.ID.Name)-len(b.ID.Name), a.ID.Compare(b.ID)) })
	return steps
}

// Parent returns the declared workload whose child an orphan was, by its name, or nil.
func (p *Planner) Parent(orphan manifest.ID) *Item {
	name := orphan.Name[:max(strings.LastIndex(orphan.Name, "-"), 0)]
	for _, r := range []kinds.Resource{kinds.Deployment, kinds.DaemonSet, kinds.StatefulSet, kinds.ReplicaSet} {
		id := wiring.IDOf(r, orphan.Namespace, name)
		if child, _ := ChildResource(id); p.byID[id] != nil && wiring.Is(orphan, child) {
			return p.byID[id]
		}
	}
	return nil
}

func (p *builder) addOrphan(parent *Item, record *state.Record) {
	if p.Step(record.ID, event.ActionDelete) != nil {
		return
	}
	step := p.add(record.ID, event.ActionDelete, "delete "+record.ID.String()+" unless the new "+parent.ID.Kind+" adopts it")
	step.Change, step.Record = event.Delete, record
	gone := record.ID.String() + " gone"
	if !Overlaps(parent) {
		step.need(p.writing(parent.ID), wiring.Phase, parent.ID.String()+" recreated")
		p.Step(parent.ID, event.ActionWait).need(step, wiring.Phase, gone+", since old and new pods cannot run side by side")
		return
	}
	step.need(p.ready(parent.ID), wiring.Phase, parent.ID.String()+", whose pods take over")
	for _, service := range p.Services(parent) {
		step.need(p.writing(service), wiring.Upgrade, service.String()+" sending traffic to the new pods")
	}
	p.drained(parent.ID, true).need(step, wiring.Phase, gone)
}

// Overlaps reports whether a workload's new pods can run beside its old ones.
func Overlaps(item *Item) bool {
	workload := wiring.ReadWorkload(item.Content())
	if wiring.Is(item.ID, kinds.StatefulSet) || workload.Pod.HostNetwork || text(item.Unstructured.Object, "spec", "strategy", "type") == "Recreate" {
		return false
	}
	return len(hostPorts(workload)) == 0 && len(workload.UsesOf(kinds.VolumeClaim)) == 0
}

// Services returns the declared Services that select a workload.
func (p *Planner) Services(item *Item) []manifest.ID {
	var ids []manifest.ID
	workload := wiring.ReadWorkload(item.Content())
	for _, service := range p.World.OfKind(kinds.Service) {
		if wiring.Selects(service, workload) {
			ids = append(ids, manifest.IDOf(service))
		}
	}
	return ids
}

// orderService keeps pods behind a Service throughout. It changes first if its
// new selector takes the old pods too, and otherwise once the new pods are ready.
func (p *builder) orderService(item *Item) {
	live := p.Live(item.ID)
	if !wiring.Is(item.ID, kinds.Service) || live == nil || !p.changes(item.ID) {
		return
	}
	reselects := differs(at(item.Unstructured.Object, "spec", "selector"), at(live.Object, "spec", "selector"))
	retargets := differs(targetPorts(item.Unstructured.Object, live.Object))
	apply := p.writing(item.ID)
	for _, backend := range p.World.Behind(item.Content()) {
		switch {
		case !p.changes(backend.ID), !reselects && !retargets:
		case !retargets && wiring.Selects(item.Content(), wiring.ReadWorkload(p.Live(backend.ID))):
			p.writing(backend.ID).need(apply, wiring.Upgrade, item.ID.String()+", whose new selector matches both old and new pods")
		default:
			apply.need(p.ready(backend.ID), wiring.Upgrade, backend.ID.String()+", because only its new pods match the changed Service")
		}
	}
}

// targetPorts returns where the ports that both Services have lead, in each of them.
func targetPorts(declared, live map[string]any) (any, any) {
	var now, before []any
	for _, x := range manifest.Items[map[string]any](declared, "spec", "ports") {
		for _, y := range manifest.Items[map[string]any](live, "spec", "ports") {
			if same(x["port"], y["port"]) && x["targetPort"] != nil {
				now, before = append(now, x["targetPort"]), append(before, y["targetPort"])
			}
		}
	}
	return now, before
}
