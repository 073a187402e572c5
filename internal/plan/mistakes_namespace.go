package plan

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const namespaceChanged = "namespace-changed"

// Namespace returns the default namespace to record. One that differs only by
// chance, and places no object, does not replace the recorded one.
func (p *Planner) Namespace() string {
	chosen := p.Bundle.Namespace != metav1.NamespaceDefault && p.namespacesInUse()[p.Bundle.Namespace]
	if p.guardsNamespace() && p.recordedNamespace != "" && !chosen {
		return p.recordedNamespace
	}
	return p.Bundle.Namespace
}

// guardsNamespace is true for a run from sources, over objects that exist, unless the user means to move them.
func (p *Planner) guardsNamespace() bool {
	return p.Bundle.Sources != nil && !p.Options.AllowNamespaceChange && len(p.namespacesInUse()) > 0
}

// findNamespacesInUse returns the namespaces of the bundle's objects, with "" for those that have none.
func (p *Planner) findNamespacesInUse() map[string]bool {
	namespaces := map[string]bool{}
	for id, record := range p.records {
		if !namespaces[id.Namespace] && p.counts(record) {
			namespaces[id.Namespace] = true
		}
	}
	return namespaces
}

// notTheBundlesNamespace checks the namespace that the user expects the bundle in.
// If the recorded one holds none of its objects, any that does will do.
func (p *builder) notTheBundlesNamespace() *event.Cause {
	expected, recorded := p.Options.RequireNamespace, p.recordedNamespace
	if expected == "" || recorded == "" || expected == recorded {
		return nil
	}
	if used := p.namespacesInUse(); used[expected] && !used[recorded] {
		return nil
	}
	affected := p.counted()
	slices.SortFunc(affected, func(a, b *state.Record) int { return a.Compare(*b) })
	return &event.Cause{
		ID: "other-namespace", Evidence: evidence(affected),
		Message: fmt.Sprintf("bundle %s was applied in namespace %s, not in %s; bundle names are not namespaced", p.Bundle.Name, recorded, expected),
		Fix:     "if you mean this bundle, " + advice.Pass(advice.Namespace.With(recorded)),
	}
}

// otherNamespace finds a default namespace that is not the recorded one, where that makes a difference.
func (p *builder) otherNamespace() *event.Cause {
	was, is := p.recordedNamespace, p.Bundle.Namespace
	if was == "" || was == is || !p.guardsNamespace() {
		return nil
	}
	left := slices.DeleteFunc(p.undeclared(), func(record *state.Record) bool { return record.ID.Namespace != was })
	inUse := p.namespacesInUse()[is]
	if len(left) == 0 && !slices.ContainsFunc(p.Bundle.Items, func(item *Item) bool { return p.followsNamespace(item, was, is, inUse) }) {
		return nil
	}
	cause := &event.Cause{
		ID: namespaceChanged, Evidence: evidence(left),
		Message: fmt.Sprintf("bundle %s was applied in namespace %s, and this run is for namespace %s", p.Bundle.Name, was, is),
		Fix:     advice.Pass(advice.Namespace.With(was)) + "; to move the bundle, " + advice.Pass(advice.AllowNamespaceChange) + "; to install it a second time, give it another name",
	}
	if len(left) > 0 {
		cause.Message += fmt.Sprintf(": %s in %s would be %s", count(len(left), "object"), was, p.fateOfUndeclared())
	}
	return cause
}

func (p *Planner) fateOfUndeclared() string {
	if p.Options.NoPrune {
		return "left behind"
	}
	return "pruned"
}

// followsNamespace reports whether an item now refers to one namespace in place of another, or
// is new in it. An item that names a namespace which the bundle has in use is there on purpose.
func (p *builder) followsNamespace(item *Item, was, is string, inUse bool) bool {
	if live := p.Snapshot.Live[item.ID]; live != nil && p.records[item.ID] != nil {
		return p.changes(item.ID) && replacesText(item.Unstructured.Object, live.Object, was, is)
	}
	return item.ID.Namespace == is && p.records[item.ID] == nil && (item.Defaulted || !inUse)
}

