package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// revive restores, from the last revision that worked, a dead backend that alone
// can convert the objects which this run has to migrate, and then plans again.
// If that backend does not come up, the new one gets its chance.
func (r *run) revive(ctx context.Context) error {
	stranded := r.plan.Stranded()
	if len(stranded) == 0 || len(r.plan.Refusals) > 0 {
		return nil
	}
	for _, revision := range slices.Backward(r.inventory.Revisions) {
		if !revision.Converged {
			continue
		}
		earlier, err := r.revival(ctx, revision.Number, stranded)
		if earlier == nil {
			return err
		}
		r.warn(event.Cause{ID: "revived", Message: fmt.Sprintf("%s does not answer, so its backend is restored from revision %d to migrate the objects", stranded[0], revision.Number)})
		if err := r.runRevival(ctx, earlier); err != nil {
			return err
		}
		return r.replan(ctx)
	}
	return nil
}

// revival returns nil if the revision has nothing to restore.
func (r *run) revival(ctx context.Context, revision int, stranded []wiring.Endpoint) (*run, error) {
	g := *r.groundwork
	objects, err := r.store.Manifests(ctx, g.inventory, revision)
	if err != nil {
		return nil, err
	}
	g.input = &input.Input{Namespace: g.inventory.Namespace, Objects: objects}
	g.Options = plan.Options{Operation: plan.Rollback, Wait: plan.WaitAll, NoHooks: true, NoPrune: true}
	if g.bundle, err = plan.NewBundle(r.bundle.Target, objects, g.catalog); err != nil {
		return nil, err
	}
	// Its steps are not those of the run's plan, so they are told as the run's own waiting.
	g.OnEvent = func(e event.Event) {
		switch e.Type {
		case event.Warning:
			r.warn(*e.Cause)
		case event.Waiting, event.Failed:
			r.emit(event.Event{Type: event.Waiting, Message: fmt.Sprintf("restoring revision %d: %s", revision, e.Message), Cause: e.Cause})
		}
	}
	earlier := r.engine.newRun(&g)
	if earlier.plan, err = r.engine.plan(ctx, &g, false); err != nil || len(earlier.plan.Refusals) > 0 || !earlier.plan.Revival(stranded) {
		return nil, err
	}
	return earlier, nil
}

// runRevival clears the hashes of what it writes, so that the next plan finds it owned and out of date.
func (r *run) runRevival(ctx context.Context, earlier *run) error {
	records := r.records()
	for _, step := range earlier.plan.Steps {
		records.ahead(earlier.plan, step)
	}
	if err := r.saveRecords(ctx, records); err != nil {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, leasePatience)
	defer cancel()
	var result event.Result
	if earlier.execute(bounded, &result); result.Converged {
		// A ready pod is not yet one that the API server calls. The next plan reports a failure.
		for _, e := range r.plan.Stranded() {
			_ = conversionFailure(bounded, r.client, r.plan.Draft, r.plan.Item(e.Owner), doubtTime)
		}
	}
	return lastly(ctx, earlier.liftExemptions)
}
