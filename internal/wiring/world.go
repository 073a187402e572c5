// Package wiring reads out of a set of objects who needs whom, and why.
//
// A [World] indexes the objects, declared or live. Its methods answer single
// questions, such as which workloads serve a webhook, and [World.Needs] runs
// every rule. The package is pure, and may import manifest, kinds, kube and crd.
package wiring

import (
	"cmp"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A World is a set of objects, indexed. It is safe for concurrent reads.
type World struct {
	objects      []*unstructured.Unstructured
	byID         map[manifest.ID]*unstructured.Unstructured
	byKind       map[schema.GroupKind][]*unstructured.Unstructured
	definitions  map[schema.GroupKind]*crd.Definition
	crds         []*crd.Definition
	endpoints    []Endpoint
	workloads    []*Workload
	pods         podIndex
	workloadByID map[manifest.ID]*Workload
	issuers      map[manifest.ID]manifest.ID
	// names returns an index of what a reference can name. Most worlds have no reference.
	names    func() nameIndex
	policies func() policyIndex
	// issuersByName finds Certificates by the name of their Secret.
	issuersByName func() nameIndex
	catalog       *kinds.Catalog
	namespaces    map[string]map[string]string
	// part, if set, is the part of the whole whose objects are listed.
	part, whole *World
}

// New indexes objects. The catalog lists what the cluster serves, and
// namespaces holds the labels of namespaces that exist; both may be nil.
func New(objects []*unstructured.Unstructured, catalog *kinds.Catalog, namespaces map[string]map[string]string) *World {
	w := &World{
		objects: objects, namespaces: namespaces, catalog: &kinds.Catalog{},
		byID:         make(map[manifest.ID]*unstructured.Unstructured, len(objects)),
		byKind:       map[schema.GroupKind][]*unstructured.Unstructured{},
		definitions:  map[schema.GroupKind]*crd.Definition{},
		pods:         podIndex{},
		workloadByID: map[manifest.ID]*Workload{},
		issuers:      map[manifest.ID]manifest.ID{},
	}
	if catalog != nil {
		w.catalog = catalog.Clone()
	}
	for _, object := range objects {
		w.index(object)
	}
	w.names = sync.OnceValue(func() nameIndex { return indexNames(objects, (*unstructured.Unstructured).GetName) })
	w.issuersByName = sync.OnceValue(func() nameIndex { return indexNames(objects, issuedName) })
	w.policies = sync.OnceValue(w.indexPolicies)
	w.grantRights()
	return w
}

func (w *World) index(object *unstructured.Unstructured) {
	id := manifest.IDOf(object)
	w.byID[id] = object
	w.byKind[id.GroupKind()] = append(w.byKind[id.GroupKind()], object)
	w.endpoints = append(w.endpoints, Endpoints(object)...)
	if workload := ReadWorkload(object); workload != nil {
		w.workloads, w.workloadByID[id] = append(w.workloads, workload), workload
		w.pods.add(workload)
	}
	if secret, ok := Issues(object); ok {
		w.issuers[secret] = id
	}
	if Is(id, kinds.CRD) {
		// The API server has the last word on a CRD that cannot be read.
		if definition, err := crd.Read(object); err == nil {
			w.definitions[definition.GroupKind()], w.crds = definition, append(w.crds, definition)
			for _, version := range definition.Served() {
				w.catalog.Add(definition.Resource(version))
			}
		}
	}
}

// issuedName returns the name of the Secret that an object issues, or "".
func issuedName(object *unstructured.Unstructured) string {
	if secret, ok := Issues(object); ok {
		return secret.Name
	}
	return ""
}

// Within returns the world as a part of a larger one. It lists the same objects, endpoints, CRDs and
// workloads as before, but what serves, injects or defines them may be anywhere in the whole.
func (w *World) Within(whole *World) *World {
	view, part := *whole, *w
	// Their rights may come from anywhere too.
	view.part, view.whole, part.workloads = &part, whole, nil
	for _, workload := range w.workloads {
		part.workloads = append(part.workloads, cmp.Or(whole.workloadByID[workload.ID], workload))
	}
	return &view
}

// Whole returns the larger world that this one is within, or else this one.
func (w *World) Whole() *World { return cmp.Or(w.whole, w) }

func (w *World) listed() *World { return cmp.Or(w.part, w) }

// Objects returns all of the world's objects.
func (w *World) Objects() []*unstructured.Unstructured { return w.listed().objects }

// Object returns the object with this identity, or nil.
func (w *World) Object(id manifest.ID) *unstructured.Unstructured { return w.byID[id] }

// OfKind returns the objects of a resource's kind.
func (w *World) OfKind(r kinds.Resource) []*unstructured.Unstructured {
	return w.listed().byKind[r.GroupKind()]
}

// HasCustomResources reports whether an object of a kind that is not built in passes a test.
func (w *World) HasCustomResources(test func(manifest.ID) bool) bool {
	for id := range w.listed().byID {
		if !kinds.Builtin(id.Group) && test(id) {
			return true
		}
	}
	return false
}

// Definition returns the world's CRD for a kind, or nil.
func (w *World) Definition(gk schema.GroupKind) *crd.Definition { return w.definitions[gk] }

// Definitions returns the world's CRDs.
func (w *World) Definitions() []*crd.Definition { return w.listed().crds }

// Endpoints returns every endpoint that the world's objects register.
func (w *World) Endpoints() []Endpoint { return w.listed().endpoints }

// Workloads returns every object that runs pods.
func (w *World) Workloads() []*Workload { return w.listed().workloads }

// Catalog returns what the cluster serves, with what the world's CRDs add.
func (w *World) Catalog() *kinds.Catalog { return w.catalog }

// Issuer returns the Certificate that issues a Secret.
func (w *World) Issuer(secret manifest.ID) (manifest.ID, bool) {
	id, ok := w.issuers[secret]
	return id, ok
}

// NamespaceLabels returns the labels that a namespace has once the world is applied.
func (w *World) NamespaceLabels(name string) labels.Set {
	set := labels.Merge(w.namespaces[name], labels.Set{"kubernetes.io/metadata.name": name})
	if declared := w.byID[IDOf(kinds.Namespace, "", name)]; declared != nil {
		return labels.Merge(set, declared.GetLabels())
	}
	return set
}

// IDOf returns the identity of an object of a resource.
func IDOf(r kinds.Resource, namespace, name string) manifest.ID {
	return kube.At(r, namespace, name).ID()
}

// Is reports whether id is of the kind of one of the resources.
func Is(id manifest.ID, resources ...kinds.Resource) bool {
	for _, r := range resources {
		if id.Kind == r.Kind && id.Group == r.Group {
			return true
		}
	}
	return false
}

// typed reads as much of content as fits T. What does not fit is for the API
// server to refuse, with a better message than a converter has.
func typed[T any](content map[string]any) T {
	var value T
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &value)
	return value
}
