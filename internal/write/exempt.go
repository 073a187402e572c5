package write

import (
	"cmp"
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Guard turns the errors of one step's writes into blockers. It exempts an object from a webhook that has failed for long enough.
type Guard struct {
	writer *Writer
	task   *task.Task
	since  time.Time
}

// Guard returns that of a step.
func (w *Writer) Guard(t *task.Task) *Guard { return &Guard{writer: w, task: t} }

// Failed returns the blocker of a request about an object, or nil for no error.
func (g *Guard) Failed(ctx context.Context, ref kube.Ref, err error) *task.Blocker {
	return g.Fault(ctx, ref, kube.Classify(err))
}

// Fault is Failed for an error that has been classified.
func (g *Guard) Fault(ctx context.Context, ref kube.Ref, fault kube.Fault) *task.Blocker {
	b := g.task.Fault(fault)
	if fault.Class != kube.WebhookDown {
		g.since = time.Time{}
		return b
	}
	planner := g.writer.planner
	// One failure may be a pod that is just leaving.
	if g.since = cmp.Or(g.since, time.Now()); time.Since(g.since) < DeadAfter {
		b.Waiting, b.Expected = "webhook "+fault.Webhook+" does not respond", true
	} else if g.writer.exempt(ctx, g.task, fault.Webhook, exemption(ref, planner.Snapshot.Live[ref.ID()], planner.Bundle.Name)) {
		b.Waiting, b.Expected, b.Poll = "skipping webhook "+fault.Webhook+", which does not respond", true, 100*time.Millisecond
	}
	return b
}

// exemption returns the narrowest that lets the write of an object pass.
func exemption(ref kube.Ref, live *unstructured.Unstructured, bundle string) webhook.Exemption {
	x := webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name}
	// A label exempts only an object that has it before the write as well as after.
	if live == nil || wiring.Label(live, manifest.BundleLabel) == bundle {
		x.Mark = manifest.BundleLabel + "=" + bundle
	} else if wiring.Is(ref.ID(), kinds.Namespace) {
		x.Namespace = ref.Name
	}
	return x
}

func (w *Writer) exempt(ctx context.Context, t *task.Task, name string, wanted ...webhook.Exemption) bool {
	return w.bypass.exempt(ctx, name, func(e wiring.Endpoint) plan.Refused {
		return plan.Refused{Essential: w.planner.Options.Operation == plan.Delete, BackendNeeds: t.Step.BackendNeeds && !t.Succeeded(e.Owner, event.ActionProbe)}
	}, wanted...)
}

// ExemptPods lets a workload's pods, and what they and their controller write, past a dead webhook.
func (w *Writer) ExemptPods(ctx context.Context, t *task.Task, live *unstructured.Unstructured, name string) bool {
	workload, ref := wiring.ReadWorkload(live), w.Applied(t.Step.ID).Ref
	pods := plan.PodExemption(workload)
	sets, own := pods, webhook.Exemption{Mark: pods.Mark}
	sets.Resource = kinds.ReplicaSet
	own.User, _ = kube.AccountUser(workload.Account())
	if !w.exempt(ctx, t, name, pods, sets, own, exemption(ref, nil, w.planner.Bundle.Name)) {
		return false
	}
	w.NudgeWorkload(ctx, ref, live)
	return true
}

// Run returns the run of a plan whose writes are this writer's.
func (w *Writer) Run(p *plan.Plan, events *task.Events) task.Run {
	unregisters := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool { return s.Action == event.ActionDelete && wiring.Is(s.ID, kinds.APIService) })
	return task.Run{Planner: w.planner, Plan: p, Events: events, Examiner: examiner{w, unregisters}, Limit: cluster.InFlight}
}

// An examiner finds what holds a step up. If that is a terminating namespace, it also helps it on.
type examiner struct {
	writer *Writer
	// unregisters is true if the run deletes an APIService, which may have held the namespace.
	unregisters bool
}

func (x examiner) Failure(ctx context.Context, fault kube.Fault) *diagnose.Finding {
	return examine.Failure(ctx, x.writer.client, fault)
}

func (x examiner) Terminating(ctx context.Context, ref kube.Ref) *diagnose.Finding {
	live, _ := x.writer.client.Get(ctx, ref)
	if live == nil {
		return nil
	}
	finding := examine.Object(ctx, x.writer.client, live)
	if !wiring.Is(ref.ID(), kinds.Namespace) {
		return finding
	}
	if finding != nil && finding.Webhook != "" && x.writer.bypass.Exempt(ctx, finding.Webhook, webhook.Exemption{Namespace: ref.Name}) || x.unregisters {
		x.writer.Nudge(ctx, ref)
	}
	return finding
}
