package engine

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A passage gets one step's writes past a dead webhook.
type passage struct {
	*task
	since time.Time
}

// hindrance is the task's, after exempting the object once the webhook has failed for long enough.
func (p *passage) hindrance(ctx context.Context, ref kube.Ref, err error) *obstacle {
	o, fault := p.task.hindrance(err), kube.Classify(err)
	switch {
	case fault.Class != kube.WebhookDown:
		p.since = time.Time{}
	case p.since.IsZero():
		// One failure may be a pod that is just leaving.
		p.since, o.waiting, o.ordinary = time.Now(), "webhook "+fault.Webhook+" does not answer", true
	case time.Since(p.since) < deadAfter:
		o.waiting, o.ordinary = "webhook "+fault.Webhook+" does not answer", true
	default:
		x := webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name}
		// A label exempts only an object that has it before the write as well as after.
		if live := p.plan.Snapshot.Live[ref.ID()]; live == nil || wiring.Label(live, manifest.BundleLabel) == p.Name {
			x.Mark = manifest.BundleLabel + "=" + p.Name
		}
		if wiring.Is(ref.ID(), kinds.Namespace) && x.Mark == "" {
			x.Namespace = ref.Name
		}
		if p.exempt(ctx, fault.Webhook, p.step, x) {
			o.waiting, o.ordinary, o.poll = "exempt from webhook "+fault.Webhook+", which does not answer", true, 100*time.Millisecond
		}
	}
	return o
}

// freePods exempts a workload's pods, and what they and their controller write, from a dead webhook.
func (t *task) freePods(ctx context.Context, live *unstructured.Unstructured, name string) bool {
	w, ref := wiring.ReadWorkload(live), t.applied(t.step.ID).ref
	pods := plan.PodExemption(w)
	sets, own := pods, webhook.Exemption{Mark: pods.Mark}
	sets.Resource = kinds.ReplicaSet
	own.User, _ = kube.AccountUser(w.Account())
	itself := webhook.Exemption{Resource: ref.Resource, Namespace: w.ID.Namespace, Name: w.ID.Name, Mark: manifest.BundleLabel + "=" + t.Name}
	if !t.exempt(ctx, name, t.step, pods, sets, own, itself) {
		return false
	}
	t.nudgeWorkload(ctx, ref, live)
	return true
}

// freeNamespace helps a terminating namespace past the bundle's dead webhook,
// and past its controller's back-off if the run has removed what held it.
func (r *run) freeNamespace(ctx context.Context, ref kube.Ref, finding *diagnose.Finding) {
	if !wiring.Is(ref.ID(), kinds.Namespace) {
		return
	}
	exempted := finding != nil && finding.Webhook != "" && r.exempt(ctx, finding.Webhook, nil, webhook.Exemption{Namespace: ref.Name})
	if exempted || slices.ContainsFunc(r.plan.Steps, func(s *plan.Step) bool { return s.Action == event.ActionDelete && wiring.Is(s.ID, kinds.APIService) }) {
		r.nudge(ctx, ref)
	}
}

// nudge makes a controller that has backed off look at an object now. If it
// fails, the controller comes back in its own time.
func (r *run) nudge(ctx context.Context, ref kube.Ref) {
	for _, value := range []any{"true", nil} {
		_, _ = r.client.Merge(ctx, ref, cluster.Patch{"metadata": map[string]any{"annotations": map[string]any{"slipway.dev/nudge": value}}})
	}
}

// nudgeWorkload includes a Deployment's ReplicaSets, whose controller backs off by itself.
func (r *run) nudgeWorkload(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) {
	r.nudge(ctx, ref)
	if !wiring.Is(ref.ID(), kinds.Deployment) {
		return
	}
	sets, _ := r.client.List(ctx, kube.In(kinds.ReplicaSet, ref.Namespace), podFilter(wiring.ReadWorkload(live)))
	for _, set := range sets {
		if metav1.IsControlledBy(set, live) {
			r.nudge(ctx, kube.At(kinds.ReplicaSet, ref.Namespace, set.GetName()))
		}
	}
}
