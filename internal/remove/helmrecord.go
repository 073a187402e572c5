package remove

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// HelmRecord backs up and deletes a record of Helm's that a new one has replaced.
func (r *Remover) HelmRecord(ctx context.Context, t *task.Task) *event.Cause {
	if err := r.Writer.Backup.Save(r.Planner.Snapshot.Live[t.Step.ID]); err != nil {
		return write.BackupFailed(t, err).Cause
	}
	ref, guard := kube.V1(t.Step.ID), r.Writer.Guard(t)
	t.Result.Change = event.Delete
	return t.Until(ctx, func() *task.Blocker {
		return guard.Failed(ctx, ref, r.Client.Delete(ctx, ref, t.Step.UID, metav1.DeletePropagationBackground))
	})
}
