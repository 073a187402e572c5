// Package plan decides what a run does. From the declared objects, the
// inventory and a snapshot of the cluster it makes a graph of steps, each with
// its needs and their reasons, and lists what would stop the run.
//
// It is pure. It may import manifest, kinds, event, crd, wiring, validate, webhook, redact
// and ready, and the types and pure functions of inventory, claim, diagnose and backup.
package plan

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Target says whose objects these are, and where they go.
type Target struct {
	Name string
	// Namespace is given to objects that declare none.
	Namespace      string
	StateNamespace string
	// ForArgoCD is true if Argo CD will apply the objects, and so honour its own hooks.
	ForArgoCD bool
	// Defined, if set, holds the kinds that the other bundles of a platform define.
	Defined *kinds.Catalog
}

// A Bundle is a set of declared objects, placed and marked as a target's.
type Bundle struct {
	Target
	// Items are sorted by identity, so that the order of files changes nothing.
	Items []*Item
	// Digest changes when any declared value does.
	Digest string
	// Sources is nil for a stored revision.
	Sources *Sources

	// marks holds the bundle's label and its annotation. Objects that have no others share these maps.
	marks map[string]map[string]any
}

// An Item is one declared object.
type Item struct {
	*manifest.Object
	ID       manifest.ID
	Resource kinds.Resource
	// Unknown is true when neither the cluster nor the bundle serves its kind in
	// its version. Resource, and so its scope, is then a guess.
	Unknown bool
	Hash    string
	Hook    *wiring.Hook
	// CreateOnly objects are not owned: they are created if absent, and no more.
	CreateOnly bool
	// Skipped objects are those that Argo CD's annotation keeps out of a sync. Like
	// any hook that is not due, they are neither applied nor pruned.
	Skipped bool

	// Defaulted is true if the object declared no namespace.
	Defaulted bool
	implicit  bool
}

// Content returns the declared object.
func (it *Item) Content() *unstructured.Unstructured { return &it.Unstructured }

// Ref returns the object's address in the cluster.
func (it *Item) Ref() kube.Ref { return kube.At(it.Resource, it.ID.Namespace, it.ID.Name) }

// NewBundle takes over objects and places them. A nil catalog stands for a
// cluster that serves Kubernetes' own groups and nothing else. The error is of
// type manifest.Problems.
func NewBundle(target Target, objects []*manifest.Object, catalog *kinds.Catalog) (*Bundle, error) {
	b := &Bundle{Target: target, marks: map[string]map[string]any{
		"labels": {manifest.BundleLabel: target.Name}, "annotations": {manifest.StateAnnotation: target.StateNamespace},
	}}
	objects = newestCopies(objects)
	definitions := definitionsIn(objects)
	items, lines, faults := make([]*Item, len(objects)), make([]string, len(objects)), make([]manifest.Problems, len(objects))
	manifest.InParallel(len(objects), func(i int) {
		faults[i] = append(manifest.MergeRepeats(objects[i]), wiring.Check(objects[i])...)
		items[i], lines[i] = b.place(objects[i], definitions, catalog)
	})
	unique, repeated := manifest.Unique(objects)
	problems := slices.Concat(append(faults, repeated)...)
	if len(problems) > 0 {
		return nil, problems
	}
	for _, item := range items {
		if len(b.Items) < len(unique) && unique[len(b.Items)] == item.Object {
			b.Items = append(b.Items, item)
		}
	}
	slices.SortFunc(b.Items, func(x, y *Item) int { return x.ID.Compare(y.ID) })
	b.Digest = hash(sortedSet(lines))
	if problems = b.cycles(); len(problems) > 0 {
		return nil, problems
	}
	return b, nil
}

// place also returns the object's line of the digest. Neither that nor its hash
// depends on its scope, which may be learnt only during the first run.
func (b *Bundle) place(object *manifest.Object, definitions map[schema.GroupKind]*crd.Definition, catalog *kinds.Catalog) (*Item, string) {
	item := &Item{Object: object, Hook: wiring.HookOf(&object.Unstructured), Defaulted: object.GetNamespace() == ""}
	item.Resource, item.Unknown = b.resolve(object.GroupVersionKind(), definitions, catalog)
	item.CreateOnly = wiring.Annotation(item.Content(), manifest.CreateOnlyAnnotation) == "true"
	if item.Skipped = !b.ForArgoCD && wiring.SkippedByArgoCD(item.Content()); item.Skipped {
		item.Hook = cmp.Or(item.Hook, &wiring.Hook{})
	}
	namespace := cmp.Or(object.GetNamespace(), b.Namespace)
	object.SetNamespace("")
	b.mark(item)
	item.Hash = hash(object.Object)
	if item.Resource.Namespaced {
		object.SetNamespace(namespace)
	}
	item.ID = object.ID()
	return item, namespace + " " + item.Hash
}

