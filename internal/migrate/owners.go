package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

const (
	// fewNamespaces are cheaper to list one by one than the whole cluster.
	fewNamespaces = 3
	// customListTimeout keeps another add-on's hanging webhook from stopping the search.
	customListTimeout = 20 * time.Second
	// patchAttempts bounds the conflicts with a dependent's controller.
	patchAttempts = 10
)

// A withdrawal is the end of some served versions of a CRD.
type withdrawal struct {
	client *cluster.Client
	live   *crd.Definition
	// going are those versions, and staying is one that is served before and after.
	going   []string
	staying string
}

// UpdateOwnerReferences comes before a CRD stops serving some versions, and has the references to its objects name one that stays. The
// garbage collector asks for an owner in the version that the reference names, takes a 404 for its absence, and deletes the dependent.
func UpdateOwnerReferences(ctx context.Context, c *cluster.Client, live *crd.Definition, going []string, staying string) error {
	if len(going) == 0 || staying == "" {
		return nil
	}
	w := withdrawal{c, live, going, staying}
	namespaces := w.namespacesOfOwners(ctx)
	if len(namespaces) == 0 {
		return nil
	}
	catalog, err := w.client.Discover(ctx)
	if err != nil {
		return err
	}
	var collections []kube.Ref
	for _, r := range catalog.All() {
		for _, namespace := range namespaces {
			if !r.ReadOnly && r.Kind != kinds.Event.Kind && (r.Namespaced || !live.Readable().Namespaced) {
				collections = append(collections, kube.In(r, namespace))
			}
		}
	}
	return cluster.Each(collections, func(collection kube.Ref) error { return w.updateDependentsIn(ctx, collection) })
}

// namespacesOfOwners returns those of the CRD's objects, or just "" if they are many or cannot be listed.
func (w withdrawal) namespacesOfOwners(ctx context.Context) []string {
	ctx, cancel := cluster.Within(ctx, customListTimeout)
	defer cancel()
	namespaces := sets.New[string]()
	err := w.client.Pages(ctx, kube.In(w.live.Readable(), ""), kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
		for _, object := range page {
			namespaces.Insert(object.GetNamespace())
		}
		return nil
	})
	if err != nil || namespaces.Len() > fewNamespaces {
		return []string{""}
	}
	return sets.List(namespaces)
}

// updateDependentsIn passes over a kind that the caller may not list, or that is behind a dead webhook or APIService.
func (w withdrawal) updateDependentsIn(ctx context.Context, collection kube.Ref) error {
	var names []manifest.ID
	limited, cancel := ctx, func() {}
	if !kinds.Builtin(collection.Group) {
		limited, cancel = cluster.Within(ctx, customListTimeout)
	}
	defer cancel()
	err := w.client.Pages(limited, collection, kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
		for _, object := range page {
			if w.updatedReferences(object) != nil {
				names = append(names, manifest.IDOf(object))
			}
		}
		return nil
	})
	if err != nil && kinds.Builtin(collection.Group) && !kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("cannot look for owner references in %s: %w", collection.Resource, err)
	}
	resource := collection.Resource
	if len(names) > 0 && !kinds.Builtin(resource.Group) {
		// In the version in which it is stored, a write converts nothing.
		if live, _ := w.client.Get(ctx, kube.At(kinds.CRD, "", resource.String())); live != nil {
			if definition, err := crd.Read(live); err == nil {
				resource = definition.Readable()
			}
		}
	}
	return cluster.Each(names, func(id manifest.ID) error { return w.updateDependent(ctx, kube.At(resource, id.Namespace, id.Name)) })
}

func (w withdrawal) updateDependent(ctx context.Context, ref kube.Ref) error {
	for attempt := 1; ; attempt++ {
		object, err := w.client.GetMetadata(ctx, ref)
		if object == nil {
			return err
		}
		references := w.updatedReferences(object)
		if references == nil {
			return nil
		}
		_, err = w.client.Merge(ctx, ref, cluster.Patch{"metadata": map[string]any{"resourceVersion": object.GetResourceVersion(), "ownerReferences": references}})
		switch fault := kube.Classify(err); {
		case err == nil:
			return nil
		case final(fault) || fault.Class == kube.Forbidden:
			reason, _ := explain(ref, fault)
			refused := refuse(w.live.Name, "rewrite-refused",
				fmt.Sprintf("keeps its old versions: an owner reference of %s names one and cannot be changed, so the garbage collector could delete that object", ref.ID()),
				fmt.Sprintf("set the apiVersion of that owner reference to %s/%s, then run again", w.live.Group, w.staying))
			refused.Cause.Evidence = []string{reason}
			return refused
		case fault.Class != kube.Conflict && !kube.Absent(err) || attempt == patchAttempts:
			return err
		}
	}
}

// updatedReferences returns an object's owner references without a version that goes, or nil if none names one.
func (w withdrawal) updatedReferences(object *unstructured.Unstructured) []map[string]any {
	references, changed := manifest.Maps(object.Object, "metadata", "ownerReferences"), false
	for _, reference := range references {
		if reference["kind"] == w.live.Kind && slices.ContainsFunc(w.going, func(version string) bool { return reference["apiVersion"] == w.live.Group+"/"+version }) {
			reference["apiVersion"], changed = w.live.Group+"/"+w.staying, true
		}
	}
	if !changed {
		return nil
	}
	return references
}
