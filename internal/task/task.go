package task

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/graph"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// findingAge is how long steps share a diagnosis.
const findingAge = 2 * time.Second

// A Task is a step being run.
type Task struct {
	Step *plan.Step
	// Item is nil where the step's object is not declared.
	Item *plan.Item
	// Result is for the step to fill in, apart from Done and Failed.
	Result plan.Result

	run *execution
	// node is its index in the graph.
	node  int
	cause *event.Cause
}

// Cause returns one that lies in the step's object.
func (t *Task) Cause(id, message, fix string) *event.Cause {
	if t.Step.ID.Kind == "" {
		return &event.Cause{ID: id, Message: message, Fix: fix}
	}
	return t.run.Planner.Cause(id, t.Step.ID, message, fix)
}

// About returns a cause that says something of the step's object, such as "has a controller again".
func (t *Task) About(id, predicate, fix string) *event.Cause {
	return t.run.Planner.Locate(event.About(t.Step.ID.Object(), id, predicate, fix))
}

// Warn adds a warning to the run.
func (t *Task) Warn(cause *event.Cause) { t.run.Events.Warn(*cause) }

// Progress tells what the step is at. The cause may be nil.
func (t *Task) Progress(message string, cause *event.Cause) { t.report(event.Waiting, message, cause) }

func (t *Task) report(kind event.Type, message string, cause *event.Cause) {
	e := event.Event{Type: kind, Message: message, Cause: cause}
	if t.run.Events.sink != nil {
		if e.Step = new(t.run.Planner.Describe(t.Step)); kind == event.Done && t.Result.Change != "" {
			e.Step.Change = t.Result.Change
		}
	}
	t.run.Events.Emit(e)
}

// Find returns the plan's step of some action for an object, or nil.
func (t *Task) Find(id manifest.ID, action event.Action) *plan.Step {
	return t.run.index.Step(id, action)
}

// Has reports whether the step's own object has a step of some action.
func (t *Task) Has(action event.Action) bool { return t.Find(t.Step.ID, action) != nil }

// Running reports whether an object has a step of some action, and that has started and not ended.
func (t *Task) Running(id manifest.ID, action event.Action) bool {
	return t.is(id, action, graph.Running)
}

// Succeeded reports whether an object has a step of some action, and that is done.
func (t *Task) Succeeded(id manifest.ID, action event.Action) bool {
	return t.is(id, action, graph.Succeeded)
}

// HintsMet reports whether all the steps that this one probably relies on are done.
func (t *Task) HintsMet() bool {
	return !slices.ContainsFunc(t.Step.Hints, func(hint plan.StepRef) bool { return t.taskAt(hint).state() != graph.Succeeded })
}

// FindInPlatform is Find in the plans of a platform's other bundles too.
func (t *Task) FindInPlatform(id manifest.ID, action event.Action) *plan.Step {
	if other := t.taskFor(id, action); other != nil {
		return other.Step
	}
	return nil
}

// taskAt returns the task that one of the step's needs or hints refers to.
func (t *Task) taskAt(ref plan.StepRef) *Task {
	return &t.run.executions[cmp.Or(ref.Bundle, t.run.Plan.Bundle)].tasks[ref.Step]
}

func (t *Task) taskFor(id manifest.ID, action event.Action) *Task {
	x := t.run
	for _, other := range t.run.executions {
		if x.index.Step(id, action) == nil {
			x = other
		}
	}
	if step := x.index.Step(id, action); step != nil {
		return &x.tasks[step.Index]
	}
	return nil
}

func (t *Task) is(id manifest.ID, action event.Action, wanted graph.State) bool {
	other := t.taskFor(id, action)
	return other != nil && other.state() == wanted
}

func (t *Task) state() graph.State {
	state, _ := t.run.graph.State(t.node)
	return state
}

// Park frees the step's place among those at work, ahead of something long.
func (t *Task) Park() { t.run.graph.Park(t.node) }

// Advance notes progress, so that the run does not give up on the other steps.
func (t *Task) Advance() { t.run.graph.Advance() }

// A Diagnosis looks for the cause of a wait, and may return nil.
type Diagnosis func(context.Context) *diagnose.Finding

// Shared lets the steps that are held up by one thing diagnose it once.
func (t *Task) Shared(key string, look Diagnosis) Diagnosis {
	return func(ctx context.Context) *diagnose.Finding {
		finding, _ := t.run.findings.Get(key, findingAge, func() (*diagnose.Finding, error) { return look(ctx), nil })
		return finding
	}
}

// WhyTerminating diagnoses an object that does not finish terminating.
func (t *Task) WhyTerminating(ref kube.Ref) Diagnosis {
	return t.Shared("terminating "+ref.ID().String(), func(ctx context.Context) *diagnose.Finding { return t.run.Examiner.Terminating(ctx, ref) })
}
