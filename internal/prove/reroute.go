package prove

import (
	"context"
	"encoding/base64"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// maxTrialRounds bounds the objects with which one reroute is tried.
const maxTrialRounds = 12

// Reroute puts declared webhooks in force ahead of their backend. Each is first
// tried on the old pods, through a canary. What they do not answer stays as it
// is, and changes when the new pods run.
func (p *Prover) Reroute(ctx context.Context, t *task.Task) *event.Cause {
	t.Park()
	var proven []plan.Reroute
	var sentinel string
	for _, r := range p.Planner.Reroutes(t.Item, p.Planner.Live(t.Step.ID)) {
		switch {
		case p.oldPodsAnswer(ctx, t, r, &sentinel):
			proven = append(proven, r)
		case ctx.Err() != nil:
		case len(r.Uncovered) > 0:
			t.Warn(t.Cause("admission-gap", "the old pods do not serve "+r.String()+", so it does not check the objects of "+r.Uncovered[0].Name+
				" between the removal of their old version and the start of the new pods", ""))
		default:
			t.Warn(p.Planner.PathChange(r.Replaces))
		}
	}
	move := func(config *unstructured.Unstructured) bool {
		for _, r := range proven {
			putWebhook(config, t.Item, r, r.Name)
		}
		return len(proven) > 0
	}
	if cause := p.Writer.ChangeRegistration(ctx, t, webhook.RemoveProbeWebhooks, move); cause != nil {
		return cause
	}
	return p.Unloaded(ctx, t, sentinel)
}

// putWebhook gives a configuration a declared webhook's path and rules, under a name.
// All else is as in the webhook that it replaces, the CA above all.
func putWebhook(config *unstructured.Unstructured, item *plan.Item, r plan.Reroute, name string) {
	declared, entry := runtime.DeepCopyJSON(webhook.Entry(item.Content(), r.Name)), webhook.Entry(config, name)
	if entry == nil {
		entry = maps.Clone(declared)
		entry["name"] = name
		webhook.Append(config, entry)
	}
	address, _ := declared["clientConfig"].(map[string]any)
	address["caBundle"] = base64.StdEncoding.EncodeToString(r.Replaces.CA)
	entry["clientConfig"], entry["rules"] = address, declared["rules"]
}

// oldPodsAnswer leaves its probe webhooks in place, and names their sentinel.
func (p *Prover) oldPodsAnswer(ctx context.Context, t *task.Task, r plan.Reroute, sentinel *string) bool {
	// Under another name, a denial by the live webhook is not taken for an answer.
	e := r.Endpoint
	e.Name, e.FailClosed = "next."+e.Name, false
	trial := p.Prober.Try(ctx, e, true)
	for range maxTrialRounds {
		canary, ok := trial.Canary()
		if !ok {
			return false
		}
		err := p.Writer.Change(ctx, kube.V1(t.Step.ID), func(config *unstructured.Unstructured) (changed bool) {
			putWebhook(config, t.Item, r, e.Name)
			*sentinel, changed = webhook.SetProbeWebhooks(config, []webhook.Canary{canary})
			webhook.Remove(config, func(name string) bool { return name == e.Name })
			return changed
		})
		if err != nil || p.loaded(ctx, *sentinel) != nil {
			return false
		}
		if answer := p.repeatedly(ctx, true, func() probe.Answer { return trial.Ask(ctx) }); answer.Proof != probe.Again || answer.Failure != "" {
			// Old pods that answer with an error would fail real requests too.
			return answer == probe.Answer{Proof: probe.Answered}
		}
	}
	return false
}
