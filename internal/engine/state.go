package engine

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// retryState gets a write of the lock or the inventory past a dead webhook of
// the bundle, and waits out what may clear.
func (r *run) retryState(ctx context.Context, ref kube.Ref, err error) bool {
	fault := kube.Classify(err)
	patience, waited := momentPatience, r.stateRefused()
	cause := &event.Cause{ID: "state-refused", Message: "cannot write Slipway's state: " + fault.Message}
	switch fault.Class {
	case kube.WebhookDown:
		if waited >= deadAfter && r.exempt(ctx, fault.Webhook, nil, stateExemption(ref, r.Name)) {
			return cluster.Pause(ctx, 100*time.Millisecond) == nil
		}
		patience = leasePatience
		if waited >= 2*deadAfter {
			if finding := r.shared("state", func(ctx context.Context) *diagnose.Finding { return examine.Failure(ctx, r.engine.client, fault) })(ctx); finding != nil {
				cause, patience = &finding.Cause, max(finding.Patience, 5*deadAfter)
			}
		}
	case kube.NamespaceTerminating:
		patience = forever
	case kube.Transient, kube.Throttled:
		patience = leasePatience
	}
	if r.firstMention(cause.ID) {
		r.emit(event.Event{Type: event.Waiting, Message: "waiting to write Slipway's state", Cause: cause})
	}
	return waited < patience && cluster.Pause(ctx, 250*time.Millisecond) == nil
}

func stateExemption(ref kube.Ref, bundle string) webhook.Exemption {
	x := webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Mark: inventory.StateLabel}
	if ref.Name == "" {
		x.Labels = map[string]string{inventory.StateLabel: bundle}
	}
	return x
}
