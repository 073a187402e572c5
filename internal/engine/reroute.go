package engine

import (
	"context"
	"encoding/base64"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// maxTrialRounds bounds the objects with which one reroute is tried.
const maxTrialRounds = 12

// reroute puts declared webhooks in force ahead of their backend. Each is first
// tried on the old pods, through a canary. What they do not answer stays as it
// is, and changes when the new pods run.
func (t *task) reroute(ctx context.Context) *event.Cause {
	t.scheduler.park(t)
	var proven []plan.Reroute
	var sentinel string
	for _, r := range t.plan.Reroutes(t.step.Item, t.plan.Live(t.step.ID)) {
		if t.oldPodsAnswer(ctx, r, &sentinel) {
			proven = append(proven, r)
		} else if len(r.Uncovered) > 0 && ctx.Err() == nil {
			t.warn(*t.because("admission-gap", "the old pods do not answer "+r.String()+", so the objects of "+r.Uncovered[0].Name+
				" are not admitted by it from the removal of their old version until the new pods run", ""))
		}
	}
	move := func(config *unstructured.Unstructured) bool {
		for _, r := range proven {
			t.putWebhook(config, r, r.Name)
		}
		return len(proven) > 0
	}
	if cause := t.editRegistration(ctx, webhook.Uninstrument, move); cause != nil {
		return cause
	}
	return t.unloaded(ctx, sentinel)
}

// putWebhook gives a configuration a declared webhook's path and rules, under a name.
// All else is as in the webhook that it replaces, the CA above all.
func (t *task) putWebhook(config *unstructured.Unstructured, r plan.Reroute, name string) {
	declared, entry := runtime.DeepCopyJSON(webhook.Entry(t.step.Item.Content(), r.Name)), webhook.Entry(config, name)
	if entry == nil {
		entry = maps.Clone(declared)
		entry["name"] = name
		webhook.Append(config, entry)
	}
	address, _ := declared["clientConfig"].(map[string]any)
	address["caBundle"] = base64.StdEncoding.EncodeToString(r.Replaces.CA)
	entry["clientConfig"], entry["rules"] = address, declared["rules"]
}

// oldPodsAnswer leaves its instruments in place, and names their sentinel.
func (t *task) oldPodsAnswer(ctx context.Context, r plan.Reroute, sentinel *string) bool {
	// Under another name, a denial by the live webhook is not taken for an answer.
	e := r.Endpoint
	e.Name, e.FailClosed = "next."+e.Name, false
	trial := t.prober.Try(ctx, e, true)
	for range maxTrialRounds {
		canary, ok := trial.Canary()
		if !ok {
			return false
		}
		_, err := t.client.Edit(ctx, t.registration(), edit(func(config *unstructured.Unstructured) (changed bool) {
			t.putWebhook(config, r, e.Name)
			*sentinel, changed = webhook.Instrument(config, []webhook.Canary{canary})
			webhook.Remove(config, func(name string) bool { return name == e.Name })
			return changed
		}))
		for since := time.Now(); err == nil && !t.sentinelIs(ctx, *sentinel, true, since); {
			err = cluster.Pause(ctx, firstPause)
		}
		if err != nil {
			return false
		}
		if answer := consecutively(t.successes(ctx, true), func() probe.Answer { return trial.Ask(ctx) }); answer.Proof != probe.Again || answer.Failure != "" {
			return answer.Proof == probe.Answered
		}
	}
	return false
}
