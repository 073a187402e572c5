package engine

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/await"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/prove"
	"github.com/slipway-k8s/slipway/internal/remove"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// steps returns the run of a plan's steps, each by the package that knows its action, and what has to follow it.
func (r *run) steps(ctx context.Context, planner *plan.Planner, p *plan.Plan, events *task.Events, saved write.Backup) (_ task.Run, after func(task.Summary)) {
	r.redactStoredLater(ctx)
	client := r.warningClient()
	discovery := observe.NewDiscovery(client)
	prober := probe.NewProber(client, planner.World, planner.Bundle.StateNamespace, planner.Snapshot.NamespaceLabels())
	writer := write.New(client, planner, r.bypass)
	writer.Backup = saved
	applier := &write.Applier{Writer: writer, Discovery: discovery, Prober: prober}
	prover := &prove.Prover{Client: client, Planner: planner, Prober: prober, Writer: applier}
	remover := &remove.Remover{
		Client: client, Planner: planner, Plan: p, Writer: writer, Prover: prover, Discovery: discovery,
		Owners: observe.NewOwners(client, planner), RecordOrphans: (&orphanRecorder{stored: r.stored, catalog: r.catalog}).record,
	}
	applier.Delete = remover.ForRecreate
	if r.Coordinator != nil {
		applier.OnApplied, remover.Wanted = r.Coordinator.Applied, r.Coordinator.Wants
	}
	waiter := await.New(ctx, client, planner, writer, prober, discovery)

	actions := map[event.Action]task.Action{
		event.ActionApply: func(ctx context.Context, t *task.Task) *event.Cause {
			waiter.WatchAhead(t)
			return applier.Apply(ctx, t)
		},
		event.ActionWait: func(ctx context.Context, t *task.Task) *event.Cause {
			cause := waiter.Wait(ctx, t)
			if cause != nil {
				remover.FailedHook(ctx, t)
			}
			return cause
		},
		event.ActionWire: applier.Wire, event.ActionCheck: writer.Check, event.ActionMigrate: writer.Migrate, event.ActionRetire: writer.Retire,
		event.ActionProbe: prover.Probe, event.ActionArm: prover.Arm, event.ActionRelax: prover.Relax,
		event.ActionReroute: prover.Reroute, event.ActionTrust: prover.Trust, event.ActionServe: prover.Serve,
		event.ActionDelete: remover.Delete, event.ActionPurge: remover.Purge, event.ActionSweep: remover.Sweep,
		event.ActionYield: remover.DeleteEarly, event.ActionExpand: writer.Expand, event.ActionReplace: remover.Replace, event.ActionUnlock: remover.Unlock,
		event.ActionHandOver: writer.HandOver, event.ActionUnmark: writer.Unmark,
		event.ActionDrain: waiter.Drain, event.ActionRoundTrip: writer.RoundTrip,
		event.ActionGate: func(context.Context, *task.Task) *event.Cause { return nil },
	}
	if p.Operation == plan.Release {
		actions[event.ActionDelete] = remover.HelmRecord
	}
	steps := writer.Run(p, events)
	steps.Perform = func(ctx context.Context, t *task.Task) *event.Cause { return actions[t.Step.Action](ctx, t) }
	return steps, func(summary task.Summary) {
		defer waiter.Stop()
		remover.PutBack(ctx, summary.Results)
		for _, warning := range r.serverWarnings.Causes(planner) {
			events.Warn(warning)
		}
		if warning := remover.Spared(); warning != nil {
			events.Warn(*warning)
		}
	}
}

// execute runs the steps of all the bundles on one graph. Those of a refused bundle that write fail at once, and without a word.
func (rs runs) execute(ctx context.Context, drafts []draft, saved write.Backup) []task.Summary {
	steps, after := make([]task.Run, len(rs)), make([]func(task.Summary), len(rs))
	for i, r := range rs {
		p, events := drafts[i].plan, r.events
		if len(p.Refusals) > 0 {
			p, events = p.Halted(), task.NewEvents(nil, r.redactor)
		}
		steps[i], after[i] = r.steps(ctx, drafts[i].planner, p, events, saved)
	}
	summaries := task.ExecuteAll(ctx, steps...)
	for i, summary := range summaries {
		after[i](summary)
	}
	return summaries
}
