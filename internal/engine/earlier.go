package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// readEarlier adds to the snapshot the manifests that some objects were last given, from the stored revisions.
func (s *storedBundle) readEarlier(ctx context.Context, planner *plan.Planner, wanted map[manifest.ID]*state.Record) error {
	found := map[manifest.ID]*unstructured.Unstructured{}
	planner.Snapshot.Earlier = found
	for _, revision := range slices.Backward(s.Revisions) {
		if len(found) == len(wanted) {
			break
		}
		contents, err := s.store.Contents(ctx, s.Inventory, revision.Number)
		if err != nil {
			return context.Cause(ctx) // a damaged revision must not stop the run that replaces it
		}
		objects := slices.DeleteFunc(slices.Clone(contents.Objects), func(o *manifest.Object) bool { return wanted[o.ID()] == nil })
		bundle, err := plan.NewBundle(planner.Bundle.Target, objects, planner.Snapshot.Catalog)
		if err != nil {
			continue
		}
		for _, item := range bundle.Items {
			if record := wanted[item.ID]; record != nil && found[item.ID] == nil && (record.Hash == item.Hash || record.Hash == "" && item.Hook != nil) {
				found[item.ID] = item.Content()
			}
		}
	}
	return nil
}
