package engine

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// sight reads what the goal's API is made of. It returns nil while its bundle does not exist.
func (w *waiter) sight(ctx context.Context) (api *plan.API, err error) {
	api = &plan.API{Goal: w.goal}
	if w.goal.Bundle != "" {
		inv, err := w.store.Load(ctx, w.goal.Bundle)
		if inv == nil {
			return nil, err
		}
		api.Declared = recorded(inv, kinds.CRD, kinds.APIService, kinds.Mutating, kinds.Validating)
		for _, id := range recorded(inv, kinds.CRD, kinds.APIService) {
			_, group, _ := strings.Cut(id.Name, ".")
			api.Groups = append(api.Groups, group)
		}
	}
	if api.Parts, err = w.parts(ctx, api); err != nil {
		return nil, err
	}
	if api.Configurations, err = listKinds(ctx, w.client, kinds.Mutating, kinds.Validating); err != nil {
		return nil, err
	}
	if w.goal.Bundle != "" {
		api.Catalog, err = w.client.Discover(ctx)
		return api, err
	}
	api.Declared = w.promised(ctx, api.Parts)
	api.Catalog, err = w.client.Discover(ctx, api.Groups...)
	return api, err
}

func recorded(inv *inventory.Inventory, resources ...kinds.Resource) (ids []manifest.ID) {
	for _, record := range inv.Records {
		if !record.Hook && wiring.Is(record.ID, resources...) {
			ids = append(ids, record.ID)
		}
	}
	return ids
}

// parts lists names first, since a cluster's CRDs can come to many megabytes.
func (w *waiter) parts(ctx context.Context, api *plan.API) (parts []*unstructured.Unstructured, _ error) {
	for _, resource := range []kinds.Resource{kinds.CRD, kinds.APIService} {
		all, err := w.client.List(ctx, kube.In(resource, ""), kube.Filter{MetadataOnly: true})
		if err != nil {
			return nil, err
		}
		for _, o := range all {
			ref := kube.At(resource, "", o.GetName())
			if !api.InGroups(ref.Name) || api.Bundle != "" && !slices.Contains(api.Declared, ref.ID()) {
				continue
			}
			if o, err = w.client.Get(ctx, ref); err != nil {
				return nil, err
			} else if o != nil {
				parts = append(parts, o)
			}
		}
	}
	return parts, nil
}

// promised returns the registrations that Slipway will write beside the parts of
// an API, as far as the caller may read its inventories.
func (w *waiter) promised(ctx context.Context, parts []*unstructured.Unstructured) (ids []manifest.ID) {
	seen := map[string]bool{"": true}
	for _, part := range parts {
		if name := wiring.Label(part, manifest.BundleLabel); !seen[name] {
			seen[name] = true
			if inv, _ := w.store.Load(ctx, name); inv != nil && inv.Latest() != nil && !inv.Latest().Converged {
				ids = append(ids, recorded(inv, kinds.Mutating, kinds.Validating)...)
			}
		}
	}
	return ids
}

// registrarStarting holds up an API without webhooks while a workload that may
// be about to register some has no pod at work. It does without what it may not read.
func (w *waiter) registrarStarting(ctx context.Context, api *plan.API) *obstacle {
	objects, _ := listKinds(ctx, w.client, kinds.ClusterRole, kinds.ClusterRoleBinding, kinds.Deployment)
	world := wiring.New(objects, nil, nil)
	for _, workload := range api.Registrars(world) {
		live := world.Object(workload.ID)
		if up, _, _ := unstructured.NestedInt64(live.Object, "status", "readyReplicas"); up == 0 && ready.Judge(live, nil).Phase != ready.Ready {
			o := w.lacking("it has no webhook, and " + workload.ID.String() + ", which may serve one, is not ready")
			o.diagnose = func(ctx context.Context) *diagnose.Finding { return examine.Object(ctx, w.client, live) }
			return o
		}
	}
	return nil
}
