package remove

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
)

// dependents lists objects under the UIDs of their owners.
type dependents map[types.UID][]kube.Ref

// dataOwnedBy returns the descendants of an object that may be data, or are the
// bundle's. They are not complete if the caller may not list some kind, or an
// owner in between cannot be read.
func (r *Remover) dataOwnedBy(ctx context.Context, t *task.Task, live *unstructured.Unstructured) (refs []kube.Ref, complete bool, _ error) {
	complete = true
	for _, resource := range plan.DataKinds(manifest.IDOf(live)) {
		collection := kube.In(resource, live.GetNamespace())
		index, err := r.dataIndex.Get(collection, listAge, func() (dependents, error) {
			objects, err := r.Client.List(ctx, collection, kube.Filter{MetadataOnly: true})
			if kube.Is(err, kube.Forbidden) {
				return dependents{observe.UnreadAncestor: {collection}}, nil // any object may own them
			}
			return r.byAncestor(ctx, objects, func(object *unstructured.Unstructured) kube.Ref {
				return kube.At(resource, object.GetNamespace(), object.GetName())
			}), err
		})
		if err != nil {
			return nil, false, err
		}
		refs = append(refs, index[live.GetUID()]...)
		complete = complete && len(index[observe.UnreadAncestor]) == 0
	}
	own, _ := r.dataIndex.Get(kube.Ref{}, listAge, func() (dependents, error) {
		return r.byAncestor(ctx, r.Planner.Dependents(), func(object *unstructured.Unstructured) kube.Ref {
			ref, _ := r.locate(t, manifest.IDOf(object))
			return ref
		}), nil
	})
	return slices.Concat(refs, own[live.GetUID()]), complete, context.Cause(ctx)
}

func (r *Remover) byAncestor(ctx context.Context, objects []*unstructured.Unstructured, locate func(*unstructured.Unstructured) kube.Ref) dependents {
	index := dependents{}
	for _, d := range r.Owners.WithAncestors(ctx, objects) {
		for _, uid := range d.Ancestors {
			index[uid] = append(index[uid], locate(d.Object))
		}
	}
	return index
}

// indexChildren covers a namespace, or with "" the cluster. It passes over what
// it cannot list: such a child merely stays.
func (r *Remover) indexChildren(ctx context.Context, namespace string) (dependents, error) {
	catalog, err := r.Client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	index := dependents{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, resource := range catalog.All() {
		if !observe.Storable(resource) || !resource.Namespaced && namespace != "" {
			continue
		}
		group.Go(func() {
			objects, _ := r.Client.List(ctx, kube.In(resource, namespace), kube.Filter{MetadataOnly: true})
			mu.Lock()
			defer mu.Unlock()
			for _, object := range objects {
				for _, owner := range object.GetOwnerReferences() {
					index[owner.UID] = append(index[owner.UID], kube.At(resource, object.GetNamespace(), object.GetName()))
				}
			}
		})
	}
	group.Wait()
	return index, context.Cause(ctx)
}
