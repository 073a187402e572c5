package task

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/graph"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

func (x *execution) summary() Summary {
	summary := Summary{Results: make([]plan.Result, len(x.tasks)), Converged: true}
	byID := make(map[manifest.ID][]*Task, len(x.index))
	for i := range x.tasks {
		t := &x.tasks[i]
		summary.Results[i], summary.Converged = t.Result, summary.Converged && t.Result.Done
		if t.Step.Action == event.ActionArm && !t.Result.Done && t.Succeeded(t.Step.ID, event.ActionApply) {
			t.Warn(t.Cause("not-armed", "the new webhooks of "+t.Step.ID.String()+" are not active yet, because Slipway could not confirm that they respond",
				"remove the cause of the failure, and "+advice.RunAgain.String()))
		}
		if t.Step.ID.Kind != "" {
			byID[t.Step.ID] = append(byID[t.Step.ID], t)
		} else if t.failed() && t.Step.Action != event.ActionGate {
			t.Warn(t.cause)
		}
	}
	unverified := sets.New(x.Plan.Unverified...)
	summary.Outcomes = make([]event.Outcome, 0, len(byID))
	for _, id := range slices.SortedFunc(maps.Keys(byID), manifest.ID.Compare) {
		summary.Outcomes = append(summary.Outcomes, x.Events.redactor.Outcome(x.outcome(byID[id], unverified.Has(id))))
	}
	return summary
}

// failed is true for a step that was started and did not succeed.
func (t *Task) failed() bool { return t.state() == graph.Failed }

// outcome sums up the steps of one object.
func (x *execution) outcome(tasks []*Task, unverified bool) event.Outcome {
	outcome := event.Outcome{Object: x.Planner.Object(tasks[0].Step.ID), State: event.StateReady}
	if unverified {
		outcome.State = event.StateUnverified
	}
	var first *Task
	for _, t := range tasks {
		switch {
		case t.Result.Done:
			t.addTo(&outcome)
		case !t.failed() && t.Step.Action == event.ActionDelete && t.Item != nil:
			// A hook that is not cleaned up because another failed has done its part.
		case first == nil, t.failed() && !first.failed():
			first = t
		}
	}
	if first != nil {
		x.trace(first, &outcome)
	}
	return outcome
}

// trace follows a step that did not succeed to the one in which the cause lies.
func (x *execution) trace(t *Task, outcome *event.Outcome) {
	outcome.State, outcome.Cause = event.StateFailed, t.cause
	for range x.all {
		_, by := x.graph.State(t.node)
		if by == nil {
			return
		}
		culprit := x.all[by.Node]
		reason := culprit.Step.ID.String() + ", which it relies on"
		if by.Need >= 0 {
			reason = t.Step.Needs[by.Need].Reason
		}
		if culprit.Step.ID != t.Step.ID || t.Step.ID.Kind == "" {
			outcome.Needs = append(outcome.Needs, reason)
		}
		t, outcome.State, outcome.Cause = culprit, event.StateBlocked, culprit.cause
	}
}

func (t *Task) addTo(outcome *event.Outcome) {
	result := t.Result
	outcome.Message = cmp.Or(result.Message, outcome.Message)
	switch {
	case result.Kept != nil:
		outcome.State, outcome.Change, outcome.Cause = event.StateKept, cmp.Or(result.Change, outcome.Change), result.Kept
	case result.Unverified:
		outcome.State = event.StateUnverified
	case result.Change == event.Delete && t.Item != nil && t.Step.Record == nil:
		outcome.Message = "it was a hook, and is deleted"
	case result.Change == event.Delete && t.Item == nil:
		outcome.State, outcome.Change = event.StateDeleted, event.Delete
	case t.Step.Action == event.ActionApply:
		if outcome.Change = result.Change; result.Record != nil {
			outcome.Object.Namespace = result.Record.ID.Namespace
		}
	case t.Item == nil && result.Change != "" && (outcome.Change == "" || t.Step.Action != event.ActionMigrate):
		outcome.Change = result.Change
	}
}
