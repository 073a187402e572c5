package claim

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// retireClusterctl deals with the objects that were not adopted. clusterctl
// deletes by label, and TakeOver removes those from the others.
func retireClusterctl(ctx context.Context, c Cluster, claim Claim, a adoption) (string, error) {
	set := labels.Set{clusterctlCore.key: claim.Name}
	if claim.Kind != component {
		set = labels.Set{clusterctlOwned.key: "", clusterctlProvider.key: claim.Name}
	}
	selector, err := labels.ValidatedSelectorFromSet(set)
	if err != nil {
		return "", err
	}
	refs, err := findLabelled(ctx, c, a, selector.String())
	if err != nil {
		return "", err
	}
	var left []manifest.ID
	for _, ref := range slices.DeleteFunc(refs, func(ref kube.Ref) bool { return a.objects[ref.ID()] }) {
		released, err := releaseHolder(ctx, c, a, ref)
		if err != nil {
			return "", err
		}
		if !released {
			left = append(left, ref.ID())
		}
	}
	note := fmt.Sprintf("%s no longer holds the adopted objects", claim)
	if len(left) > 0 {
		note += fmt.Sprintf(". It keeps %s; while any of these has the labels %s, clusterctl upgrade installs its own release over the adopted one",
			some(left), shown(selector.String()))
	}
	return note, nil
}

// mayHold reports whether other objects go when one of a kind is deleted.
func mayHold(ref kube.Ref) bool {
	return ref.GroupKind() == kinds.Namespace.GroupKind() || ref.GroupKind() == kinds.CRD.GroupKind()
}

// releaseHolder takes clusterctl's labels off a Namespace or CRD with which adopted objects would go.
func releaseHolder(ctx context.Context, c Cluster, a adoption, ref kube.Ref) (released bool, err error) {
	if !mayHold(ref) {
		return false, nil
	}
	_, err = c.Edit(ctx, ref, func(live *unstructured.Unstructured) (bool, error) {
		released = a.holds(ref.ID(), live.Object) && drop(live, clusterctlMarks(live)...)
		return released, nil
	})
	return released, err
}

// findLabelled looks where clusterctl does: at every kind, cluster-wide and in
// the adopted objects' namespaces.
func findLabelled(ctx context.Context, c Cluster, a adoption, selector string) ([]kube.Ref, error) {
	catalog, err := c.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	var refs []kube.Ref
	var group errgroup.Group
	for _, collection := range searched(catalog, a) {
		group.Go(func() error {
			objects, err := c.List(ctx, collection, kube.Filter{Labels: selector, MetadataOnly: true})
			mu.Lock()
			defer mu.Unlock()
			for _, object := range objects {
				refs = append(refs, kube.At(collection.Resource, object.GetNamespace(), object.GetName()))
			}
			// Only these kinds could take adopted objects along. For any other, a dead
			// webhook or a missing right must not stop the adoption that may fix it.
			if !mayHold(collection) || kube.Is(err, kube.Forbidden) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	return refs, cmp.Or(err, context.Cause(ctx))
}

func searched(catalog *kinds.Catalog, a adoption) []kube.Ref {
	var collections []kube.Ref
	for _, resource := range catalog.All() {
		switch {
		case resource.ReadOnly, resource.Kind == "Endpoints", resource.Kind == kinds.EndpointSlice.Kind: // these two copy a Service's labels
		case resource.Namespaced:
			for namespace := range a.namespaces {
				collections = append(collections, kube.In(resource, namespace))
			}
		default:
			collections = append(collections, kube.In(resource, ""))
		}
	}
	return collections
}
