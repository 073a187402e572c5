package remove

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Sweep removes one registration that points at Services which go, or without an object, all that there are.
func (r *Remover) Sweep(ctx context.Context, t *task.Task) *event.Cause {
	if t.Step.ID.Kind == "" {
		return t.Until(ctx, func() *task.Blocker { return t.Failed(r.sweepAll(ctx)) })
	}
	t.Result.Change = event.Delete
	var sentinel string
	cause := t.Until(ctx, func() *task.Blocker {
		live, err := r.Client.Get(ctx, kube.V1(t.Step.ID))
		if live == nil {
			return t.Failed(err)
		}
		if wiring.Registers(t.Step.ID) && len(r.Planner.DanglingEndpoints(live)) == len(webhook.Endpoints(live)) {
			sentinel = r.Prover.AddSentinel(ctx, t)
		}
		return t.Failed(r.unregister(ctx, live))
	})
	if cause != nil {
		return cause
	}
	return r.Prover.Unloaded(ctx, t, sentinel)
}

func (r *Remover) sweepAll(ctx context.Context) error {
	for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService} {
		registrations, err := r.Client.List(ctx, kube.In(resource, ""), kube.Filter{})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return err
		}
		for _, live := range registrations {
			if err := r.unregister(ctx, live); err != nil {
				return err
			}
		}
	}
	return nil
}

// unregister leaves the webhooks of a configuration that point elsewhere.
func (r *Remover) unregister(ctx context.Context, live *unstructured.Unstructured) error {
	switch ref, dangling := kube.V1(manifest.IDOf(live)), r.Planner.DanglingEndpoints(live); len(dangling) {
	case 0:
		return nil
	case len(webhook.Endpoints(live)):
		return r.Client.Delete(ctx, ref, live.GetUID(), metav1.DeletePropagationBackground)
	default:
		webhook.Remove(live, func(name string) bool {
			return slices.ContainsFunc(dangling, func(e wiring.Endpoint) bool { return e.Name == name })
		})
		return r.Writer.Replace(ctx, ref, live)
	}
}
