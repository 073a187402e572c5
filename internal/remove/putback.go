package remove

import (
	"context"
	"errors"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
)

// PutBack restores, once the steps have ended, the objects that made way for a successor which did not come to work.
func (r *Remover) PutBack(ctx context.Context, results []plan.Result) {
	if errors.Is(context.Cause(ctx), task.ErrLockLost) {
		return
	}
	var group sync.WaitGroup
	for _, value := range r.deletedEarly.Range {
		y := value.(*earlyDeletion)
		failed := slices.IndexFunc(y.task.Step.For, func(id manifest.ID) bool {
			wait := y.task.Find(id, event.ActionWait)
			return !results[y.task.Find(id, event.ActionApply).Index].Done || wait != nil && !results[wait.Index].Done
		})
		if failed >= 0 && !y.record.Orphan && y.old.GetDeletionTimestamp() == nil {
			group.Go(func() { y.undo(ctx, y.task.Step.For[failed]) })
		}
	}
	group.Wait()
}

// undo puts the old object back, if it did go, and says how that went.
func (y *earlyDeletion) undo(ctx context.Context, failed manifest.ID) {
	t, stayed := y.task, false
	message := t.Step.ID.String() + " was deleted to make room for " + failed.String() + ", which then did not work"
	err := cluster.Cleanup(ctx, func(ctx context.Context) error {
		live, err := y.Client.Get(ctx, y.ref)
		if stayed = live != nil && live.GetDeletionTimestamp() == nil; stayed || err != nil {
			return err
		}
		for _, id := range t.Step.For {
			if withdrawn, err := y.withdraw(ctx, id); err != nil {
				return err
			} else if withdrawn {
				message += "; " + id.String() + " has been removed again"
			}
		}
		// The successor's hold on a port or a host name outlasts it for a moment.
		return y.Writer.PutBack(ctx, y.ref, y.old, kube.Invalid, kube.Denied)
	})
	if err != nil {
		t.Warn(t.Cause("not-put-back", message+"; the old one could not be put back: "+err.Error(), "correct the new one and apply again, or roll the bundle back"))
	} else if !stayed {
		t.Warn(t.Cause("put-back", message+"; the old one has been put back", "correct the new one, and apply again"))
	}
}

// withdraw deletes a successor that this run has written, unless it has to stay.
func (y *earlyDeletion) withdraw(ctx context.Context, id manifest.ID) (withdrawn bool, _ error) {
	applied := y.Writer.Applied(id)
	if applied == nil {
		return false, nil
	}
	live, err := y.Client.Get(ctx, applied.Ref)
	if live == nil || !y.Planner.Withdraws(&applied.Record, live) {
		return false, err
	}
	policy := metav1.DeletePropagationBackground
	if spares, err := y.protect(ctx, y.task, live); err != nil {
		return false, err
	} else if spares || plan.AdoptsPods(y.old, live) && y.forgetGeneration(ctx, live) == nil {
		policy = metav1.DeletePropagationOrphan
	}
	return true, y.Client.Delete(ctx, applied.Ref, applied.Record.UID, policy)
}