// replacesText reports whether a declared value has one text in a place where the live value has another.
func replacesText(declared, live any, was, is string) bool {
	switch declared := declared.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range declared {
			if replacesText(value, fields[key], was, is) {
				return true
			}
		}
	case []any:
		items, _ := live.([]any)
		for i, value := range declared[:min(len(declared), len(items))] {
			if replacesText(value, items[i], was, is) {
				return true
			}
		}
	case string:
		return declared == is && live == was
	}
	return false
}

// joinsWorkloads finds a Role or a RoleBinding that is moved to where the bundle's
// workloads already run. That is the fix for a leader election that kube-system refuses.
func (p *builder) joinsWorkloads(item *Item) bool {
	return wiring.Is(item.ID, kinds.Role, kinds.RoleBinding) && slices.ContainsFunc(p.World.Workloads(), func(w *wiring.Workload) bool {
		return w.ID.Namespace == item.ID.Namespace && p.records[w.ID] != nil
	})
}

// movedObjects finds objects whose own namespace was changed or dropped.
func (p *builder) movedObjects() *event.Cause {
	moves := p.moves()
	moved := slices.DeleteFunc(p.undeclared(), func(record *state.Record) bool {
		item := moves[record.ID]
		return item == nil || p.records[item.ID] != nil || p.joinsWorkloads(item)
	})
	if len(moved) == 0 || !p.guardsNamespace() {
		return nil
	}
	item := moves[moved[0].ID]
	// It names no object, since it is about the whole run.
	return AtField(&event.Cause{
		ID: namespaceChanged, Evidence: evidence(moved),
		Message: fmt.Sprintf("%s is now declared in namespace %s: %s would be created in another namespace, and %s in the old one",
			moved[0].ID, item.ID.Namespace, count(len(moved), "object"), p.fateOfUndeclared()),
		Fix: "restore the namespace in the source; if you mean it, " + advice.Pass(advice.AllowNamespaceChange) + "; to install it a second time, give the bundle another name",
	}, item, "metadata.namespace")
}

// swappedNamespace finds another team's objects under names of their own: all objects leave
// one namespace, and new ones come to another. Add-ons do come and go in those of Kubernetes.
func (p *builder) swappedNamespace() *event.Cause {
	if !p.guardsNamespace() || p.Options.AllowShrink {
		return nil
	}
	used, declared := p.namespacesInUse(), p.Bundle.Namespaces()
	staying := slices.ContainsFunc(declared, func(name string) bool { return used[name] })
	left := slices.DeleteFunc(slices.Clone(p.leaving()), func(record *state.Record) bool {
		name := record.ID.Namespace
		return name == "" || slices.Contains(declared, name) || staying && systemNamespace(name)
	})
	i := slices.IndexFunc(p.Bundle.Items, func(item *Item) bool {
		return item.ID.Namespace != "" && !used[item.ID.Namespace] && p.records[item.ID] == nil && item.Hook == nil && !item.CreateOnly
	})
	if len(left) == 0 || i < 0 {
		return nil
	}
	return &event.Cause{
		ID: namespaceChanged, Evidence: evidence(left),
		Message: fmt.Sprintf("bundle %s would leave namespace %s for %s: %s would be %s",
			p.Bundle.Name, left[0].ID.Namespace, p.Bundle.Items[i].ID.Namespace, count(len(left), "object"), p.fateOfUndeclared()),
		Fix: "to install it a second time, give the bundle another name; if you mean it, " + advice.Pass(advice.AllowNamespaceChange),
	}
}

// findMoves returns, for objects that are no longer declared, an item of the same
// kind and name in another namespace. One that is new to the bundle comes first.
func (p *Planner) findMoves() map[manifest.ID]*Item {
	if len(p.stale) == 0 {
		return nil
	}
	anywhere := func(id manifest.ID) manifest.ID { id.Namespace = ""; return id }
	sameName := map[manifest.ID]*Item{}
	for _, item := range p.Bundle.Items {
		if key := anywhere(item.ID); item.ID.Namespace != "" && (sameName[key] == nil || p.records[item.ID] == nil) {
			sameName[key] = item
		}
	}
	moves := map[manifest.ID]*Item{}
	for _, record := range p.stale {
		if item := sameName[anywhere(record.ID)]; item != nil && record.ID.Namespace != "" {
			moves[record.ID] = item
		}
	}
	return moves
}
