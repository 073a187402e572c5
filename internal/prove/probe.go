package prove

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// maxEdits ends a tug of war with a controller that rewrites the whole list of webhooks.
const maxEdits = 20

// Probe waits until each endpoint of a registration answers the API server.
func (p *Prover) Probe(ctx context.Context, t *task.Task) *event.Cause {
	if wiring.Registers(t.Step.ID) {
		return p.probeWebhooks(ctx, t)
	}
	var hidden time.Time
	return p.untilProven(ctx, t, func(live *unstructured.Unstructured) *task.Blocker {
		for _, e := range wiring.Endpoints(live) {
			if b := p.needsCA(t, e); b != nil {
				return b
			}
			answer := p.repeatedly(ctx, t.Step.AddsProbeWebhooks, func() probe.Answer { return p.Prober.Endpoint(ctx, e, live) })
			// An admission webhook in the way may itself be waiting for this CRD.
			if answer.Proof == probe.Again && kube.ClassifyText(answer.Failure).Class == kube.WebhookDown {
				if hidden = cmp.Or(hidden, time.Now()); time.Since(hidden) > 3*time.Second {
					answer.Proof = probe.Unproven
				}
			}
			if answer.Proof == probe.Unproven && t.Step.AddsProbeWebhooks && plan.ConvertsOnRead(live) {
				t.Warn(t.Cause("unproven", e.String()+" could not be tested: "+answer.Failure, ""))
			}
			if answer.Proof == probe.Down || answer.Proof == probe.Again {
				return p.noAnswer(t, e, answer.Failure)
			}
		}
		return nil
	})
}

// untilProven reads the registration anew for each attempt. An unchanged one is first taken from the snapshot.
func (p *Prover) untilProven(ctx context.Context, t *task.Task, attempt func(live *unstructured.Unstructured) *task.Blocker) *event.Cause {
	known := p.Planner.Snapshot.Live[t.Step.ID]
	return t.Until(ctx, func() *task.Blocker {
		live := known
		if known = nil; live != nil && !t.Step.AddsProbeWebhooks {
			return attempt(live)
		}
		live, err := p.Client.Get(ctx, kube.V1(t.Step.ID))
		if err != nil {
			return t.Failed(err)
		} else if live == nil {
			return task.Fatal(t.Cause("deleted-meanwhile", t.Step.ID.String()+" was deleted before it was seen to work", "find out what deletes it, and "+advice.RunAgain.String()))
		}
		return attempt(live)
	})
}

// A webhookProbe is the state of one configuration's probe, across its attempts.
type webhookProbe struct {
	*Prover
	task          *task.Task
	trials        map[string]*probe.Trial
	addsWebhooks  bool
	edits         int
	sentinel      string
	began, placed time.Time
	loaded        bool
}

func (p *Prover) probeWebhooks(ctx context.Context, t *task.Task) *event.Cause {
	w := &webhookProbe{Prover: p, task: t, began: time.Now(), trials: map[string]*probe.Trial{}, addsWebhooks: t.Step.AddsProbeWebhooks}
	cause := p.untilProven(ctx, t, func(live *unstructured.Unstructured) *task.Blocker { return w.attempt(ctx, live) })
	if w.edits == 0 || cause == nil && t.Has(event.ActionArm) {
		return cause
	}
	// A probe webhook that stays takes only probes, and the next run removes it.
	_ = cluster.Cleanup(ctx, func(ctx context.Context) error {
		return p.Writer.Change(ctx, kube.V1(t.Step.ID), webhook.RemoveProbeWebhooks, func(config *unstructured.Unstructured) bool { return cause == nil && webhook.Lift(config) })
	})
	return cause
}

func (w *webhookProbe) attempt(ctx context.Context, live *unstructured.Unstructured) *task.Blocker {
	endpoints := slices.DeleteFunc(webhook.Endpoints(live), func(e wiring.Endpoint) bool { return webhook.Entry(w.task.Item.Content(), e.Name) == nil })
	endpoints, b := w.withServices(ctx, endpoints)
	if b != nil {
		return b
	}
	for _, e := range endpoints {
		if b := w.needsCA(w.task, e); b != nil {
			for _, backend := range w.Planner.World.Backends(e) {
				w.task.StartSuppliers(backend.ID, w.began)
			}
			return b
		}
	}
	for _, e := range endpoints {
		if w.trials[e.Name] == nil {
			w.trials[e.Name] = w.Prober.Try(ctx, e, w.addsWebhooks)
		}
	}
	if w.addsWebhooks && (len(endpoints) > 0 || w.task.Has(event.ActionArm)) {
		if b := w.addProbeWebhooks(ctx, live, endpoints); b != nil {
			return b
		}
	}
	return w.conclude(ctx, endpoints, w.askAll(ctx, w.task.Step.AddsProbeWebhooks, endpoints, func(e wiring.Endpoint) probe.Answer { return w.trials[e.Name].Ask(ctx) }))
}

func (w *webhookProbe) conclude(ctx context.Context, endpoints []wiring.Endpoint, answers []probe.Answer) *task.Blocker {
	t := w.task
	for i, answer := range answers {
		if answer.Proof == probe.Down || answer.Proof == probe.Again && answer.Failure != "" {
			return w.noAnswer(t, endpoints[i], answer.Failure)
		}
	}
	if slices.ContainsFunc(answers, func(answer probe.Answer) bool { return answer.Proof == probe.Again }) {
		return task.Again
	}
	for i, answer := range answers {
		switch {
		case answer.Proof != probe.Unproven:
		case !w.LooksHealthy(ctx, endpoints[i]):
			return w.noAnswer(t, endpoints[i], "")
		case t.Step.AddsProbeWebhooks:
			t.Warn(t.Cause("unproven", endpoints[i].String()+" has a ready pod and a CA, but could not be tested: "+answer.Failure, ""))
		}
	}
	return nil
}

// addProbeWebhooks returns a blocker until the API server has loaded the canaries that the trials need.
func (w *webhookProbe) addProbeWebhooks(ctx context.Context, live *unstructured.Unstructured, endpoints []wiring.Endpoint) *task.Blocker {
	var canaries []webhook.Canary
	for _, e := range endpoints {
		if canary, ok := w.trials[e.Name].Canary(); ok {
			canaries = append(canaries, canary)
		}
	}
	sentinel, changed := webhook.SetProbeWebhooks(live, canaries)
	if w.edits = max(w.edits, 1); changed {
		if w.edits > maxEdits {
			w.addsWebhooks, w.trials = false, map[string]*probe.Trial{}
			return task.Again
		}
		if err := w.Writer.Replace(ctx, kube.V1(w.task.Step.ID), live); err != nil {
			return w.task.Failed(err)
		}
		w.edits++
	}
	if changed || sentinel != w.sentinel {
		w.sentinel, w.placed, w.loaded = sentinel, time.Now(), false
	}
	if w.loaded = w.loaded || w.sentinelIs(ctx, sentinel, true, w.placed); !w.loaded {
		return Loading(w.task)
	}
	return nil
}
