package engine

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
)

// afterglow is how long a controller may still act on a sample that was deleted in mid-work.
const afterglow = time.Second

func sampleRef(sample *unstructured.Unstructured) kube.Ref {
	return kube.At(kinds.Guess(sample.GroupVersionKind()), sample.GetNamespace(), sample.GetName())
}

// rehearse deletes what it made however it ends, also after a cancellation.
func (t *task) rehearse(ctx context.Context, r *plan.Rehearsal) (cause *event.Cause) {
	defer func() {
		if err := lastly(ctx, func(ctx context.Context) error { return t.strike(ctx, r, cause == nil) }); err != nil {
			left := t.because("left-behind", "cannot delete what was made for "+t.step.ID.String()+": "+err.Error(), "delete the objects whose names start with "+t.step.ID.Name)
			if cause == nil {
				cause = left
			} else {
				t.warn(*left)
			}
		}
	}()
	for _, sample := range r.Samples {
		if cause := t.until(ctx, func() *obstacle { return patiently(t.stageSample(ctx, sample)) }); cause != nil {
			return cause
		}
	}
	return nil
}

func (t *task) stageSample(ctx context.Context, sample *unstructured.Unstructured) *obstacle {
	ref := sampleRef(sample)
	live, err := t.client.Get(ctx, ref)
	if live == nil && err == nil {
		// A create that is cut off may still succeed, after the clean-up has looked.
		err = lastly(ctx, func(ctx context.Context) (err error) {
			live, err = t.client.Create(ctx, ref, sample.Object)
			return err
		})
	}
	if kube.Is(err, kube.NamespaceMissing) {
		return fatal(t.because("namespace-missing", "namespace "+ref.Namespace+" does not exist", "choose another with --namespace"))
	} else if err != nil {
		return t.hindrance(err)
	}
	verdict := ready.Judge(live, []string{"Ready"})
	if verdict.Phase == ready.Ready {
		return nil
	}
	o := t.lackingReadiness(ref, verdict)
	o.diagnose = func(ctx context.Context) *diagnose.Finding { return examine.Unattended(ctx, t.client, ref) }
	return o
}

func (t *task) lackingReadiness(ref kube.Ref, verdict ready.Verdict) *obstacle {
	what := ref.ID().String() + " is not ready: " + verdict.Message
	return &obstacle{waiting: what, ordinary: true, cause: t.because("not-ready", what, "read the log of the add-on's controller, or pass a longer --timeout")}
}

// strike deletes the samples and then their products. It does not leave those to
// the garbage collector, which takes up to half a minute to notice a new CRD.
func (t *task) strike(ctx context.Context, r *plan.Rehearsal, finished bool) error {
	var errs []error
	for _, sample := range slices.Backward(r.Samples) {
		live, err := t.client.Get(ctx, sampleRef(sample))
		if live != nil {
			err = t.client.Delete(ctx, sampleRef(sample), live.GetUID(), metav1.DeletePropagationBackground)
		}
		errs = append(errs, err)
	}
	pause := afterglow
	if finished {
		pause /= 4
	}
	for found := true; found && cluster.Pause(ctx, pause) == nil; {
		found = false
		for _, resource := range r.Products {
			objects, err := t.client.List(ctx, kube.In(resource, t.step.ID.Namespace), kube.Filter{MetadataOnly: true})
			errs = append(errs, err)
			for _, o := range objects {
				if strings.HasPrefix(o.GetName(), t.step.ID.Name) && o.GetDeletionTimestamp() == nil {
					err := t.client.Delete(ctx, kube.At(resource, o.GetNamespace(), o.GetName()), o.GetUID(), metav1.DeletePropagationBackground)
					found, errs = found || err == nil, append(errs, err)
				}
			}
		}
	}
	return errors.Join(append(errs, ctx.Err())...)
}
