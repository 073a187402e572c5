package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Kinds lists several kinds in all namespaces.
func Kinds(ctx context.Context, c *cluster.Client, resources ...kinds.Resource) ([]*unstructured.Unstructured, error) {
	lists, err := cluster.Map(resources, func(r kinds.Resource) ([]*unstructured.Unstructured, error) {
		return c.List(ctx, kube.In(r, ""), kube.Filter{})
	})
	return slices.Concat(lists...), err
}

// Mutators returns the mutating webhook configurations and policies, as far as the caller may list them.
func Mutators(ctx context.Context, c *cluster.Client, catalog *kinds.Catalog) []*unstructured.Unstructured {
	var served []kinds.Resource
	for _, kind := range []kinds.Resource{kinds.Mutating, kinds.MutatingPolicy} {
		if r, found := catalog.Preferred(kind.GroupKind()); found {
			served = append(served, r)
		}
	}
	all, _ := Kinds(ctx, c, served...)
	return all
}

// listIf lists a kind in all namespaces a page at a time, and keeps only the objects that pass a test.
func listIf(ctx context.Context, c *cluster.Client, r kinds.Resource, keep func(*unstructured.Unstructured) bool) (kept []*unstructured.Unstructured, err error) {
	err = c.Pages(ctx, kube.In(r, ""), kube.Filter{}, func(page []*unstructured.Unstructured) error {
		kept = append(kept, slices.DeleteFunc(page, func(object *unstructured.Unstructured) bool { return !keep(object) })...)
		return nil
	})
	return kept, err
}

// pages gives up on a list whose next page does not come, as behind a hanging webhook.
func pages(ctx context.Context, client *cluster.Client, ref kube.Ref, visit func([]*unstructured.Unstructured) error) error {
	limited, cancel := cluster.Within(ctx, 3*customReadTimeout)
	defer cancel()
	err := client.Pages(limited, ref, kube.Filter{}, func(page []*unstructured.Unstructured) error {
		defer cluster.StopClocks(limited)()
		return visit(page)
	})
	if err != nil && limited.Err() != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("the API server did not list %s in time", ref.Resource))
	}
	return err
}

// EndpointSlices returns those of a Service.
func EndpointSlices(ctx context.Context, client *cluster.Client, service manifest.ID) ([]discoveryv1.EndpointSlice, error) {
	filter := kube.Filter{Labels: discoveryv1.LabelServiceName + "=" + service.Name}
	return cluster.ListAs[discoveryv1.EndpointSlice](ctx, client, kube.In(kinds.EndpointSlice, service.Namespace), filter)
}

// ClusterID tells one cluster from another, or is "" if the caller may not know.
// For a tenant, who may not see kube-system, one of its own namespaces does that.
func ClusterID(ctx context.Context, client *cluster.Client, own ...string) (string, error) {
	for _, name := range append([]string{metav1.NamespaceSystem}, own...) {
		if namespace, err := client.Get(ctx, kube.At(kinds.Namespace, "", name)); namespace != nil {
			return string(namespace.GetUID()), nil
		} else if !kube.Is(err, kube.Forbidden) {
			return "", err
		}
	}
	return "", nil
}
