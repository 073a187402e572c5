package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// addressOf is for an object of a built-in kind that every server has in v1.
func addressOf(id manifest.ID) kube.Ref {
	return kube.At(kinds.Guess(id.GroupKind().WithVersion("v1")), id.Namespace, id.Name)
}

// registration returns where the step's CRD, APIService or configuration of webhooks is.
func (t *task) registration() kube.Ref { return addressOf(t.step.ID) }

// served returns the resource through which an object can be read now.
func served(catalog *kinds.Catalog, id manifest.ID, version string) (kinds.Resource, bool) {
	if r, ok := catalog.Find(id.GroupKind().WithVersion(version)); ok {
		return r, true
	}
	return catalog.Preferred(id.GroupKind())
}

// discovered lets steps share a discovery that is no older than age.
func (r *run) discovered(ctx context.Context, age time.Duration) (*kinds.Catalog, error) {
	found := r.catalogs.get(struct{}{}, age, func() reply[*kinds.Catalog] { return replyOf(r.client.Discover(ctx)) })
	return found.value, found.err
}

// listKinds lists several kinds in all namespaces.
func listKinds(ctx context.Context, c *cluster.Client, resources ...kinds.Resource) ([]*unstructured.Unstructured, error) {
	lists := make([][]*unstructured.Unstructured, len(resources))
	var group errgroup.Group
	for i, resource := range resources {
		group.Go(func() (err error) {
			lists[i], err = c.List(ctx, kube.In(resource, ""), kube.Filter{})
			return err
		})
	}
	err := group.Wait()
	return slices.Concat(lists...), err
}

// pagesOrSilence gives up on a list whose next page does not come, as behind a hanging webhook.
func pagesOrSilence(ctx context.Context, client *cluster.Client, ref kube.Ref, visit func([]*unstructured.Unstructured) error) error {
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

func (r *run) endpointSlices(ctx context.Context, service manifest.ID) ([]discoveryv1.EndpointSlice, error) {
	filter := kube.Filter{Labels: discoveryv1.LabelServiceName + "=" + service.Name}
	return cluster.ListAs[discoveryv1.EndpointSlice](ctx, r.client, kube.In(kinds.EndpointSlice, service.Namespace), filter)
}
