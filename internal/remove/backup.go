package remove

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// backUp saves an object and, for a CRD or Namespace, the data in it.
func (r *Remover) backUp(ctx context.Context, live *unstructured.Unstructured) error {
	if err := r.Writer.Backup.Save(plan.Standalone(live)); err != nil || !plan.Container(manifest.IDOf(live)) {
		return err
	}
	impact := r.Owners.Impact(ctx, live, func(_ kinds.Resource, data, _ []*unstructured.Unstructured) error {
		return r.Writer.Backup.Save(slices.DeleteFunc(data, plan.Regenerated)...)
	})
	if impact.Failure != "" {
		return errors.New(impact.Failure)
	}
	return nil
}

// backUpFirst saves all the data that the run deletes before any of it goes.
// Owner references and finalizers let one deletion reach into another's objects.
func (r *Remover) backUpFirst(ctx context.Context, t *task.Task) *task.Blocker {
	if r.Writer.Backup.File == nil || t.Item != nil || t.Step.Record != nil && t.Step.Record.Orphan {
		return nil
	}
	_, err := r.backedUp.Get(struct{}{}, memo.Forever, func() (done struct{}, _ error) {
		for _, record := range r.Planner.Stale() {
			live := r.Planner.Snapshot.Live[record.ID]
			if fate, _ := r.Planner.Fate(record, live, r.Planner.Snapshot.Impacts[record.ID]); fate == plan.BackedUp {
				if err := r.backUp(ctx, live); err != nil {
					return done, err
				}
			}
		}
		return done, nil
	})
	if err != nil {
		return write.BackupFailed(t, err)
	}
	return nil
}
