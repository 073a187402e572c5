package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// chooseRollback notes in the result of a failed run how it is to be undone, if the user asked for that.
func (r *run) chooseRollback(ctx context.Context) {
	if !r.Options.RollbackOnFailure || r.revision != 0 || !r.Options.Operation.Applies() || errors.Is(context.Cause(ctx), context.Canceled) {
		return
	}
	// An agent that removed a bundle would forget the failure, and install it again.
	rollback, why := plan.ChooseRollback(r.stored.State(), !r.stored.found && r.Coordinator == nil)
	if r.result.Rollback = rollback; why != "" {
		r.events.Warn(event.Cause{ID: "no-rollback", Message: "the run is not rolled back, since " + why})
		return
	}
	message := fmt.Sprintf("revision %d failed, so the bundle is rolled back to revision %d", r.result.Revision, rollback.To)
	if rollback.To == 0 {
		message = "the first install failed, so the bundle is deleted again"
	}
	r.events.Warn(event.Cause{ID: "rolling-back", Message: message})
}

// Undo returns the request that makes the rollback which a failed run's result calls for. It may lose no data, whatever that run was allowed.
func (r Request) Undo(failed *event.Result) Request {
	undo := Request{Name: r.Name, Revision: failed.Rollback.To, Options: r.Options, Coordinator: r.Coordinator, Client: r.Client, Takes: r.Takes}
	o := &undo.Options
	o.Operation, o.Undoes, o.AllowShrink = plan.Rollback, failed.Revision, true
	o.Plan, o.RequireNamespace, o.RollbackOnFailure, o.DeleteData, o.AcceptDataLoss = nil, "", false, false, false
	o.HealthCheckExprs = nil // the earlier revision has its own
	if failed.Rollback.To == 0 {
		o.Operation, o.Wait, o.NoWaitFor = plan.Delete, event.WaitAll, nil
	}
	return undo
}

// keepRollback has an agent's run apply the latest revision in place of its input, if that input failed and was rolled back.
func (j *job) keepRollback(ctx context.Context, target plan.Target) error {
	j.revision, j.rolledBack = 0, nil
	recorded := j.stored.State()
	failed, found := plan.RolledBack(recorded)
	if !found || !j.Options.RollbackOnFailure {
		return nil
	}
	tried, err := j.stored.revision(ctx, failed.Number)
	if err != nil || !j.bundle.Repeats(j.input.Charts, tried.Objects, tried.Charts) {
		return err
	}
	latest := recorded.Latest()
	contents, err := j.stored.store.Contents(ctx, j.stored.Inventory, latest.Number)
	if err != nil {
		return err
	}
	j.rolledBack = []event.Cause{{
		ID: event.IDRolledBack, Message: fmt.Sprintf("the sources are those of revision %d, which failed, so the bundle stays rolled back to revision %d", failed.Number, latest.RollbackOf),
		Fix: "correct the sources; to try them again as they are, run " + advice.Slipway.Quoted(fmt.Sprintf("rollback %s %d", j.Name, failed.Number)),
	}}
	target.Namespace, j.revision = latest.Namespace, latest.Number
	j.redactor.Add(j.input.Known())
	j.input = &input.Input{Namespace: latest.Namespace, Objects: contents.Objects, Secrets: slices.Concat(j.input.Secrets, contents.Decrypted), Incomplete: j.input.Incomplete}
	j.bundle, err = plan.NewBundle(target, j.input.Objects, j.catalog)
	return err
}
