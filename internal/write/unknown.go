package write

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
)

// resolve waits until an item's kind is served, and then places the item by its real scope.
func (a *apply) resolve(ctx context.Context) *task.Blocker {
	resource, err := a.Discovery.Resource(ctx, a.item.GroupVersionKind())
	if err != nil {
		return a.Discovery.GroupDown(a.task, err)
	} else if resource == nil {
		return a.unserved(ctx)
	}
	item := *a.item
	if item.Unknown, item.Resource = false, *resource; !resource.Namespaced {
		item.Object = item.Clone()
		item.SetNamespace("")
	}
	a.item, a.ref, a.stale = &item, item.Ref(), true
	return nil
}

// unserved shows its cause at once, unless an operator of the bundle may yet create the kind.
func (a *apply) unserved(ctx context.Context) *task.Blocker {
	catalog, _ := a.Discovery.Catalog(ctx, 5*time.Second)
	if _, found := plan.Nearest(a.item, a.planner.World.Catalog()); found || catalog == nil {
		catalog = a.planner.World.Catalog()
	}
	var definition *crd.Definition
	if nearest, found := plan.Nearest(a.item, catalog); found {
		definition, _ = a.Prober.Definition(ctx, nearest) // it only adds to the fix
	}
	return &task.Blocker{
		Waiting: "nothing serves " + a.item.ID.Kind + " in " + a.item.GetAPIVersion() + " yet", Poll: 250 * time.Millisecond,
		Cause: a.planner.Unserved(a.item, catalog, definition), Expected: a.task.Step.Cause == nil, Patience: a.planner.KindPatience(a.item),
	}
}
