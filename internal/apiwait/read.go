package apiwait

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// read reads what the goal's API is made of. It returns nil while its bundle does not exist.
func (w *waiter) read(ctx context.Context) (api *plan.API, err error) {
	api = &plan.API{Goal: w.Goal}
	if w.Goal.Bundle != "" {
		inv, err := w.Store.Load(ctx, w.Goal.Bundle)
		if w.inventory = inv; inv == nil {
			return nil, err
		}
		api.Declared = plan.Recorded(inv.Records, kinds.CRD, kinds.APIService, kinds.Mutating, kinds.Validating)
		for _, id := range plan.Recorded(inv.Records, kinds.CRD, kinds.APIService) {
			_, group, _ := strings.Cut(id.Name, ".")
			api.Groups = append(api.Groups, group)
		}
	}
	if api.Parts, err = w.parts(ctx, api); err == nil {
		api.Configurations, err = observe.Kinds(ctx, w.Client, kinds.Mutating, kinds.Validating)
	}
	// A tenant may not list these kinds, and its bundle has none of them.
	if tenant := w.Goal.Bundle != "" && len(api.Declared) == 0 && kube.Is(err, kube.Forbidden); err != nil && !tenant {
		return nil, err
	}
	if w.Goal.Bundle != "" {
		api.Catalog, err = w.Client.Discover(ctx)
		return api, err
	}
	api.Declared = w.promised(ctx, api.Parts)
	api.Catalog, err = w.Client.Discover(ctx, api.Groups...)
	return api, err
}

// parts lists names first, since a cluster's CRDs can come to many megabytes.
func (w *waiter) parts(ctx context.Context, api *plan.API) (parts []*unstructured.Unstructured, _ error) {
	for _, resource := range []kinds.Resource{kinds.CRD, kinds.APIService} {
		all, err := w.Client.List(ctx, kube.In(resource, ""), kube.Filter{MetadataOnly: true})
		if err != nil {
			return nil, err
		}
		for _, part := range all {
			ref := kube.At(resource, "", part.GetName())
			if !api.InGroups(ref.Name) || api.Bundle != "" && !slices.Contains(api.Declared, ref.ID()) {
				continue
			}
			if part, err = w.Client.Get(ctx, ref); err != nil {
				return nil, err
			} else if part != nil {
				parts = append(parts, part)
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
			if inv, _ := w.Store.Load(ctx, name); inv != nil && inv.Latest() != nil && !inv.Latest().Converged {
				ids = append(ids, plan.Recorded(inv.Records, kinds.Mutating, kinds.Validating)...)
			}
		}
	}
	return ids
}

// registrarStarting holds up an API without webhooks while a workload that may
// be about to register some has no pod at work. It does without what it may not read.
func (w *waiter) registrarStarting(ctx context.Context, api *plan.API) *task.Blocker {
	objects, _ := observe.Kinds(ctx, w.Client, kinds.ClusterRole, kinds.ClusterRoleBinding, kinds.Deployment)
	world := wiring.New(objects, nil, nil)
	for _, workload := range api.Registrars(world) {
		live := world.Object(workload.ID)
		if manifest.Field[int64](live.Object, "status", "readyReplicas") == 0 && ready.Judge(live, nil).Phase != ready.Ready {
			b := w.lacking("it has no webhook yet, and " + workload.ID.String() + ", which may create one, is not ready")
			b.Diagnose = func(ctx context.Context) *diagnose.Finding { return examine.Object(ctx, w.Client, live) }
			return b
		}
	}
	return nil
}
