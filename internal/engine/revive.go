package engine

import (
	"cmp"
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

// revive restores the dead backends that plans need, and then plans again.
func (rs runs) revive(ctx context.Context, drafts []draft) ([]draft, error) {
	some := false
	for i, d := range drafts {
		if len(d.plan.Stranded) > 0 && len(d.plan.Refusals) == 0 {
			revived, err := rs[i].revive(ctx, d.planner, d.plan)
			if err != nil {
				return nil, err
			}
			some = some || revived
		}
	}
	if !some {
		return drafts, nil
	}
	next, err := rs.jobs().plan(ctx, false)
	if err != nil {
		return nil, err
	}
	for i := range next {
		next[i].plan = next[i].plan.Within(drafts[i].plan)
	}
	return next, nil
}

// revive restores, from the last revision that worked, a dead backend that alone can convert
// the objects which a plan has to migrate. If that backend does not come up, the new one gets its chance.
func (r *run) revive(ctx context.Context, planner *plan.Planner, p *plan.Plan) (tried bool, _ error) {
	last := r.stored.LastConverged()
	if last == nil {
		return false, nil
	}
	var dead []wiring.Endpoint
	for _, id := range p.Stranded {
		dead = append(dead, wiring.Endpoints(planner.Live(id))...)
	}
	restorer, revival, err := r.planRevival(ctx, last.Number, dead)
	if err == nil && len(revival.Refusals) > 0 {
		r.events.Warn(notRestored(dead[0], last.Number, revival.Refusals[0]))
	}
	if err != nil || len(revival.Refusals) > 0 || !revival.Pending() {
		return false, err
	}
	r.events.Warn(event.Cause{ID: "revived", Message: fmt.Sprintf("%s is down, so its pods are restored from revision %d to migrate the objects", dead[0], last.Number)})
	// The records lose their hashes, so that the next plan finds the objects owned and out of date.
	records := r.records()
	restorer.WriteAhead(records, revival)
	if err := r.stored.save(ctx, records); err != nil {
		return false, err
	}
	bounded, cancel := context.WithTimeout(ctx, task.LeasePatience)
	defer cancel()
	steps, after := r.steps(bounded, restorer, revival, r.revivalEvents(last.Number), write.Backup{})
	summary := task.ExecuteAll(bounded, steps)[0]
	after(summary)
	// They stand in the result unless the run gets as far as its own steps.
	if r.result.Objects = summary.Outcomes; summary.Converged {
		for _, id := range p.Stranded {
			observe.AwaitConversion(bounded, r.client, planner, planner.Item(id))
		}
	}
	return true, r.bypass.Lift(ctx)
}

// notRestored says why a dead backend is left as it is.
func notRestored(dead wiring.Endpoint, revision int, refusal event.Cause) event.Cause {
	why := refusal.Message
	if refusal.ID == event.IDPlanChanged {
		why = "that would delete or recreate objects which the plan does not list"
	}
	return event.Cause{
		ID: "not-restored", Evidence: refusal.Evidence,
		Message: fmt.Sprintf("%s is down, and its pods are not restored from revision %d: %s", dead, revision, why),
		Fix:     fmt.Sprintf("the run continues with the new pods; if they cannot convert the stored objects, roll back to revision %d and upgrade again", revision),
	}
}

func (r *run) planRevival(ctx context.Context, revision int, dead []wiring.Endpoint) (*plan.Planner, *plan.Plan, error) {
	earlier := r.sibling(r.Name)
	earlier.stored, earlier.Revision = r.stored, revision
	earlier.Options = plan.Options{Operation: plan.Rollback, ApplyOptions: event.ApplyOptions{Wait: event.WaitAll, NoHooks: true, NoPrune: true}}
	if err := cmp.Or(earlier.read(ctx), earlier.place(ctx, nil)); err != nil {
		return nil, nil, err
	}
	drafts, err := jobs{earlier}.plan(ctx, false)
	if err != nil {
		return nil, nil, err
	}
	planner := drafts[0].planner
	if p := drafts[0].plan; len(p.Refusals) > 0 {
		return planner, p, nil
	}
	return planner, planner.BuildRevival(dead).Within(&plan.Plan{}), nil // it may delete nothing
}

// revivalEvents tells of steps that are not those of the run's plan as the run's own waiting.
func (r *run) revivalEvents(revision int) *task.Events {
	return task.NewEvents(func(e event.Event) {
		switch e.Type {
		case event.Warning:
			r.events.Warn(*e.Cause)
		case event.Waiting, event.Failed:
			r.events.Emit(event.Event{Type: event.Waiting, Message: fmt.Sprintf("restoring revision %d: %s", revision, e.Message), Cause: e.Cause})
		}
	}, r.redactor)
}
