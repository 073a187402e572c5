package engine

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// resolve waits until an item's kind is served, and then places the item by
// its real scope. It asks discovery for the one group: a watch on CRDs would
// download them all, and miss aggregated APIs.
func (w *write) resolve(ctx context.Context) *obstacle {
	gvk := w.item.GroupVersionKind()
	found := w.lookups.get(gvk, 100*time.Millisecond, func() reply[*kinds.Resource] {
		r, ok, err := w.client.Lookup(ctx, gvk)
		if !ok {
			return reply[*kinds.Resource]{err: err}
		}
		return replyOf(&r, nil)
	})
	switch {
	case found.err != nil:
		return w.silentGroup(found.err)
	case found.value == nil:
		return w.unserved(ctx)
	}
	item := *w.item
	item.Unknown, item.Resource = false, *found.value
	if !item.Resource.Namespaced {
		item.Object = item.Clone()
		item.SetNamespace("")
	}
	w.item, w.ref, w.stale = &item, kube.At(item.Resource, item.ID.Namespace, item.ID.Name), true
	return nil
}

// unserved shows its cause at once, unless an operator of the bundle may yet create the kind.
func (w *write) unserved(ctx context.Context) *obstacle {
	catalog, _ := w.discovered(ctx, 5*time.Second)
	if _, found := plan.Nearest(w.item, w.plan.World.Catalog()); found || catalog == nil {
		catalog = w.plan.World.Catalog()
	}
	var definition *crd.Definition
	if nearest, found := plan.Nearest(w.item, catalog); found {
		definition, _ = w.prober.Definition(ctx, nearest) // it only adds to the fix
	}
	return &obstacle{
		waiting: "nothing serves " + w.item.ID.Kind + " in " + w.item.GetAPIVersion() + " yet", poll: 250 * time.Millisecond,
		cause: w.plan.Unserved(w.item, catalog, definition), ordinary: w.step.Cause == nil, patience: w.plan.KindPatience(w.item),
	}
}

// silentGroup never takes a group that does not answer for one that is absent.
func (t *task) silentGroup(err error) *obstacle {
	group := t.step.ID.Group
	o := &obstacle{patience: leasePatience, cause: t.because("api-down", "the API group "+group+" does not answer: "+err.Error(),
		"restore its backend; `slipway doctor` traces what is wrong with it")}
	o.diagnose = t.shared("group "+group, func(ctx context.Context) *diagnose.Finding {
		services, _ := t.client.List(ctx, kube.In(kinds.APIService, ""), kube.Filter{})
		for _, service := range services {
			if endpoints := wiring.Endpoints(service); len(endpoints) > 0 && endpoints[0].API.Group == group {
				return examine.Endpoint(ctx, t.client, endpoints[0], err.Error())
			}
		}
		return nil
	})
	return o
}