// mark changes no map below the metadata, since the objects of an earlier bundle share that one's marks.
func (b *Bundle) mark(item *Item) {
	metadata := child(item.Unstructured.Object, "metadata")
	for field, marks := range b.marks {
		own := maps.Clone(child(metadata, field))
		if field == "annotations" {
			delete(own, manifest.UsersAnnotation) // a copy from another cluster has it
		}
		switch {
		case own != nil && item.CreateOnly:
			maps.DeleteFunc(own, func(key string, _ any) bool { return marks[key] != nil })
			metadata[field] = own
		case own != nil:
			maps.Copy(own, marks)
			metadata[field] = own
		case metadata != nil && !item.CreateOnly:
			metadata[field] = marks
		}
	}
}

func definitionsIn(objects []*manifest.Object) map[schema.GroupKind]*crd.Definition {
	definitions := map[schema.GroupKind]*crd.Definition{}
	for _, object := range objects {
		if definition := readCRD(&object.Unstructured); definition != nil {
			definitions[definition.GroupKind()] = definition
		}
	}
	return definitions
}

// readCRD returns nil for anything but a readable CRD.
func readCRD(object *unstructured.Unstructured) *crd.Definition {
	if object == nil || !wiring.Is(manifest.IDOf(object), kinds.CRD) {
		return nil
	}
	definition, _ := crd.Read(object)
	return definition
}

// resolve lets the bundle's CRD outrank the cluster's, which it is about to replace.
func (t Target) resolve(gvk schema.GroupVersionKind, definitions map[schema.GroupKind]*crd.Definition, catalog *kinds.Catalog) (r kinds.Resource, unknown bool) {
	if definition := definitions[gvk.GroupKind()]; definition != nil {
		return definition.Resource(gvk.Version), !slices.Contains(definition.Served(), gvk.Version)
	}
	if t.Defined != nil {
		if r, ok := t.Defined.Find(gvk); ok {
			return r, false
		}
	}
	if catalog == nil {
		return kinds.Guess(gvk), !kinds.Builtin(gvk.Group)
	}
	if r, ok := catalog.Find(gvk); ok {
		return r, false
	}
	if r, ok := catalog.Preferred(gvk.GroupKind()); ok {
		r.Version = gvk.Version
		return r, true
	}
	return kinds.Guess(gvk), true
}

// Objects returns what a revision stores.
func (b *Bundle) Objects() []*manifest.Object {
	objects := make([]*manifest.Object, len(b.Items))
	for i, item := range b.Items {
		objects[i] = item.Object
	}
	return objects
}

// Declared returns the object with this identity, or nil.
func (b *Bundle) Declared(id manifest.ID) *unstructured.Unstructured {
	if i, found := slices.BinarySearchFunc(b.Items, id, func(item *Item, id manifest.ID) int { return item.ID.Compare(id) }); found {
		return b.Items[i].Content()
	}
	return nil
}

// Namespaces returns the namespaces that hold the bundle's objects.
func (b *Bundle) Namespaces() []string {
	var names []string
	for _, item := range b.Items {
		if item.ID.Namespace != "" {
			names = append(names, item.ID.Namespace)
		}
	}
	return sortedSet(names)
}

func contents(items []*Item) []*unstructured.Unstructured {
	objects := make([]*unstructured.Unstructured, len(items))
	for i, item := range items {
		objects[i] = item.Content()
	}
	return objects
}

// hash digests a JSON value as encoding/json writes it, with maps in the order of their keys. Inventories store the result.
func hash(value any) string {
	sum := sha256.New()
	if err := json.MarshalWrite(sum, &value, jsonv1.DefaultOptionsV1()); err != nil {
		fmt.Fprint(sum, value)
	}
	sum.Write([]byte("\n"))
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

// Undecorated returns a copy of an object as it was declared: without the bundle's label and
// annotation, and without the name that stands in for a generateName.
func Undecorated(object *manifest.Object) *unstructured.Unstructured {
	declared := object.DeepCopy()
	if object.NameIsGenerated() {
		declared.SetName("")
	}
	metadata := child(declared.Object, "metadata")
	for field, key := range map[string]string{"labels": manifest.BundleLabel, "annotations": manifest.StateAnnotation} {
		if delete(child(metadata, field), key); len(child(metadata, field)) == 0 {
			delete(metadata, field)
		}
	}
	return declared
}
