package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// decide returns the plans to run.
func (rs runs) decide(ctx context.Context, queued bool) ([]draft, error) {
	drafts, err := rs.planFresh(ctx, queued)
	if err == nil {
		err = rs.holdToApproved(ctx, drafts)
	}
	if err == nil && stopsAll(plansOf(drafts)) == nil {
		drafts, err = rs.revive(ctx, drafts)
	}
	if err == nil {
		for i, d := range drafts {
			if drafts[i].plan = d.planner.ForRun(d.plan); rs[i].Coordinator != nil {
				drafts[i].plan = rs[i].coordinate(drafts[i])
			}
		}
	}
	return drafts, err
}

// planFresh plans from inventories and sources that were read after the last write of any other run.
// There has mostly been none, so it plans while it asks.
func (rs runs) planFresh(ctx context.Context, queued bool) ([]draft, error) {
	js := rs.jobs()
	if !queued {
		ask := memo.Start(func() ([]bool, error) {
			return cluster.Map(js, func(j *job) (bool, error) { return j.stored.store.Outdated(ctx, j.stored.Inventory) })
		})
		drafts, failure := js.plan(ctx, false)
		if outdated, err := ask(); err != nil || !slices.Contains(outdated, true) {
			return drafts, cmp.Or(err, failure)
		}
	}
	if err := js.load(ctx); err != nil {
		return nil, err
	}
	if err := js.read(ctx, func() (*kinds.Catalog, error) { return js[0].client.Discover(ctx) }); err != nil {
		return nil, err
	}
	rs.setMembers()
	return js.plan(ctx, false)
}

// holdToApproved refuses the plans whose writes are not those that were approved.
func (rs runs) holdToApproved(ctx context.Context, drafts []draft) (err error) {
	var id string
	if approved := rs[0].Options.Plan; approved == nil {
		return nil
	} else if approved.Cluster != "" {
		if id, err = observe.ClusterID(ctx, rs[0].client, rs[0].stored.store.Namespace()); err != nil {
			return err
		}
	}
	unfinished := slices.ContainsFunc(plansOf(drafts), (*plan.Plan).Pending)
	for i, d := range drafts {
		approved, now := rs[i].Options.Plan, d.planner.Save(d.plan, id)
		// An earlier run of the same plan may have finished some bundles, and not others.
		if unfinished && !d.plan.Pending() && approved.Cluster == now.Cluster && now.Revision >= approved.Revision {
			continue
		}
		if cause := d.planner.Departure(approved, now); cause != nil {
			drafts[i].plan = d.plan.With(nil, []event.Cause{*cause})
		}
	}
	return nil
}
