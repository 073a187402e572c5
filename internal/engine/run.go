package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// A run is a job that writes.
type run struct {
	*job
	events *task.Events
	bypass *write.Bypass
	result *event.Result
}

// runs are those of one command. They share a graph, a bypass and a backup.
type runs []*run

// Run applies, rolls back or deletes a bundle. Its result is never nil.
func (e *Engine) Run(ctx context.Context, request Request) (*event.Result, error) {
	// The sources are read once before the lock, so that bad input changes nothing at all.
	j, err := e.prepare(ctx, request)
	if err != nil {
		return &event.Result{Bundle: request.Name}, err
	}
	results, err := jobs{j}.run(ctx)
	return results[0], err
}

// run returns the result of each job.
func (js jobs) run(ctx context.Context) (results []*event.Result, err error) {
	var all, rs runs
	var bypass *write.Bypass
	for _, j := range js {
		events, store := task.NewEvents(j.Options.OnEvent, j.redactor), j.stored.store
		if bypass == nil {
			bypass = write.NewBypass(j.client, j.version, events)
		}
		store.Agent, store.Retry = j.Coordinator != nil, (&stateRetry{client: j.client, bundle: j.Name, bypass: bypass, events: events}).retry
		r := &run{job: j, events: events, bypass: bypass, result: &event.Result{Bundle: j.Name}}
		all = append(all, r)
		// A run that was killed before it wrote the inventory, or after it removed it, has left a Lease.
		if j.nothingToDelete() && !store.HasLease(ctx, j.Name) {
			r.result.Converged = true
			r.events.Warn(j.noBundleWarning())
		} else {
			rs = append(rs, r)
		}
	}
	if len(rs) > 0 {
		// Exemptions are lifted last, since releasing a lock may need one.
		err = errors.Join(rs.locked(ctx, rs.converge), bypass.Lift(ctx))
	}
	for _, r := range all {
		r.result.Warnings, results = r.events.Warnings(), append(results, r.result)
	}
	return results, js[0].redactor.Error(err)
}

func (rs runs) jobs() jobs {
	js := make(jobs, len(rs))
	for i, r := range rs {
		js[i] = r.job
	}
	return js
}

// eachAccepted does work on the runs whose plans are not refused, and returns the first error.
func (rs runs) eachAccepted(drafts []draft, work func(i int, r *run) error) error {
	return cmp.Or(rs.jobs().each(func(i int, _ *job) error {
		if len(drafts[i].plan.Refusals) == 0 {
			return work(i, rs[i])
		}
		return nil
	})...)
}

// converge is all that the runs do under their locks. A bundle that is refused writes nothing, and holds up what needs its writes.
func (rs runs) converge(ctx context.Context, queued bool) error {
	drafts, err := rs.decide(ctx, queued)
	if err != nil {
		return err
	}
	for i, r := range rs {
		r.announce(drafts[i].plan)
	}
	if err := stopsAll(plansOf(drafts)); err != nil {
		return err
	}
	saved, err := rs.openBackup(drafts)
	if err != nil {
		return err
	}
	defer rs.closeBackup(drafts, saved)
	if err := rs.eachAccepted(drafts, func(i int, r *run) error { return r.writeAhead(ctx, drafts[i].planner, drafts[i].plan) }); err != nil {
		return err
	}
	summaries := rs.execute(ctx, drafts, saved)
	taken := takenObjects(summaries)
	if err := rs.eachAccepted(drafts, func(i int, r *run) error { return r.conclude(ctx, drafts[i], summaries[i], taken) }); err != nil {
		return errors.Join(task.Err(ctx, false), err)
	}
	return task.Err(ctx, !slices.ContainsFunc(rs, func(r *run) bool { return !r.result.Converged }))
}

func (r *run) announce(p *plan.Plan) {
	for _, warning := range p.Warnings {
		r.events.Warn(warning)
	}
	r.result.Refusals = r.redactor.Causes(slices.Concat(input.Causes("bad-input", r.faults), r.rolledBack, p.Refusals))
}

// stopsAll returns an error if no bundle may write: each is refused, or one has departed from its approved plan.
func stopsAll(plans []*plan.Plan) error {
	accepted := slices.ContainsFunc(plans, func(p *plan.Plan) bool { return len(p.Refusals) == 0 })
	for _, p := range plans {
		if !accepted || slices.ContainsFunc(p.Refusals, func(c event.Cause) bool { return c.ID == event.IDPlanChanged }) {
			return refused(p)
		}
	}
	return nil
}

// conclude records how a bundle's steps ended.
func (r *run) conclude(ctx context.Context, d draft, summary task.Summary, taken func(manifest.ID) bool) error {
	if r.result.Objects = summary.Outcomes; errors.Is(context.Cause(ctx), task.ErrLockLost) {
		return nil
	}
	err := cluster.Cleanup(ctx, func(ctx context.Context) error {
		r.bypass.Adopt(ctx, d.planner.World)
		return r.writeBack(ctx, d.planner, d.plan, summary, taken)
	})
	switch r.result.Converged = summary.Converged && err == nil; {
	case err != nil, onlyAwaits(summary.Outcomes):
	case !summary.Converged:
		r.chooseRollback(ctx)
	case d.plan.Operation.Applies() && r.Coordinator == nil && r.Options.Undoes == 0:
		r.result.Notes = r.notes(ctx)
	}
	return err
}
