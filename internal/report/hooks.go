package report

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// runHook stands for the creation of a Helm hook together with its deletion once it has finished.
const runHook event.Change = "run hook"

// The intents of hooks. A diff knows which of them have run before, and a plan does not.
const (
	hookToRun      = "hook to run"
	hookToRunAgain = "hook to run again"
)

// hooksAsRuns returns a plan in which each hook is one step that runs it. Creating and deleting a hook is
// how it is run, and neither adds to the bundle nor takes from it. A step that has a cause stays as it is.
func hooksAsRuns(plan *event.Plan) *event.Plan {
	if !slices.ContainsFunc(plan.Steps, func(step event.Step) bool { return step.Hook }) {
		return plan
	}
	own, runs := *plan, map[event.Object]bool{}
	own.Steps = slices.Clone(plan.Steps)
	for i := range own.Steps {
		switch step := &own.Steps[i]; {
		case !step.Hook || step.Cause != nil:
		case step.Change == event.Create, step.Change == event.Recreate:
			step.Change, step.Summary, runs[*step.Object] = runHook, "run hook "+step.Object.String(), true
		case step.Change == event.Delete && runs[*step.Object]:
			step.Action, step.Change = event.ActionGate, ""
		}
	}
	return &own
}
