package engine

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/apiwait"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/repair"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// The operations in this file are about a cluster and no one bundle, and take no lock. Their results are never nil.

// Await waits until an API answers. Its dry-runs are in a namespace, where a webhook leaves the choice.
func (e *Engine) Await(ctx context.Context, goal plan.Goal, namespace string, onEvent func(event.Event)) (*event.Result, error) {
	stored := storedIn(e.Store(), goal.Bundle)
	if goal.Bundle != "" && e.fallback != "" {
		stored, _ = e.find(ctx, goal.Bundle) // the wait reports what is wrong
	}
	events := task.NewEvents(onEvent, e.in(stored.store.Namespace()).Redactor(ctx))
	summary := apiwait.Wait{Client: e.client, Store: stored.store, Goal: goal, Namespace: namespace, NoBundle: stored.noBundle().Error()}.Run(ctx, events)
	return &event.Result{Bundle: goal.Bundle, Objects: summary.Outcomes, Converged: summary.Converged, Warnings: events.Warnings()}, task.Err(ctx, summary.Converged)
}

// Migrate migrates CRDs of any origin. That is safe beside any writer, another migration included.
// A loss that it accepts is backed up in the file backupPath, or in a new one if that is "".
func (e *Engine) Migrate(ctx context.Context, names []string, m plan.Migration, backupPath string, onEvent func(event.Event)) (*event.Result, error) {
	for _, name := range names {
		if live, err := e.client.Get(ctx, kube.At(kinds.CRD, "", name)); err != nil {
			return &event.Result{}, fmt.Errorf("cannot read CRD %s: %w", name, err)
		} else if live == nil {
			return &event.Result{}, notFound("the cluster has no CRD " + name + "; a CRD's name has the form PLURAL.GROUP")
		}
	}
	events := task.NewEvents(onEvent, e.Redactor(ctx))
	writer := write.New(e.client, plan.NoBundle(nil), write.NewBypass(e.client, nil, events))
	if m.AcceptDataLoss {
		var err error
		if writer.Backup, err = newBackup(backupPath, "migrate"); err != nil {
			return &event.Result{}, err
		}
	}
	summary := writer.Run(plan.Migrate(names, m), events).Execute(ctx, writer.Migrate)
	saved := finishBackup(writer.Backup, events)
	return &event.Result{Objects: summary.Outcomes, Converged: summary.Converged, Warnings: events.Warnings(), Backup: saved}, task.Err(ctx, summary.Converged)
}

// Repairs returns the cluster as a repair or an undo works on it.
func (e *Engine) Repairs(ctx context.Context) repair.Cluster {
	return repair.Cluster{
		Client: e.client, Store: e.Store(), Scope: e.Scope(""), Redactor: e.Redactor(ctx),
		Reapply: func(ctx context.Context, name string, revision int, options plan.Options) (*event.Result, error) {
			return e.Run(ctx, Request{Name: name, Revision: revision, Options: options})
		},
	}
}
