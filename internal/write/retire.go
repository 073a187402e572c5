package write

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/task"
)

// Retire ends other tools' claims on the bundle's objects. It covers every declared
// one, since a stuck Helm release also lists those that it never created.
func (w *Writer) Retire(ctx context.Context, t *task.Task) *event.Cause {
	var declared []manifest.ID
	for _, item := range w.planner.Bundle.Items {
		declared = append(declared, item.ID)
	}
	for _, c := range t.Step.Claims {
		guard := w.Guard(t)
		cause := t.Until(ctx, func() *task.Blocker {
			note, err := claim.Retire(ctx, w.client, c, declared)
			if err == nil && note != "" {
				t.Warn(&event.Cause{ID: "claim-retired", Message: note})
			}
			return guard.Failed(ctx, kube.In(kinds.Secret, c.Namespace), err)
		})
		if cause != nil {
			return cause
		}
	}
	return nil
}
