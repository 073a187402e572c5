package observe

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// StuckHooks returns an outcome for each of the pending hooks that holds the bundle up.
func StuckHooks(ctx context.Context, client *cluster.Client, planner *plan.Planner, pending []state.Record) (outcomes []event.Outcome) {
	for _, record := range pending {
		live := planner.Snapshot.Live[record.ID]
		condition := diagnose.HookState(record, live)
		if condition == "" || planner.Snapshot.Unreadable[record.ID] != "" {
			continue
		}
		outcome := event.Outcome{Object: planner.Object(record.ID), State: event.StateWaiting, Message: "this hook blocks the bundle: it " + condition}
		if record.Failed {
			outcome.State = event.StateFailed
		}
		outcome.Cause = causeOf(planner, examine.Object(ctx, client, live))
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
