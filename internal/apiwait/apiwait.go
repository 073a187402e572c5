// Package apiwait waits until an API that someone else installs answers.
//
// It writes nothing but dry-runs and, if asked, a few samples that it deletes again.
package apiwait

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/prove"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

// A Wait is one for a goal.
type Wait struct {
	Client *cluster.Client
	Store  *inventory.Store
	Goal   plan.Goal
	// Namespace is where its dry-runs are, if a webhook leaves the choice.
	Namespace string
	// NoBundle says that the goal's bundle does not exist.
	NoBundle string
}

// Run returns once the API answers, or the context has ended.
func (w Wait) Run(ctx context.Context, events *task.Events) task.Summary {
	writer := write.New(w.Client, plan.NoBundle(nil), write.NewBypass(w.Client, nil, events))
	return writer.Run(plan.Await(w.Goal), events).Execute(ctx, func(ctx context.Context, t *task.Task) *event.Cause {
		step := &waiter{Wait: w, task: t, writer: writer}
		if t.Step.Action == event.ActionRehearse {
			return step.rehearse(ctx)
		}
		return t.Until(ctx, func() *task.Blocker { return patiently(step.attempt(ctx)) })
	})
}

// patiently keeps a wait going until its time-out. Someone else is at work on
// the add-on, so any cause may clear, apart from the caller's own lack of rights.
func patiently(b *task.Blocker) *task.Blocker {
	if b == nil || b == task.Again || b.Final || slices.Contains([]string{event.IDForbidden, event.IDUnauthorized}, b.Cause.ID) {
		return b
	}
	b.Patience, b.Poll = task.Forever, 0
	if look := b.Diagnose; look != nil {
		b.Diagnose = func(ctx context.Context) *diagnose.Finding {
			finding := look(ctx)
			if finding != nil {
				finding = new(*finding)
				finding.Patience = task.Forever
			}
			return finding
		}
	}
	return b
}

// unprovenDelay is how long an endpoint that no probe proves has to look healthy.
// The API server learns of a new CA or address a moment after it can be read.
const unprovenDelay = 2 * time.Second

// A waiter is the state of a wait for an API, across its attempts.
type waiter struct {
	Wait
	task   *task.Task
	writer *write.Writer

	// inventory is that of the goal's bundle as it was last read, or nil.
	inventory *inventory.Inventory
	// newest is the last part of the API to appear, and seen is when it was first seen.
	newest types.UID
	seen   time.Time
	// healthySince is since when every attempt has found nothing wrong.
	healthySince time.Time
}

func (w *waiter) attempt(ctx context.Context) *task.Blocker {
	healthySince := w.healthySince
	w.healthySince = time.Time{}
	api, err := w.read(ctx)
	switch {
	case kube.Is(err, kube.Forbidden) && w.Goal.Refused != nil:
		return w.probeOnly(ctx)
	case err != nil:
		return w.task.Failed(err)
	case api == nil:
		return w.lacking(w.NoBundle)
	}
	if lack := api.Lacks(time.Now()); lack != "" {
		return w.lacking(lack)
	}
	// A part that came after that read was not probed, so quiet is judged as of then.
	growing := w.growing(api)
	endpoints := api.Endpoints()
	prover := &prove.Prover{Client: w.Client, Planner: plan.NoBundle(nil), Prober: probe.NewProber(w.Client, api.World(), w.Namespace, nil)}
	unproven, b := prover.Ask(ctx, w.task, api.World(), endpoints)
	if b == nil && growing == nil && !api.Admitted() {
		b = w.registrarStarting(ctx, api)
	}
	if b == nil && w.inventory != nil {
		b = w.unhealthy(ctx, api)
	}
	if b = cmp.Or(b, growing); b != nil {
		return b
	}
	if w.healthySince = cmp.Or(healthySince, time.Now()); len(unproven) > 0 && time.Since(w.healthySince) < unprovenDelay {
		return w.task.Waiting("it looks ready; checking that it stays ready")
	}
	for _, cause := range unproven {
		w.task.Warn(&cause)
	}
	if w.task.Result.Message = through(endpoints); len(unproven) > 0 {
		w.task.Result.Message, w.task.Result.Unverified = "nothing looks wrong, but it could not be tested", true
	}
	return nil
}

// unhealthy holds a bundle up while one of its objects does not pass its health check.
func (w *waiter) unhealthy(ctx context.Context, api *plan.API) *task.Blocker {
	found, err := examine.HealthChecks(ctx, w.Client, api.Catalog, w.inventory)
	if err != nil || len(found) == 0 {
		return w.task.Failed(err)
	}
	return &task.Blocker{Waiting: found[0].Message, Cause: &found[0].Cause, Expected: found[0].Severity == event.Risk}
}

func (w *waiter) lacking(what string) *task.Blocker {
	return &task.Blocker{Waiting: what, Expected: true, Cause: w.task.Cause("api-incomplete", what, "check the name, and that the add-on is being installed; if it only needs more time, "+advice.LongerTimeout())}
}

// growing also goes by how long it has itself seen no new part, since the server's clock may be ahead.
func (w *waiter) growing(api *plan.API) *task.Blocker {
	newest, quiet := api.Newest()
	if newest == nil {
		return nil
	}
	if newest.GetUID() != w.newest {
		w.newest, w.seen = newest.GetUID(), time.Now()
	}
	if time.Since(newest.GetCreationTimestamp().Time) >= quiet || time.Since(w.seen) >= quiet {
		return nil
	}
	return w.task.Waiting("it was created just now; waiting in case more CRDs or webhooks follow")
}

// probeOnly serves a caller who may use the API, but not read its wiring.
func (w *waiter) probeOnly(ctx context.Context) *task.Blocker {
	catalog, err := w.Client.Discover(ctx, w.Goal.Groups...)
	if err != nil {
		return w.task.Failed(err)
	}
	if lack := (&plan.API{Goal: w.Goal, Catalog: catalog}).Unserved(); lack != "" {
		return w.lacking(lack)
	}
	for range probe.Successes {
		_, err := w.Client.DryRun(ctx, kube.Guess(w.Goal.Refused), w.Goal.Refused)
		switch fault := kube.Classify(err); {
		case err == nil:
			return w.lacking("it accepts an invalid object, so its validating webhook is not active yet")
		case fault.Class != kube.Denied || fault.Webhook == "":
			return w.task.Failed(err)
		}
	}
	w.task.Result.Message = "its webhook rejects an invalid test object"
	return nil
}

// through says what stands behind an API, as in "through 1 mutating webhook, 2 validating webhooks".
func through(endpoints []wiring.Endpoint) string {
	var parts []string
	for _, role := range []wiring.Role{wiring.Aggregated, wiring.Mutating, wiring.Validating, wiring.Conversion} {
		switch n := len(slices.DeleteFunc(slices.Clone(endpoints), func(e wiring.Endpoint) bool { return e.Role != role })); {
		case n == 1:
			parts = append(parts, "1 "+string(role))
		case n > 1:
			parts = append(parts, fmt.Sprintf("%d %ss", n, role))
		}
	}
	if len(parts) == 0 {
		return "it has no webhooks"
	}
	return "through " + strings.Join(parts, ", ")
}
