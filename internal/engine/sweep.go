package engine

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// sweep removes one registration that points at Services which go, or without an object, all that there are.
func (t *task) sweep(ctx context.Context) *event.Cause {
	if t.step.ID.Kind == "" {
		return t.until(ctx, func() *obstacle { return t.hindrance(t.sweepNow(ctx)) })
	}
	t.change = event.Delete
	var sentinel string
	cause := t.until(ctx, func() *obstacle {
		live, err := t.client.Get(ctx, t.registration())
		if live != nil && wiring.Registers(t.step.ID) && len(t.plan.Strays(live)) == len(webhook.Endpoints(live)) {
			sentinel = t.withSentinel(ctx, t.registration())
		}
		if live != nil {
			err = t.unregister(ctx, t.registration(), live)
		}
		return t.hindrance(err)
	})
	if cause != nil {
		return cause
	}
	return t.unloaded(ctx, sentinel)
}

// sweepAll lets the steps that wait for pods share their sweeps.
func (r *run) sweepAll(ctx context.Context) error {
	return r.sweeps.get(struct{}{}, 20*time.Millisecond, func() error { return r.sweepNow(ctx) })
}

func (r *run) sweepNow(ctx context.Context) error {
	for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService} {
		registrations, err := r.client.List(ctx, kube.In(resource, ""), kube.Filter{})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return err
		}
		for _, live := range registrations {
			if err := r.unregister(ctx, kube.At(resource, "", live.GetName()), live); err != nil {
				return err
			}
		}
	}
	return nil
}

// unregister leaves the webhooks of a configuration that point elsewhere.
func (r *run) unregister(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) error {
	strays := r.plan.Strays(live)
	switch {
	case len(strays) == 0:
		return nil
	case len(strays) == len(webhook.Endpoints(live)):
		return r.client.Delete(ctx, ref, live.GetUID(), metav1.DeletePropagationBackground)
	}
	webhook.Remove(live, func(name string) bool {
		return slices.ContainsFunc(strays, func(e wiring.Endpoint) bool { return e.Name == name })
	})
	_, err := r.client.Update(ctx, ref, live.Object)
	return err
}
