package apiwait

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/remove"
	"github.com/slipway-k8s/slipway/internal/task"
)

// rehearse deletes what it made however it ends, also after a cancellation.
func (w *waiter) rehearse(ctx context.Context) (cause *event.Cause) {
	t, r := w.task, w.Goal.Rehearsal
	defer func() {
		if err := cluster.Cleanup(ctx, func(ctx context.Context) error { return remove.Samples(ctx, w.Client, r, cause == nil) }); err != nil {
			left := t.Cause("left-behind", "cannot delete the test objects created for "+t.Step.ID.String()+": "+err.Error(), "delete the objects whose names start with "+t.Step.ID.Name)
			if cause == nil {
				cause = left
			} else {
				t.Warn(left)
			}
		}
	}()
	for _, sample := range r.Samples {
		if cause := t.Until(ctx, func() *task.Blocker { return patiently(w.sampleReady(ctx, sample)) }); cause != nil {
			return cause
		}
	}
	return nil
}

func (w *waiter) sampleReady(ctx context.Context, sample *unstructured.Unstructured) *task.Blocker {
	t, ref := w.task, kube.Guess(sample)
	live, err := w.Client.Get(ctx, ref)
	if live == nil && err == nil {
		// A create that is cut off may still succeed, after the clean-up has looked.
		err = cluster.Cleanup(ctx, func(ctx context.Context) (err error) {
			live, err = w.writer.Create(ctx, ref, sample)
			return err
		})
	}
	if kube.Is(err, kube.NamespaceMissing) {
		return task.Fatal(t.Cause("namespace-missing", "namespace "+ref.Namespace+" does not exist", "choose another with "+advice.Namespace.String()))
	} else if err != nil {
		return t.Failed(err)
	}
	verdict := ready.Judge(live, []string{"Ready"})
	if verdict.Phase == ready.Ready {
		return nil
	}
	what := ref.ID().String() + " is not ready: " + verdict.Message
	b := &task.Blocker{Waiting: what, Expected: true, Cause: t.Cause("not-ready", what, "read the log of the add-on's controller, or "+advice.LongerTimeout())}
	b.Diagnose = func(ctx context.Context) *diagnose.Finding { return examine.NoController(ctx, w.Client, ref) }
	return b
}
