package migrate

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// fewNamespaces are cheaper to list one by one than the whole cluster.
	fewNamespaces = 3
	// customListTimeout keeps another add-on's hanging webhook from stopping the search.
	customListTimeout = 20 * time.Second
	// attempts bounds the conflicts with a dependent's controller, and the waits for discovery.
	attempts = 10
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
	for attempt := 1; ; attempt++ {
		// The same run may be deleting a dependent's CRD or removing a version of it, and discovery lags behind.
		err := w.updateDependents(ctx, namespaces)
		if !kube.Is(err, kube.NotServed) || attempt == attempts || cluster.Pause(ctx, time.Duration(attempt)*100*time.Millisecond) != nil {
			return err
		}
	}
}

func (w withdrawal) updateDependents(ctx context.Context, namespaces []string) error {
	catalog, err := w.client.Discover(ctx)
	if err != nil {
		return err
	}
	var collections []kube.Ref
	for _, r := range catalog.All() {
		for _, namespace := range namespaces {
			if !r.ReadOnly && r.Kind != kinds.Event.Kind && (r.Namespaced || !w.live.Readable().Namespaced) {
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
	resource, custom := collection.Resource, !kinds.Builtin(collection.Group)
	limited, cancel := ctx, func() {}
	if custom {
		limited, cancel = cluster.Within(ctx, customListTimeout)
	}
	defer cancel()
	var dependents []*unstructured.Unstructured
	err := w.client.Pages(limited, collection, kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
		dependents = append(dependents, slices.DeleteFunc(page, func(object *unstructured.Unstructured) bool { return w.updatedReferences(object) == nil })...)
		return nil
	})
	if err != nil && !kube.Is(err, kube.Forbidden) && (!custom || kube.Is(err, kube.NotServed)) {
		return fmt.Errorf("cannot look for owner references in %s: %w", resource, err)
	}
	if len(dependents) > 0 && custom {
		// In the version in which it is stored, a write converts nothing.
		if live, _ := w.client.Get(ctx, kube.At(kinds.CRD, "", resource.String())); live != nil {
			if definition, err := crd.Read(live); err == nil {
				resource = definition.Readable()
			}
		}
	}
	return cluster.Each(dependents, func(object *unstructured.Unstructured) error {
		return w.updateDependent(ctx, kube.At(resource, object.GetNamespace(), object.GetName()), object)
	})
}

func (w withdrawal) updateDependent(ctx context.Context, ref kube.Ref, object *unstructured.Unstructured) error {
	for attempt := 1; object != nil && w.updatedReferences(object) != nil; attempt++ {
		metadata := map[string]any{"resourceVersion": object.GetResourceVersion(), "ownerReferences": w.updatedReferences(object)}
		_, err := w.client.Merge(ctx, ref, cluster.Patch{"metadata": metadata})
		switch fault := kube.Classify(err); {
		case err == nil, fault.Class == kube.NotFound:
			return nil
		case final(fault), fault.Class == kube.Forbidden:
			return w.refused(ref, fault)
		case fault.Class != kube.Conflict, attempt == attempts:
			return err
		}
		if object, err = w.client.GetMetadata(ctx, ref); err != nil {
			return err
		}
	}
	return nil
}

func (w withdrawal) refused(dependent kube.Ref, fault kube.Fault) error {
	reason, _ := explain(dependent, fault)
	refused := refuse(w.live.Name, "rewrite-refused",
		fmt.Sprintf("still serves its old version, because an owner reference of %s names it and cannot be changed; the garbage collector could delete that object", dependent.ID()),
		fmt.Sprintf("set the apiVersion of that owner reference to %s/%s, then run again", w.live.Group, w.staying))
	refused.Cause.Evidence = []string{reason}
	return refused
}

// updatedReferences returns an object's owner references without a version that goes, or nil if none names one.
func (w withdrawal) updatedReferences(object *unstructured.Unstructured) (updated []metav1.OwnerReference) {
	references := object.GetOwnerReferences()
	for i, reference := range references {
		if owner := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind); owner.GroupKind() == w.live.GroupKind() && slices.Contains(w.going, owner.Version) {
			references[i].APIVersion, updated = owner.Group+"/"+w.staying, references
		}
	}
	return updated
}
