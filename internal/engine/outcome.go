package engine

import (
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// outcomes sums the steps up by object, in the order of their identities.
func (r *run) outcomes() (outcomes []event.Outcome, converged bool) {
	converged = true
	byID := map[manifest.ID][]*task{}
	for _, t := range r.scheduler.tasks {
		converged = converged && t.progress == succeeded
		if t.step.Action == event.ActionArm && t.progress != succeeded && r.applied(t.step.ID) != nil {
			r.warn(*t.because("not-armed", "the new webhooks of "+t.step.ID.String()+" are registered but enforce nothing, since they were not proven",
				"remove the cause of the failure, and run the same command again"))
		}
		if t.step.ID.Kind != "" {
			byID[t.step.ID] = append(byID[t.step.ID], t)
		} else if t.progress == failedItself && t.step.Action != event.ActionGate {
			r.warn(*t.cause)
		}
	}
	outcomes = make([]event.Outcome, 0, len(byID))
	for _, id := range slices.SortedFunc(maps.Keys(byID), manifest.ID.Compare) {
		outcomes = append(outcomes, r.redactor.Outcome(r.outcome(id, byID[id])))
	}
	return outcomes, converged
}

func (r *run) outcome(id manifest.ID, tasks []*task) event.Outcome {
	outcome := event.Outcome{Object: r.plan.Object(id), State: event.StateReady}
	if r.plan.Unverified[id] {
		outcome.State = event.StateUnverified
	}
	if w := r.applied(id); w != nil {
		outcome.Object.Namespace = w.ref.Namespace
	}
	var culprit *task
	for _, t := range tasks {
		switch {
		case t.progress == succeeded:
			t.addTo(&outcome)
		case culprit == nil, t.progress == failedItself && culprit.progress == blocked:
			// A hook that is not cleaned up because another failed has done its part.
			if t.progress == failedItself || t.step.Action != event.ActionDelete || t.step.Item == nil {
				culprit = t
			}
		}
	}
	if culprit == nil {
		return outcome
	}
	outcome.State, outcome.Cause = event.StateFailed, culprit.cause
	for link := culprit; link.blocker != nil && len(outcome.Needs) < len(r.plan.Steps); link = link.blocker {
		if link.blocker.step.ID != link.step.ID || link.step.ID.Kind == "" {
			outcome.Needs = append(outcome.Needs, link.reason)
		}
		outcome.State, outcome.Cause = event.StateBlocked, link.blocker.cause
	}
	return outcome
}

func (t *task) addTo(outcome *event.Outcome) {
	if t.message != "" {
		outcome.Message = t.message
	}
	removes := t.step.Action == event.ActionDelete || t.step.Action == event.ActionSweep
	switch {
	case removes && t.kept != nil:
		outcome.State, outcome.Change, outcome.Cause = event.StateKept, event.Keep, t.kept
	case removes && t.step.Item != nil && t.step.Record == nil:
		outcome.Message = "it was a hook, and is deleted"
	case removes && t.step.Item == nil:
		outcome.State, outcome.Change = event.StateDeleted, event.Delete
	case t.step.Action == event.ActionApply, t.step.Action == event.ActionMigrate && t.step.Item == nil && outcome.Change == "":
		outcome.Change = t.change
	}
}
