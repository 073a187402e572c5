// Package task runs the steps of a plan on a graph. It gives each step a Task, through
// which it retries, waits and reports, and sums the steps up by object.
//
// It makes no request itself: what a step does is up to the caller.
package task

import (
	"context"
	"errors"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/graph"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A Run is one execution of a plan.
type Run struct {
	Planner *plan.Planner
	Plan    *plan.Plan
	Events  *Events
	// Examiner finds the causes behind failed requests.
	Examiner Examiner
	// Limit is how many steps may work at once.
	Limit int
	// Perform is what a step does. Execute sets it.
	Perform Action
}

// An Examiner looks into what holds a step up. Each method may return nil.
type Examiner interface {
	// Failure explains the error of a webhook that the API server could not call.
	Failure(ctx context.Context, fault kube.Fault) *diagnose.Finding
	// Terminating explains an object that does not finish terminating.
	Terminating(ctx context.Context, ref kube.Ref) *diagnose.Finding
}

// An Action performs a step, and returns why it failed or nil.
type Action func(context.Context, *Task) *event.Cause

// A Summary is how a run ended.
type Summary struct {
	// Results holds that of each step, by its index.
	Results []plan.Result
	// Outcomes holds that of each object, masked, in the order of their identities.
	Outcomes  []event.Outcome
	Converged bool
}

// ErrNotConverged is the error of a run that did not do all of its plan.
var ErrNotConverged = errors.New("the run did not succeed")

// Err returns the error with which a run ends, or nil if it converged.
func Err(ctx context.Context, converged bool) error {
	switch {
	case converged:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", ErrNotConverged, context.Cause(ctx))
	}
	return ErrNotConverged
}

// A schedule is what the tasks of one or more runs share.
type schedule struct {
	graph *graph.Graph
	// all holds the tasks by their nodes in the graph.
	all []*Task
	// executions holds the runs by their bundles.
	executions map[string]*execution
	// waivable holds the needs that a stalled workload waives.
	waivable map[manifest.ID][]need
	findings memo.Map[string, *diagnose.Finding]
}

// An execution is what the tasks of one run share.
type execution struct {
	Run
	*schedule
	index plan.Index
	tasks []Task
}

// A need is a node and the place of one of its needs.
type need struct{ step, place int }

// Execute returns when every step has succeeded, failed or been blocked.
func (r Run) Execute(ctx context.Context, perform Action) Summary {
	r.Perform = perform
	return ExecuteAll(ctx, r)[0]
}

// ExecuteAll is Execute for the plans of a platform, whose steps may need each other's.
func ExecuteAll(ctx context.Context, runs ...Run) []Summary {
	s := &schedule{executions: map[string]*execution{}, waivable: map[manifest.ID][]need{}}
	for _, r := range runs {
		s.add(r)
	}
	nodes := make([]graph.Node, len(s.all))
	for i, t := range s.all {
		nodes[i] = s.nodeOf(t)
	}
	s.graph = graph.New(nodes, runs[0].Limit)
	for _, r := range runs {
		r.Events.planned(len(r.Plan.Steps))
	}
	s.graph.Run(ctx, func(ctx context.Context, i int) bool { return s.all[i].execute(ctx) }, s.blocked)
	summaries := make([]Summary, len(runs))
	for i, r := range runs {
		summaries[i] = s.executions[r.Plan.Bundle].summary()
	}
	return summaries
}

func (s *schedule) add(r Run) {
	x := &execution{Run: r, schedule: s, index: r.Plan.Index(), tasks: make([]Task, len(r.Plan.Steps))}
	for i, step := range r.Plan.Steps {
		x.tasks[i] = Task{Step: step, Item: r.Planner.Item(step.ID), run: x, node: len(s.all)}
		s.all = append(s.all, &x.tasks[i])
	}
	s.executions[r.Plan.Bundle] = x
}

func (s *schedule) nodeOf(t *Task) graph.Node {
	node := graph.Node{Needs: make([]int, len(t.Step.Needs)), Priority: t.Step.Priority}
	for place, n := range t.Step.Needs {
		node.Needs[place] = t.taskAt(n.StepRef).node
		for _, workload := range n.Unless {
			s.waivable[workload] = append(s.waivable[workload], need{t.node, place})
		}
	}
	for _, hint := range t.Step.Hints {
		node.Hints = append(node.Hints, t.taskAt(hint).node)
	}
	return node
}

func (t *Task) execute(ctx context.Context) bool {
	if t.cause = t.Step.Refusal; ctx.Err() != nil {
		t.cause = t.abandoned(ctx, nil, "it was not started")
	} else if t.cause == nil {
		t.report(event.Started, "", nil)
		t.cause = t.run.Perform(ctx, t)
		t.Result.Failed = t.cause != nil
	}
	if t.Result.Done = t.cause == nil; t.Result.Done {
		t.report(event.Done, t.Result.Message, t.Result.Kept)
	} else {
		t.report(event.Failed, t.cause.Message, t.cause)
	}
	return t.Result.Done
}

func (s *schedule) blocked(i int, by graph.Culprit) {
	t := s.all[i]
	t.cause = s.all[by.Node].cause
	t.report(event.Blocked, "it needs "+t.Step.Needs[by.Need].Reason, t.cause)
}
