package slipway

import (
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/fleet"
	"github.com/slipway-k8s/slipway/internal/inventory"
)

// soakReminder is the longest that a soak stays silent. CI systems end jobs that print nothing.
const soakReminder = time.Minute

// A turn is one cluster's part of a rollout.
type turn struct {
	client   *Client
	platform Platform
	options  RolloutOptions
	// run holds the options of its run, and its saved plan once it is planned.
	run     PlatformOptions
	outcome *RolloutCluster
	// mistakes are the bad input that its plan met.
	mistakes []Cause
}

// in returns the context for the cluster's calls, whose messages suggest commands for that cluster.
func (t *turn) in(ctx context.Context) context.Context {
	return advice.InCluster(ctx, t.outcome.Context)
}

func (t *turn) failed() bool { return t.outcome.State == RolloutFailed }

// enter records the cluster's state, and reports it with whatever else e holds.
func (t *turn) enter(state RolloutState, e RolloutEvent) {
	t.outcome.State = state
	e.State = state
	t.report(e)
}

func (t *turn) report(e RolloutEvent) {
	e.Time, e.Environment, e.Context = time.Now(), t.outcome.Environment, t.outcome.Context
	t.options.OnEvent(e)
}

func (t *turn) fail(problems ...Cause) {
	t.outcome.Problems = problems
	t.enter(RolloutFailed, RolloutEvent{})
}

func (t *turn) plan(ctx context.Context) {
	plan, err := t.client.PlanPlatform(ctx, t.platform, t.run)
	t.outcome.Plan = plan
	switch bad, isBad := errors.AsType[*InputError](err); {
	case isBad:
		t.mistakes = bad.Problems
	case plan != nil && errors.Is(err, ErrNotConverged):
		t.fail(Cause{ID: "refused", Message: "its plan was refused, or has invalid objects"})
	case err != nil:
		t.fail(problemsOf(err)...)
	case fleet.Denied(plan) != nil:
		t.fail(fleet.Denied(plan)...)
	default:
		t.run.Plan = plan.Saved()
		t.enter(RolloutPlanned, RolloutEvent{})
	}
}

// take runs the cluster's plan, soaks and checks it, and reports whether it has passed.
// Once proceed ends it starts no run and waits no longer, but it finishes a run that has begun.
func (t *turn) take(ctx, proceed context.Context) bool {
	baseline, soak, err := t.prepare(ctx)
	switch {
	case err != nil:
		t.fail(problemsOf(err)...)
	case proceed.Err() != nil, !t.apply(ctx):
	case !t.soak(proceed, soak):
		t.enter(RolloutStopped, RolloutEvent{})
	default:
		t.check(ctx, baseline)
	}
	return t.outcome.State == RolloutPassed
}

// prepare returns what doctor's findings are compared with, and how long the cluster has to soak. It stores a
// baseline ahead of a run that has work to do. One that is already stored means that the cluster has yet to pass.
func (t *turn) prepare(ctx context.Context) (*inventory.Baseline, time.Duration, error) {
	soak := t.options.Soak
	baseline, err := call(ctx, t.run.RunOptions, nil, func(ctx context.Context) (*inventory.Baseline, error) {
		if stored, err := t.store(ctx).Baseline(ctx); stored != nil || err != nil {
			return stored, err
		}
		status, err := t.upToDate(ctx)
		if err != nil {
			return nil, err
		}
		report, err := t.client.Doctor(ctx, DoctorOptions{})
		if err != nil {
			return nil, err
		}
		if status != nil {
			soak = fleet.SoakLeft(soak, status, time.Now())
		}
		if status != nil && soak == 0 {
			return &inventory.Baseline{Findings: fleet.BaselineOf(report)}, nil
		}
		return t.store(ctx).SaveBaseline(ctx, fleet.BaselineOf(report))
	})
	return baseline, soak, err
}

func (t *turn) store(ctx context.Context) *inventory.Store {
	return t.client.engine.ForCaller(ctx).Store()
}

// upToDate returns the status of a cluster that already has the content and is healthy, and otherwise nil.
func (t *turn) upToDate(ctx context.Context) (*PlatformStatus, error) {
	if t.outcome.Plan.Pending {
		return nil, nil
	}
	status, err := t.client.PlatformStatus(ctx, t.platform, t.run)
	if err != nil || len(fleet.Unhealthy(t.run.Only, status)) > 0 {
		return nil, err
	}
	return status, nil
}

// apply runs the saved plan, and reports whether that converged.
func (t *turn) apply(ctx context.Context) bool {
	t.enter(RolloutApplying, RolloutEvent{})
	run := t.run
	run.OnEvent = func(e Event) { t.report(RolloutEvent{State: RolloutApplying, Event: &e}) }
	var err error
	if t.outcome.Result, err = t.client.ApplyPlatform(ctx, t.platform, run); err == ErrNotConverged { //nolint:errorlint // one that wraps it says more
		t.fail(Cause{ID: "not-converged", Message: "its run failed"})
	} else if err != nil {
		t.fail(problemsOf(err)...)
	}
	return err == nil
}

// soak waits, and reports whether it did so to the end.
func (t *turn) soak(ctx context.Context, soak time.Duration) bool {
	for until := time.Now().Add(soak); time.Now().Before(until); {
		t.enter(RolloutSoaking, RolloutEvent{Until: until})
		if cluster.Pause(ctx, min(time.Until(until), soakReminder)) != nil {
			return false
		}
	}
	return true
}

// check passes or fails a cluster that has soaked.
func (t *turn) check(ctx context.Context, baseline *inventory.Baseline) {
	problems, err := t.examine(ctx, baseline.Findings)
	if err == nil && problems == nil {
		err = cluster.Cleanup(ctx, func(ctx context.Context) error { return t.store(ctx).DeleteBaseline(ctx, baseline) })
	}
	if err != nil {
		problems = append(problems, problemsOf(err)...)
	}
	if problems != nil {
		t.fail(problems...)
	} else {
		t.enter(RolloutPassed, RolloutEvent{})
	}
}

// examine returns what keeps the cluster from passing, and puts the details in its outcome.
func (t *turn) examine(ctx context.Context, baseline fleet.Baseline) ([]Cause, error) {
	status, err := t.client.PlatformStatus(ctx, t.platform, t.run)
	if err != nil {
		return nil, err
	}
	problems := fleet.Replaced(t.outcome.Result, status)
	t.outcome.Unhealthy = fleet.Unhealthy(t.run.Only, status)
	for _, b := range t.outcome.Unhealthy {
		problems = append(problems, Cause{ID: "unhealthy", Message: "bundle " + b.Name + " did not stay healthy after its run"})
	}
	report, err := t.client.Doctor(ctx, DoctorOptions{})
	if err != nil {
		return problems, err
	}
	verdict := baseline.Judge(report, t.options.IgnoreFindings)
	t.outcome.Findings, t.outcome.Warnings = verdict.Findings, verdict.Warnings
	return append(problems, verdict.Problems...), nil
}
