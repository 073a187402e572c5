package engine

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// Diff lists the fields that a run would change. It takes no lock, and sends only dry-runs.
func (e *Engine) Diff(ctx context.Context, request Request) (*event.Diff, error) {
	g, err := e.prepare(ctx, request)
	if err != nil {
		return nil, err
	}
	p, err := e.plan(ctx, g, false)
	if err != nil {
		return nil, err
	}
	steps := slices.DeleteFunc(slices.Clone(p.Steps), func(s *plan.Step) bool {
		return s.Change == "" || !s.Writes() || s.Action == event.ActionDelete && (s.Item != nil || p.Snapshot.Live[s.ID] == nil)
	})
	slices.SortStableFunc(steps, func(a, b *plan.Step) int { return a.ID.Compare(b.ID) })
	if err := e.redactMounted(ctx, g, p, steps); err != nil {
		return nil, err
	}
	diff := &event.Diff{Bundle: g.Name, Objects: make([]event.ObjectDiff, len(steps)), Warnings: g.redactor.Causes(p.Warnings), Refusals: g.redactor.Causes(p.Refusals)}
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for i, step := range steps {
		group.Go(func() error {
			diff.Objects[i] = g.redactor.ObjectDiff(e.compare(ctx, p, step))
			return context.Cause(ctx)
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return diff, refused(p)
}

func (e *Engine) compare(ctx context.Context, p *plan.Plan, step *plan.Step) event.ObjectDiff {
	diff := event.ObjectDiff{Object: p.Object(step.ID), Change: step.Change, Cause: step.Cause}
	if step.Action != event.ActionApply {
		return diff
	}
	live := p.Live(step.ID)
	taken, _ := plan.TakenOver(live)
	body := p.Body(step.Item, taken)
	if live == nil {
		diff.Fields = plan.Compare(nil, body)
		return diff
	}
	if step.Change != event.Recreate && live.GetAPIVersion() == body.GetAPIVersion() {
		body = body.DeepCopy()
		body.SetResourceVersion("")
		after, err := e.client.DryRun(ctx, kube.At(step.Item.Resource, step.ID.Namespace, step.ID.Name), body)
		if err == nil {
			diff.Fields = plan.Compare(live, plan.Finished(step.Item, taken, after))
			return diff
		}
		diff.Cause = p.Cause("estimated", step.ID, "these fields are an estimate, since a dry-run is refused as things stand: "+redact.Short(step.Item.Content(), err.Error()), "")
	}
	diff.Fields = plan.Compare(plan.Estimate(taken, body))
	return diff
}
