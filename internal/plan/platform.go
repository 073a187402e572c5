package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Platform is several bundles that are planned as one graph. Each keeps its own
// planner, records and options; what joins them is the wiring between their objects.
type Platform struct {
	planners []*Planner
	// world holds the objects of all of them.
	world *wiring.World
	// declarers holds the bundle that writes each object, or the first one if it is shared.
	declarers map[manifest.ID]*Planner
	// removers holds the bundles that prune or delete each object.
	removers map[manifest.ID][]*Planner
}

// NewPlatform joins planners, whose questions about wiring are from then on answered from the objects of all.
func NewPlatform(planners ...*Planner) *Platform {
	if len(planners) == 1 {
		return &Platform{planners: planners, world: planners[0].World}
	}
	all := &Platform{planners: planners, declarers: map[manifest.ID]*Planner{}, removers: map[manifest.ID][]*Planner{}}
	namespaces := map[string]map[string]string{}
	for _, p := range planners {
		maps.Copy(namespaces, p.Snapshot.NamespaceLabels())
		all.add(p)
	}
	var objects []*unstructured.Unstructured
	for _, p := range planners {
		objects = append(objects, slices.DeleteFunc(slices.Clone(p.World.Objects()), func(object *unstructured.Unstructured) bool {
			declarer := all.declarers[manifest.IDOf(object)]
			return declarer != nil && declarer != p
		})...)
	}
	all.world = wiring.New(objects, planners[0].Snapshot.Catalog, namespaces)
	for i, p := range planners {
		p.platform, p.others, p.World = all, slices.Concat(planners[:i], planners[i+1:]), p.World.Within(all.world)
	}
	return all
}

func (all *Platform) add(p *Planner) {
	for _, item := range p.items {
		if first := all.declarers[item.ID]; first == nil || declaresMore(item, first.byID[item.ID]) {
			all.declarers[item.ID] = p
		}
	}
	for _, record := range p.stale {
		if p.Removes() {
			all.removers[record.ID] = append(all.removers[record.ID], p)
		}
	}
}

// declaresMore reports whether one bundle's copy of an object has to be written ahead of another's, which then finds it in place.
func declaresMore(item, other *Item) bool {
	return !item.CreateOnly && (other.CreateOnly || wiring.Is(item.ID, kinds.Namespace) && !covers(unmarked(item), unmarked(other)))
}

// unmarked returns an item's content without the marks of its bundle.
func unmarked(item *Item) map[string]any {
	content := managed(item.Content())
	unstructured.RemoveNestedField(content, "metadata", "labels", manifest.BundleLabel)
	unstructured.RemoveNestedField(content, "metadata", "annotations", manifest.StateAnnotation)
	return content
}

// DeclaredTwice finds the objects that two bundles declare. They may share a
// CRD, what they only create, and a Namespace that one declares in full.
func DeclaredTwice(bundles []*Bundle) (problems manifest.Problems) {
	type declaration struct {
		*Item
		bundle string
	}
	seen := map[manifest.ID]declaration{}
	for _, bundle := range bundles {
		for _, item := range bundle.Items {
			first, repeated := seen[item.ID]
			if repeated && !sharable(item, first.Item) {
				problems = append(problems, manifest.Problem{
					Origin: item.Origin, Fix: "leave it out of one of them",
					Cause: fmt.Sprintf("%s is declared by bundle %s, and by bundle %s at %s", item.ID, bundle.Name, first.bundle, first.Origin),
				})
			} else if !repeated || declaresMore(item, first.Item) {
				seen[item.ID] = declaration{item, bundle.Name}
			}
		}
	}
	return problems
}

func sharable(a, b *Item) bool {
	return a.CreateOnly || b.CreateOnly || wiring.Is(a.ID, kinds.CRD) ||
		wiring.Is(a.ID, kinds.Namespace) && (covers(unmarked(a), unmarked(b)) || covers(unmarked(b), unmarked(a)))
}

// Defined returns the resources that the CRDs among some objects serve.
func Defined(objects []*manifest.Object) (resources []kinds.Resource) {
	for _, object := range objects {
		if definition := readCRD(&object.Unstructured); definition != nil {
			for _, version := range definition.Served() {
				resources = append(resources, definition.Resource(version))
			}
		}
	}
	return resources
}

// declarer returns the other bundle that declares an object which this one does not, or nil.
func (p *Planner) declarer(id manifest.ID) *Planner {
	if p.platform == nil || p.byID[id] != nil {
		return nil
	}
	return p.platform.declarers[id]
}

// responsible returns the other bundle that declares an object, or else this one.
func (p *Planner) responsible(id manifest.ID) *Planner { return cmp.Or(p.declarer(id), p) }

// removers returns the other bundles that prune or delete an object in this run.
func (p *Planner) removers(id manifest.ID) []*Planner {
	if p.platform == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.platform.removers[id]), func(other *Planner) bool { return other == p })
}

// GoesWithOthers reports whether another bundle of the run deletes the object with this identity and UID.
// Its live object is nil where only the one that the plan saw is known.
func (p *Planner) GoesWithOthers(id manifest.ID, uid types.UID, live *unstructured.Unstructured) bool {
	return slices.ContainsFunc(p.removers(id), func(other *Planner) bool {
		seen := other.Snapshot.Live[id]
		return seen != nil && seen.GetUID() == uid && !Container(id) && other.StillGoes(cmp.Or(live, seen))
	})
}
