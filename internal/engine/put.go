package engine

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// put is the one place where a declared object is applied.
func (w *write) put(ctx context.Context) *obstacle {
	var err error
	for _, prepare := range []func(context.Context) error{w.takeOver, w.reselect, w.unwire, w.replaceSpec} {
		if err == nil && w.live != nil {
			err = prepare(ctx)
		}
	}
	if err == nil {
		var applied *unstructured.Unstructured
		if applied, err = w.client.Apply(ctx, w.ref, w.body()); err == nil && w.settled(applied) {
			w.remember(applied)
			return nil
		}
	}
	switch class := kube.Classify(err).Class; {
	case class == kube.None, class == kube.Conflict, class == kube.Immutable && w.deleted != nil && w.live == nil:
		w.stale = true
		return again
	case w.deleted != nil && slices.Contains([]kube.Class{kube.Invalid, kube.UnknownField, kube.Denied, kube.Forbidden}, class):
		return w.successorRefused(w.hindrance(ctx, w.ref, err))
	case class == kube.NotServed, class == kube.NotFound:
		w.stale = true
	}
	return w.hindrance(ctx, w.ref, err)
}

func (w *write) body() *unstructured.Unstructured {
	body := w.plan.Body(w.item, w.live)
	if w.shape != nil {
		return w.shape(body, w.live)
	}
	return body
}

// settled is false where the apply hit an object that is going, or one so old
// that its fields have only now been given to a manager, to be taken over.
func (w *write) settled(applied *unstructured.Unstructured) bool {
	untracked := w.live != nil && !plan.Tracked(w.live)
	return applied.GetDeletionTimestamp() == nil && !untracked
}

// The changes below come before an apply, which cannot make them.

func (w *write) takeOver(ctx context.Context) error {
	if taken, changed := plan.TakenOver(w.live); changed {
		return w.changed(w.client.Update(ctx, w.ref, taken.Object))
	}
	return nil
}

// unwire removes a conversion block whole, since an injector co-owns it.
func (w *write) unwire(ctx context.Context) error {
	if !wiring.Is(w.item.ID, kinds.CRD) || len(wiring.Endpoints(w.live)) == 0 || len(wiring.Endpoints(w.body())) > 0 {
		return nil
	}
	conversion := map[string]any{"strategy": "None", "webhook": nil}
	if w.ref.Version != kinds.CRD.Version {
		conversion = map[string]any{"strategy": "None", "webhookClientConfig": nil, "conversionReviewVersions": nil}
	}
	return w.changed(w.client.Merge(ctx, w.ref, cluster.Patch{"spec": map[string]any{"conversion": conversion}}))
}

// replaceSpec gets a CRD over the differences between v1beta1 and v1.
func (w *write) replaceSpec(ctx context.Context) error {
	if !wiring.Is(w.item.ID, kinds.CRD) {
		return nil
	}
	if replacement := crd.Replacement(w.body(), w.live); replacement != nil {
		return w.changed(w.client.Update(ctx, w.ref, replacement.Object))
	}
	return nil
}

func (w *write) changed(live *unstructured.Unstructured, err error) error {
	if err == nil {
		w.live = live
	}
	return err
}
