package observe

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// AddedByHand lists the fields that people have added to a bundle's objects, masked.
// It leaves out those that are among the changes of a run, since they do not stay.
func AddedByHand(ctx context.Context, client *cluster.Client, planner *plan.Planner, changes []event.ObjectDiff, redactor *redact.Redactor) ([]event.Additions, error) {
	changed := map[event.Object]event.ObjectDiff{}
	for _, diff := range changes {
		changed[diff.Object] = diff
	}
	var all []event.Additions
	var ids []manifest.ID
	for _, item := range planner.Items() {
		object := planner.Object(item.ID)
		if fields := slices.DeleteFunc(planner.AddedByHand(item), func(f event.AddedField) bool { return removes(changed[object], f.Path) }); len(fields) > 0 {
			all, ids = append(all, event.Additions{Object: object, Fields: fields}), append(ids, item.ID)
		}
	}
	if err := redactMounted(ctx, client, planner, ids, redactor); err != nil {
		return nil, err
	}
	for i := range all {
		all[i] = redactor.Additions(all[i])
	}
	return all, nil
}

// removes reports whether a change takes a field, or a part of it, out of its object.
func removes(diff event.ObjectDiff, path string) bool {
	return diff.Change == event.Recreate || slices.ContainsFunc(diff.Fields, func(f event.FieldDiff) bool {
		return f.After == "" && claim.Within(f.Path, path)
	})
}
