package engine

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// dependents lists objects under the UIDs of their owners.
type dependents map[types.UID][]kube.Ref

// valuablesOf returns the descendants of an object that may be data, or are the
// bundle's. They are not complete if the caller may not list some kind, or an
// owner in between cannot be read.
func (t *task) valuablesOf(ctx context.Context, live *unstructured.Unstructured) (refs []kube.Ref, complete bool, _ error) {
	complete = true
	for _, resource := range plan.Valuables(manifest.IDOf(live)) {
		collection := kube.In(resource, live.GetNamespace())
		index := t.valuables.get(resource.Plural+"/"+collection.Namespace, findingAge, func() reply[dependents] {
			objects, err := t.client.List(ctx, collection, kube.Filter{MetadataOnly: true})
			return replyOf(t.byAncestor(ctx, objects, func(object *unstructured.Unstructured) kube.Ref {
				return kube.At(resource, object.GetNamespace(), object.GetName())
			}), err)
		})
		if kube.Is(index.err, kube.Forbidden) {
			complete = false
		} else if index.err != nil {
			return nil, false, index.err
		}
		refs = append(refs, index.value[live.GetUID()]...)
		complete = complete && len(index.value[unreadAncestor]) == 0
	}
	own := t.valuables.get("", forever, func() reply[dependents] {
		return replyOf(t.byAncestor(ctx, t.plan.Dependents(), func(object *unstructured.Unstructured) kube.Ref {
			ref, _ := t.locate(manifest.IDOf(object))
			return ref
		}), nil)
	})
	return slices.Concat(refs, own.value[live.GetUID()]), complete, context.Cause(ctx)
}

func (r *run) byAncestor(ctx context.Context, objects []*unstructured.Unstructured, locate func(*unstructured.Unstructured) kube.Ref) dependents {
	index := dependents{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for _, object := range objects {
		group.Go(func() error {
			ancestors := r.family().ancestors(ctx, object.GetNamespace(), object.GetOwnerReferences(), 0)
			mu.Lock()
			defer mu.Unlock()
			for _, uid := range ancestors {
				index[uid] = append(index[uid], locate(object))
			}
			return nil
		})
	}
	_ = group.Wait()
	return index
}

// indexChildren covers a namespace, or with "" the cluster. It passes over what
// it cannot list: such a child merely stays.
func (r *run) indexChildren(ctx context.Context, namespace string) (dependents, error) {
	catalog, err := r.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	index := dependents{}
	var mu sync.Mutex
	var group sync.WaitGroup
	for _, resource := range catalog.All() {
		if !storable(resource) || !resource.Namespaced && namespace != "" {
			continue
		}
		group.Go(func() {
			objects, _ := r.client.List(ctx, kube.In(resource, namespace), kube.Filter{MetadataOnly: true})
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
