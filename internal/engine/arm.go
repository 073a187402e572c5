package engine

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// loadTime is far beyond what an API server takes to load a registration. It
	// stands in for a sentinel that cannot be seen.
	loadTime = 3 * time.Second
	// maxInstrumentings ends a tug of war with a controller that rewrites the whole list of webhooks.
	maxInstrumentings = 20
)

// sentinelIs reports whether the API servers call a sentinel, or do not, as wanted.
func (t *task) sentinelIs(ctx context.Context, sentinel string, wanted bool, since time.Time) bool {
	for range max(probe.Successes, cluster.Agreement(t.servers(ctx))) {
		if called, sure := t.prober.Sentinel(ctx, sentinel); called != wanted || !sure {
			// One that still fails is certainly still loaded.
			return !called && time.Since(since) > loadTime && ctx.Err() == nil
		}
	}
	return true
}

func (t *task) loading() *obstacle {
	o := t.awaiting("the API server has yet to load the change")
	o.poll = probePoll
	return o
}

// unloaded waits until the change that removed a sentinel is in force.
func (t *task) unloaded(ctx context.Context, sentinel string) *event.Cause {
	since, nudged := time.Now(), time.Now()
	return t.until(ctx, func() *obstacle {
		if sentinel == "" || t.sentinelIs(ctx, sentinel, false, since) {
			return nil
		}
		// A busy API server can keep the first of two quick changes in its cache.
		if time.Since(nudged) > loadTime {
			nudged = time.Now()
			t.nudge(ctx, t.registration())
		}
		return t.loading()
	})
}

// arm applies the webhooks as they are declared, and returns once they are in force.
func (t *task) arm(ctx context.Context) *event.Cause {
	w := t.newWrite()
	if cause := t.until(ctx, func() *obstacle { return w.attempt(ctx) }); cause != nil {
		return cause
	}
	if cause := t.tidy(ctx); cause != nil {
		return cause
	}
	return t.unloaded(ctx, webhook.Sentinel(w.live))
}

// tidy removes, in one write, all that is not declared: limits, instruments, exemptions and dropped webhooks.
func (t *task) tidy(ctx context.Context) *event.Cause {
	drop := func(config *unstructured.Unstructured) bool {
		dropped := plan.Dropped(t.step.Item, config)
		return webhook.Remove(config, func(name string) bool { return slices.Contains(dropped, name) })
	}
	if applied := t.applied(t.step.ID).object; applied != nil && !webhook.Unfinished(applied) && len(plan.Dropped(t.step.Item, applied)) == 0 {
		return nil
	}
	return t.editRegistration(ctx, webhook.Unlimit, webhook.Uninstrument, webhook.Lift, drop)
}

func (t *task) editRegistration(ctx context.Context, changes ...func(*unstructured.Unstructured) bool) *event.Cause {
	return t.until(ctx, func() *obstacle {
		_, err := t.client.Edit(ctx, t.registration(), edit(changes...))
		return t.hindrance(err)
	})
}

func (t *task) relax(ctx context.Context) *event.Cause {
	var names []string
	for _, e := range t.plan.Relaxes(t.plan.Snapshot.Live[t.step.ID]) {
		names = append(names, e.Name)
	}
	return t.editRegistration(ctx, func(config *unstructured.Unstructured) bool { return webhook.Relax(config, names) })
}

// withSentinel marks a configuration that is about to go, so that its going can
// be seen. It is best effort, and returns the sentinel's name or "".
func (t *task) withSentinel(ctx context.Context, ref kube.Ref) (sentinel string) {
	_, err := t.client.Edit(ctx, ref, func(config *unstructured.Unstructured) (changed bool, _ error) {
		if slices.ContainsFunc(webhook.Endpoints(config), func(e wiring.Endpoint) bool { return e.FailClosed }) {
			sentinel, changed = webhook.Instrument(config, nil)
		}
		return changed, nil
	})
	if err != nil || sentinel == "" {
		return ""
	}
	for since := time.Now(); !t.sentinelIs(ctx, sentinel, true, since) && cluster.Pause(ctx, firstPause) == nil; {
		continue
	}
	return sentinel
}
