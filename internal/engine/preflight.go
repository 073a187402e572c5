package engine

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// preflight adds the refusals that take requests to find.
func (e *Engine) preflight(ctx context.Context, p *plan.Plan) error {
	if !p.Pending() {
		return nil
	}
	var denied []event.Cause
	var group errgroup.Group
	group.Go(func() (err error) { denied, err = e.checkAccess(ctx, p); return err })
	group.Go(func() error {
		foresee(ctx, e.client, p)
		return e.checkReconcilers(ctx, p)
	})
	var refused []event.Cause
	group.Go(func() (err error) { refused, err = e.checkSuccessors(ctx, p); return err })
	err := group.Wait()
	p.Refusals = slices.Concat(p.Refusals, denied, refused)
	return err
}

// checkSuccessors leaves to the step an obstacle that the run itself changes.
func (e *Engine) checkSuccessors(ctx context.Context, p *plan.Plan) (causes []event.Cause, _ error) {
	for _, step := range p.Steps {
		if step.Action != event.ActionApply || step.Change != event.Recreate {
			continue
		}
		cause, culprit, err := successorRefusal(ctx, e.client, p.Draft, step.Item, p.Snapshot.Live[step.ID])
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether %s can be recreated: %w", step.ID, err)
		}
		if other := p.Step(culprit, event.ActionApply); cause != nil && (other == nil || !other.Writes()) {
			causes = append(causes, *cause)
		}
	}
	return causes, nil
}

func foresee(ctx context.Context, client *cluster.Client, p *plan.Plan) {
	rewires := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
		return s.Action == event.ActionApply && s.Writes() && (wiring.RunsPods(s.ID) || len(wiring.Endpoints(s.Item.Content())) > 0)
	})
	if !rewires || p.Options.Operation == plan.Delete {
		return
	}
	certain, likely := examine.Foresee(ctx, client, p.World)
	for _, cause := range certain {
		p.Refusals = append(p.Refusals, *p.Locate(&cause))
	}
	for _, cause := range likely {
		p.Warnings = append(p.Warnings, *p.Locate(&cause))
	}
}

// checkReconcilers refuses a takeover that Flux or Argo CD would undo.
func (e *Engine) checkReconcilers(ctx context.Context, p *plan.Plan) error {
	for _, c := range p.SortedClaims() {
		cause, err := claim.Active(ctx, e.client, c)
		if err != nil {
			return fmt.Errorf("cannot tell whether %s still reconciles: %w", c, err)
		}
		if cause != nil {
			p.Refusals = append(p.Refusals, *cause)
		}
	}
	return nil
}
