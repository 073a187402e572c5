package observe

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/merge"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Replacement asks the server, with dry-runs, what has to take the place of a live object before a body is applied
// to it, so that it ends as on a first install. It returns nil where the apply does that by itself.
func Replacement(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, live, body *unstructured.Unstructured) (*merge.Replacement, error) {
	m := planner.Merge(item, live, body)
	if m == nil {
		return nil, nil
	}
	return m.Resolve(merge.DryRuns{
		Replace: func(object *unstructured.Unstructured) (*unstructured.Unstructured, error) {
			stored, err := client.DryReplace(ctx, item.Ref(), live, object)
			if refusesContent(kube.Classify(err)) {
				return nil, nil
			}
			return stored, err
		},
		Create: func() (*unstructured.Unstructured, error) { return FirstInstall(ctx, client, planner, item, live) },
	})
}

// refusesContent reports whether a dry-run has failed for what the object holds or lacks.
// A webhook may answer with a 500, a panic or a bad patch where it misses a field that it set at the creation.
func refusesContent(fault kube.Fault) bool {
	switch fault.Class {
	case kube.Invalid, kube.Immutable, kube.Denied, kube.NoDryRun, kube.BadPatch:
		return true
	}
	return fault.Class == kube.WebhookDown && !fault.Unreached()
}

// FirstInstall returns an item as the server would create it, or nil if the server does not show that beside the live object.
func FirstInstall(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, live *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	trial := planner.Trial(item, live)
	created, err := client.DryRun(ctx, kube.At(item.Resource, item.ID.Namespace, trial.GetName()), trial)
	if kube.Is(err, kube.Transient, kube.Throttled) {
		return nil, err
	}
	return created, context.Cause(ctx)
}

// askAboutDefaults asks what the server would create for the objects whose immutable fields it completes.
func (q *lookups) askAboutDefaults(ctx context.Context) {
	for _, item := range q.planner.Items() {
		if q.planner.HasImmutableDefaults(item) {
			q.group.Go(func() error {
				created, _ := FirstInstall(ctx, q.client, q.planner, item, q.planner.Live(item.ID)) // the plan can do without
				return q.answer(func(s *plan.Snapshot) { s.Created[item.ID] = created })
			})
		}
	}
}

// dryRun returns what a run would make of a live object.
func dryRun(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, live, body *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	replacement, err := Replacement(ctx, client, planner, item, live, body)
	if err != nil {
		return nil, err
	}
	// Beside a replacement, the apply is only for the server's warnings.
	applied, err := client.DryRun(ctx, item.Ref(), body)
	if replacement != nil {
		return replacement.Stored, nil
	}
	return applied, err
}
