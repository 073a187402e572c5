package prove

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// loadTime is far beyond what an API server takes to load a registration. It
// stands in for a sentinel that cannot be seen.
const loadTime = 3 * time.Second

// sentinelIs reports whether the API servers call a sentinel, or do not, as wanted.
func (p *Prover) sentinelIs(ctx context.Context, sentinel string, wanted bool, since time.Time) bool {
	for range max(probe.Successes, cluster.Agreement(p.servers(ctx))) {
		if called, sure := p.Prober.Sentinel(ctx, sentinel); called != wanted || !sure {
			// One that still fails is certainly still loaded.
			return !called && time.Since(since) > loadTime && ctx.Err() == nil
		}
	}
	return true
}

// loaded waits until the API servers call a sentinel that has just been added.
func (p *Prover) loaded(ctx context.Context, sentinel string) (err error) {
	for since := time.Now(); err == nil && !p.sentinelIs(ctx, sentinel, true, since); {
		err = cluster.Pause(ctx, task.FirstPause)
	}
	return err
}

// Loading returns the blocker of a change that is not in force yet.
func Loading(t *task.Task) *task.Blocker {
	b := t.Waiting("the API server has not loaded the change yet")
	b.Poll = probe.Interval
	return b
}

// AddSentinel marks a step's configuration, which is about to go, so that its going
// can be seen. It is best effort, and returns the sentinel's name or "".
func (p *Prover) AddSentinel(ctx context.Context, t *task.Task) (sentinel string) {
	err := p.Writer.Change(ctx, kube.V1(t.Step.ID), func(config *unstructured.Unstructured) (changed bool) {
		if slices.ContainsFunc(webhook.Endpoints(config), func(e wiring.Endpoint) bool { return e.FailClosed }) {
			sentinel, changed = webhook.SetProbeWebhooks(config, nil)
		}
		return changed
	})
	if err != nil || sentinel == "" {
		return ""
	}
	_ = p.loaded(ctx, sentinel)
	return sentinel
}

// Unloaded waits until the change that removed a sentinel is in force. With "" it returns at once.
func (p *Prover) Unloaded(ctx context.Context, t *task.Task, sentinel string) *event.Cause {
	since, nudged := time.Now(), time.Now()
	return t.Until(ctx, func() *task.Blocker {
		if sentinel == "" || p.sentinelIs(ctx, sentinel, false, since) {
			return nil
		}
		// A busy API server can keep the first of two quick changes in its cache.
		if time.Since(nudged) > loadTime {
			nudged = time.Now()
			p.Writer.Nudge(ctx, kube.V1(t.Step.ID))
		}
		return Loading(t)
	})
}

// Arm applies webhooks as they are declared, and returns once they are in force.
func (p *Prover) Arm(ctx context.Context, t *task.Task) *event.Cause {
	sentinel, cause := p.Writer.Arm(ctx, t)
	if cause != nil {
		return cause
	}
	return p.Unloaded(ctx, t, sentinel)
}

// Relax lets webhooks fail open while their backend changes.
func (p *Prover) Relax(ctx context.Context, t *task.Task) *event.Cause {
	return p.Writer.ChangeRegistration(ctx, t, func(config *unstructured.Unstructured) bool { return webhook.Relax(config, t.Step.Webhooks) })
}
