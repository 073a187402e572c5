package observe

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Discovery lets the steps of a run share what they ask about the kinds that are served.
type Discovery struct {
	client   *cluster.Client
	catalogs memo.Map[struct{}, *kinds.Catalog]
	lookups  memo.Map[schema.GroupVersionKind, *kinds.Resource]
}

// NewDiscovery returns one that knows nothing yet.
func NewDiscovery(client *cluster.Client) *Discovery { return &Discovery{client: client} }

// Catalog returns all kinds, as they were served no longer ago than maxAge.
func (d *Discovery) Catalog(ctx context.Context, maxAge time.Duration) (*kinds.Catalog, error) {
	return d.catalogs.Get(struct{}{}, maxAge, func() (*kinds.Catalog, error) { return d.client.Discover(ctx) })
}

// Resource returns that of a kind, or nil if it is not served. It asks for the one
// group: a watch on CRDs would download them all, and miss aggregated APIs.
func (d *Discovery) Resource(ctx context.Context, gvk schema.GroupVersionKind) (*kinds.Resource, error) {
	return d.lookups.Get(gvk, 100*time.Millisecond, func() (*kinds.Resource, error) {
		r, served, err := d.client.Lookup(ctx, gvk)
		if !served {
			return nil, err
		}
		return &r, nil
	})
}

// GroupDown returns the blocker of a step whose API group does not answer, which is never taken for one that is absent.
func (d *Discovery) GroupDown(t *task.Task, err error) *task.Blocker {
	group := t.Step.ID.Group
	return &task.Blocker{
		Patience: task.LeasePatience,
		Cause:    t.Cause("api-down", "the API group "+group+" does not respond: "+err.Error(), "get its pods running again; "+advice.Slipway.Quoted("doctor")+" says what is wrong with them"),
		Diagnose: t.Shared("group "+group, func(ctx context.Context) *diagnose.Finding {
			services, _ := d.client.List(ctx, kube.In(kinds.APIService, ""), kube.Filter{})
			for _, service := range services {
				if endpoints := wiring.Endpoints(service); len(endpoints) > 0 && endpoints[0].API.Group == group {
					return examine.Endpoint(ctx, d.client, endpoints[0], err.Error())
				}
			}
			return nil
		}),
	}
}
