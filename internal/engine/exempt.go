package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// deadAfter is how long a webhook has to fail before it counts as dead and not as restarting.
const deadAfter = 500 * time.Millisecond

// exemptions tracks the holes that a run opens in the bundle's dead webhooks.
// The lock's renewal uses it beside the steps, and before there is a plan.
type exemptions struct {
	// known holds the declared objects as true, and those only recorded as false.
	known map[manifest.ID]bool

	guard  sync.Mutex
	opened map[kube.Ref]bool
	// refusedSince and refusedLast span the current series of refused state writes.
	refusedSince, refusedLast time.Time
	mentioned                 map[string]bool
}

func (x *exemptions) know(bundle *plan.Bundle, records []state.Record) {
	x.known, x.opened, x.mentioned = map[manifest.ID]bool{}, map[kube.Ref]bool{}, map[string]bool{}
	for _, record := range records {
		x.known[record.ID] = false
	}
	for _, item := range bundle.Items {
		x.known[item.ID] = true
	}
}

// stateRefused returns for how long state writes have been failing. A hanging webhook spaces them out.
func (x *exemptions) stateRefused() time.Duration {
	x.guard.Lock()
	defer x.guard.Unlock()
	if time.Since(x.refusedLast) > 35*time.Second {
		x.refusedSince = time.Now()
	}
	x.refusedLast = time.Now()
	return time.Since(x.refusedSince)
}

func (x *exemptions) firstMention(key string) bool {
	x.guard.Lock()
	defer x.guard.Unlock()
	first := !x.mentioned[key]
	x.mentioned[key] = true
	return first
}

// exempt lets requests past a dead webhook, and reports whether they are exempt
// now. The step is the one that was refused, or nil for Slipway's own state.
func (r *run) exempt(ctx context.Context, name string, step *plan.Step, wanted ...webhook.Exemption) bool {
	exempted := false
	for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating} {
		configs, _ := r.engine.client.List(ctx, kube.In(resource, ""), kube.Filter{})
		for _, config := range configs {
			for _, e := range wiring.Endpoints(config) {
				if e.Name == name && e.FailClosed && r.mayExempt(e, step) {
					exempted = r.open(ctx, kube.At(resource, "", e.Owner.Name), name, wanted) || exempted
				}
			}
		}
	}
	return exempted
}

// mayExempt allows only the bundle's own webhooks to be passed, and only by
// what cures them, or by anything if they are on their way out.
func (r *run) mayExempt(e wiring.Endpoint, step *plan.Step) bool {
	declared, owned := r.known[e.Owner]
	served, ownService := r.known[e.Service]
	switch {
	case !owned && !ownService:
		return false
	case step == nil, r.Options.Operation == plan.Delete, !declared && !served:
		return true
	}
	return step.Cures && !r.scheduler.succeeded(r.plan.Step(e.Owner, event.ActionProbe)) || owned && !declared
}

func (r *run) open(ctx context.Context, ref kube.Ref, name string, wanted []webhook.Exemption) bool {
	r.toLift(ref)
	_, err := r.engine.client.Edit(ctx, ref, func(config *unstructured.Unstructured) (changed bool, _ error) {
		for _, x := range wanted {
			changed = webhook.Exempt(config, name, x, r.version) || changed
		}
		return changed, nil
	})
	if err == nil {
		r.warn(event.Cause{
			ID: "exempted", Object: &event.Object{Group: ref.Group, Kind: ref.Kind, Name: ref.Name},
			Message: "webhook " + name + " does not answer and refuses what this run needs, so just those objects pass it for a moment",
		})
	}
	return err == nil
}

// adoptExemptions makes this run lift what a killed one left on a webhook that
// was registered at run time. No step would, since the bundle does not declare it.
func (r *run) adoptExemptions(ctx context.Context) {
	if r.plan == nil || len(r.plan.Refusals) > 0 || len(r.plan.World.Creators(kinds.Mutating, ""))+len(r.plan.World.Creators(kinds.Validating, "")) == 0 {
		return
	}
	for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating} {
		configs, _ := r.engine.client.List(ctx, kube.In(resource, ""), kube.Filter{}) // who may not list them has opened none
		for _, config := range configs {
			if webhook.Exempting(config) && slices.ContainsFunc(wiring.Endpoints(config), func(e wiring.Endpoint) bool { return r.known[e.Service] }) {
				r.toLift(kube.At(resource, "", config.GetName()))
			}
		}
	}
}

func (x *exemptions) toLift(ref kube.Ref) {
	x.guard.Lock()
	defer x.guard.Unlock()
	x.opened[ref] = true
}

func (r *run) liftExemptions(ctx context.Context) error {
	r.adoptExemptions(ctx)
	r.guard.Lock()
	refs := slices.Collect(maps.Keys(r.opened))
	r.guard.Unlock()
	var errs []error
	for _, ref := range refs {
		if _, err := r.engine.client.Edit(ctx, ref, edit(webhook.Lift)); err != nil {
			errs = append(errs, fmt.Errorf("cannot lift the exemption on %s; run the same command again: %w", ref.ID(), err))
		}
	}
	return errors.Join(errs...)
}

// edit makes an Edit's change of changes that cannot fail.
func edit(changes ...func(*unstructured.Unstructured) bool) func(*unstructured.Unstructured) (bool, error) {
	return func(object *unstructured.Unstructured) (changed bool, _ error) {
		for _, change := range changes {
			changed = change(object) || changed
		}
		return changed, nil
	}
}
