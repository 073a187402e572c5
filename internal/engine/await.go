package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Await waits until an API answers. Its dry-runs are in a namespace, where a
// webhook leaves the choice. Its result is never nil.
func (e *Engine) Await(ctx context.Context, goal plan.Goal, namespace string, onEvent func(event.Event)) (*event.Result, error) {
	result := &event.Result{Bundle: goal.Bundle}
	r := e.runOutside(plan.Await(goal), e.Redactor(ctx), onEvent)
	r.perform = func(t *task, ctx context.Context) *event.Cause {
		if t.step.Action == event.ActionRehearse {
			return t.rehearse(ctx, goal.Rehearsal)
		}
		w := &waiter{task: t, goal: goal, home: namespace}
		return t.until(ctx, func() *obstacle { return patiently(w.attempt(ctx)) })
	}
	r.execute(ctx, result)
	result.Warnings = r.warnings
	return result, failed(ctx, result)
}

// runOutside returns a run of a plan that is about no bundle.
func (e *Engine) runOutside(p *plan.Plan, redactor *redact.Redactor, onEvent func(event.Event)) *run {
	r := e.newRun(&groundwork{Request: Request{OnEvent: onEvent}, bundle: p.Bundle, inventory: inventory.New(""), redactor: redactor})
	r.plan = p
	return r
}

// patiently keeps a wait going until its time-out. Someone else is at work on
// the add-on, so any cause may clear, apart from the caller's own lack of rights.
func patiently(o *obstacle) *obstacle {
	if o == nil || o == again || o.final || slices.Contains([]string{"forbidden", "unauthorized"}, o.cause.ID) {
		return o
	}
	o.patience, o.poll = forever, 0
	if look := o.diagnose; look != nil {
		o.diagnose = func(ctx context.Context) *diagnose.Finding {
			finding := look(ctx)
			if finding != nil {
				finding = new(*finding)
				finding.Patience = forever
			}
			return finding
		}
	}
	return o
}

// unprovenDelay is how long an endpoint that no probe proves has to look sound.
// The API server learns of a new CA or address a moment after it can be read.
const unprovenDelay = 2 * time.Second

// A waiter is the state of a wait for an API, across its attempts.
type waiter struct {
	*task
	goal plan.Goal
	home string

	// newest is the last part of the API to appear, and seen is when it was first seen.
	newest types.UID
	seen   time.Time
	// sound is since when every attempt has found nothing wrong.
	sound time.Time
}

func (w *waiter) attempt(ctx context.Context) *obstacle {
	sound := w.sound
	w.sound = time.Time{}
	api, err := w.sight(ctx)
	switch {
	case kube.Is(err, kube.Forbidden) && w.goal.Refused != nil:
		return w.blindly(ctx)
	case err != nil:
		return w.hindrance(err)
	case api == nil:
		return w.lacking(w.engine.noBundle(w.goal.Bundle).Error())
	}
	if lack := api.Lacks(time.Now()); lack != "" {
		return w.lacking(lack)
	}
	// A part that came after the sighting was not probed, so quiet is judged as of then.
	unsettled := w.unsettled(api)
	endpoints := api.Endpoints()
	unproven, o := w.prove(ctx, probe.NewProber(w.client, api.World(), w.home, nil), api.World(), endpoints)
	if o == nil && unsettled == nil && !api.Admitted() {
		o = w.registrarStarting(ctx, api)
	}
	if o = cmp.Or(o, unsettled); o != nil {
		return o
	}
	if w.sound = cmp.Or(sound, time.Now()); len(unproven) > 0 && time.Since(w.sound) < unprovenDelay {
		return w.awaiting("it looks ready, and has to stay so for a moment")
	}
	for _, cause := range unproven {
		w.warn(cause)
		w.plan.Unverified[w.step.ID] = true
	}
	if w.message = through(endpoints); len(unproven) > 0 {
		w.message = "not proven, though nothing is seen to be wrong"
	}
	return nil
}

func (w *waiter) lacking(what string) *obstacle {
	return &obstacle{waiting: what, ordinary: true, cause: w.because("api-incomplete", what, "check the name and that the add-on is being installed, or pass a longer --timeout")}
}

// unsettled also goes by how long it has itself seen no new part, since the server's clock may be ahead.
func (w *waiter) unsettled(api *plan.API) *obstacle {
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
	return w.awaiting("it is new, and more of it may follow")
}

// blindly serves a caller who may use the API, but not read its wiring.
func (w *waiter) blindly(ctx context.Context) *obstacle {
	catalog, err := w.client.Discover(ctx, w.goal.Groups...)
	if err != nil {
		return w.hindrance(err)
	}
	if lack := (&plan.API{Goal: w.goal, Catalog: catalog}).Unserved(); lack != "" {
		return w.lacking(lack)
	}
	for range probe.Successes {
		_, err := w.client.DryRun(ctx, sampleRef(w.goal.Refused), w.goal.Refused)
		switch fault := kube.Classify(err); {
		case err == nil:
			return w.lacking("it accepts an invalid object, so its validating webhook is not in force")
		case fault.Class != kube.Denied || fault.Webhook == "":
			return w.hindrance(err)
		}
	}
	w.message = "its webhook denies an invalid object"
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
