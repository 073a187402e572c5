// Package preflight checks a plan against the cluster before its first write: the caller's
// rights, invalid objects, tools that would undo a takeover, and what would stop a workload or a successor.
//
// It sends no write, apart from dry-runs and access reviews.
package preflight

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type checker struct {
	client  *cluster.Client
	planner *plan.Planner
	plan    *plan.Plan
	index   plan.Index
}

// Check returns a plan with the warnings and refusals that take requests to find.
func Check(ctx context.Context, client *cluster.Client, planner *plan.Planner, p *plan.Plan) (*plan.Plan, error) {
	if !p.Pending() {
		return p, nil
	}
	c := &checker{client, planner, p, p.Index()}
	var predicted *plan.Plan
	var group errgroup.Group
	group.Go(func() error { predicted = Predict(ctx, client, planner, p); return nil })
	var suspects []plan.Suspect
	group.Go(func() error { suspects = c.suspects(ctx); return nil })
	checks := []func(context.Context) ([]event.Cause, error){c.reconcilers, c.access, c.successors}
	refusals := make([][]event.Cause, len(checks))
	for i, check := range checks {
		group.Go(func() (err error) { refusals[i], err = check(ctx); return err })
	}
	err := group.Wait()
	return planner.WithSuspects(predicted, suspects).With(nil, slices.Concat(refusals...)), err
}

// Predict returns a plan with the faults that its objects would have. With a nil client it goes by them alone.
func Predict(ctx context.Context, client *cluster.Client, planner *plan.Planner, p *plan.Plan) *plan.Plan {
	rewires := slices.ContainsFunc(p.Steps, func(s *plan.Step) bool {
		return s.Action == event.ActionApply && s.Writes() && (wiring.RunsPods(s.ID) || len(wiring.Endpoints(planner.Item(s.ID).Content())) > 0)
	})
	if !rewires || !p.Operation.Applies() {
		return p
	}
	certain, likely := examine.Predict(ctx, client, planner.World)
	var warnings, refusals []event.Cause
	for i, cause := range slices.Concat(certain, likely) {
		if planner.Locate(&cause); i < len(certain) && planner.StopsRun(p, &cause) {
			refusals = append(refusals, cause)
		} else {
			warnings = append(warnings, cause)
		}
	}
	return p.With(warnings, refusals)
}

// reconcilers refuses a takeover that Flux or Argo CD would undo.
func (c *checker) reconcilers(ctx context.Context) (causes []event.Cause, _ error) {
	for _, taken := range c.plan.Takeovers() {
		cause, err := claim.Active(ctx, c.client, taken)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether %s still reconciles: %w", taken, err)
		} else if cause != nil {
			causes = append(causes, *cause)
		}
	}
	return causes, nil
}

// successors refuses a recreate whose new object would not get in. What the run itself changes is left to the step.
func (c *checker) successors(ctx context.Context) (causes []event.Cause, _ error) {
	for _, step := range c.plan.Steps {
		if step.Action != event.ActionApply || step.Change != event.Recreate {
			continue
		}
		item, live := c.planner.Item(step.ID), c.planner.Snapshot.Live[step.ID]
		cause, culprit, err := observe.SuccessorRefusal(ctx, c.client, c.planner, item, live)
		if err != nil {
			return nil, fmt.Errorf("cannot tell whether %s can be recreated: %w", step.ID, err)
		}
		if cause == nil && !slices.ContainsFunc(c.plan.Steps, changesAdmission) {
			if _, fault := observe.TrySuccessor(ctx, c.client, c.planner, item, live); fault.Class == kube.Denied {
				cause = c.planner.Cause("denied", step.ID, redact.Short(item.Content(), fault.Message), "change the object, or the policy that denies it")
			}
		}
		if other := c.index.Step(culprit, event.ActionApply); cause != nil && (other == nil || !other.Writes()) && c.index.Step(culprit, event.ActionYield) == nil {
			causes = append(causes, *cause)
		}
	}
	return causes, nil
}

// changesAdmission finds a write after which the API server may admit what it denies now.
func changesAdmission(step *plan.Step) bool {
	policy := step.ID.Group == kinds.Validating.Group || !kinds.Builtin(step.ID.Group) || wiring.Is(step.ID, kinds.Namespace, kinds.ConfigMap)
	return policy && step.Writes()
}
