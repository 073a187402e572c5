package engine

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A task is a step being run.
type task struct {
	*run
	step *plan.Step

	// The scheduler's lock guards these.
	progress   progress
	unmet      int
	met        []bool
	dependents []link
	parked     bool
	cancel     context.CancelCauseFunc
	stall      stall
	// blocker is the task that it failed through, for this reason.
	blocker *task
	reason  string

	// The task's own goroutine writes these, and they are read when it has ended.
	cause   *event.Cause
	change  event.Change
	message string
	// kept says why a delete step left its object.
	kept *event.Cause
	// retained is true if that object stays in the bundle.
	retained bool
}

// An action performs a step, and returns why it failed or nil.
type action func(*task, context.Context) *event.Cause

func actions() map[event.Action]action {
	return map[event.Action]action{
		event.ActionApply: (*task).apply, event.ActionWait: (*task).wait, event.ActionDrain: (*task).drain,
		event.ActionProbe: (*task).probe, event.ActionArm: (*task).arm, event.ActionRelax: (*task).relax,
		event.ActionCheck: (*task).check, event.ActionMigrate: (*task).migrate,
		event.ActionWire: (*task).wire, event.ActionServe: (*task).serve, event.ActionRetire: (*task).retire,
		event.ActionReroute: (*task).reroute, event.ActionTrust: (*task).trust,
		event.ActionPurge: (*task).purge, event.ActionSweep: (*task).sweep, event.ActionDelete: (*task).delete,
	}
}

// execute returns why the step failed, or nil.
func (t *task) execute(ctx context.Context) *event.Cause {
	if ctx.Err() != nil {
		return t.abandoned(ctx, nil, "it was not started")
	}
	if cause := t.refused[t.step.ID]; cause != nil && t.step.Writes() {
		return cause
	}
	t.report(event.Started, "", nil)
	if t.perform != nil {
		return t.perform(t, ctx)
	}
	if perform := t.actions[t.step.Action]; perform != nil {
		return perform(t, ctx)
	}
	return nil // a gate
}

func (t *task) report(kind event.Type, message string, cause *event.Cause) {
	e := event.Event{Type: kind, Message: message, Cause: cause}
	if t.sink != nil {
		e.Step = new(t.plan.Describe(t.step))
		if kind == event.Done && t.change != "" {
			e.Step.Change = t.change
		}
		if kind == event.Done && t.kept != nil {
			e.Cause = t.kept
		}
	}
	t.emit(e)
}

// because returns a cause that lies in the step's object.
func (t *task) because(id, message, fix string) *event.Cause {
	if t.step.ID.Kind == "" {
		return &event.Cause{ID: id, Message: message, Fix: fix}
	}
	return t.plan.Cause(id, t.step.ID, message, fix)
}
