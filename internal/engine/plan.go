package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/preflight"
	"github.com/slipway-k8s/slipway/internal/state"
)

// planner observes the bundle's own objects.
func (j *job) planner(ctx context.Context) (*plan.Planner, error) {
	recorded, options := j.stored.State(), j.Options
	recorded.Records, j.bundle.Sources = plan.Normalize(recorded.Records, j.catalog), j.input.Sources
	options.NoPrune = options.NoPrune || j.input.Incomplete
	if i := slices.IndexFunc(recorded.Revisions, func(r state.Revision) bool { return r.Number == j.revision }); i >= 0 && options.HealthCheckExprs == nil {
		options.HealthCheckExprs = recorded.Revisions[i].HealthCheckExprs
	}
	snapshot := plan.NewSnapshot(time.Now(), j.catalog, j.version)
	if j.Coordinator != nil {
		recall(ctx, j.Coordinator, j.bundle, snapshot, recorded.Records, !options.NoPrune)
	}
	if err := observe.Objects(ctx, j.warningClient(), snapshot, j.bundle, recorded.Records); err != nil {
		return nil, err
	}
	if j.Coordinator != nil {
		snapshot.Peers = askPeers(j.Coordinator, j.bundle, snapshot, recorded.Records)
	} else if j.membership != nil && j.Options.Operation != plan.Delete {
		others := &handover{membership: j.membership, asker: j.Request}
		if snapshot.Peers = askPeers(others, j.bundle, snapshot, recorded.Records); others.err != nil {
			return nil, others.err
		}
	}
	if j.Read == nil {
		options.DependsOn = j.stored.DependsOn
	}
	j.redactLive(snapshot)
	planner := plan.NewPlanner(j.bundle, recorded, snapshot, options)
	needed, err := j.neededByOthers(ctx, planner)
	if len(needed) > 0 {
		maps.Copy(snapshot.Peers.Wanted, needed)
		planner = plan.NewPlanner(j.bundle, recorded, snapshot, options)
	}
	return planner, err
}

// warningClient returns the job's client, and notes what the API server warns it of.
func (j *job) warningClient() *cluster.Client { return j.client.WithWarnings(j.serverWarnings.Add) }

// A draft is a bundle's plan, with the planner that made it.
type draft struct {
	planner *plan.Planner
	plan    *plan.Plan
}

func plansOf(drafts []draft) []*plan.Plan {
	plans := make([]*plan.Plan, len(drafts))
	for i, d := range drafts {
		plans[i] = d.plan
	}
	return plans
}

// plan observes the cluster, and plans with all that can be checked beforehand.
// Other add-ons' webhooks are read only for a plan that is to name them.
func (js jobs) plan(ctx context.Context, otherWebhooks bool) ([]draft, error) {
	if j := js[0]; j.Options.Operation == plan.Release {
		d, err := j.planRelease(ctx)
		return []draft{d}, j.redactor.Error(err)
	}
	drafts, err := js.build(ctx, otherWebhooks)
	var refusals map[string][]event.Cause
	if err == nil {
		refusals, err = js.checkDependents(ctx, drafts)
	}
	if err == nil {
		err = cmp.Or(js.each(func(i int, j *job) (err error) {
			d := &drafts[i]
			d.plan, err = j.check(ctx, d.planner, d.plan.With(slices.Concat(j.stored.warnings, j.input.Warnings), refusals[j.Name]))
			return err
		})...)
	}
	return drafts, js[0].redactor.Error(err)
}

func (js jobs) build(ctx context.Context, otherWebhooks bool) ([]draft, error) {
	planners, subjects := make([]*plan.Planner, len(js)), make([]observe.Subject, len(js))
	if err := cmp.Or(js.each(func(i int, j *job) (err error) {
		planners[i], err = j.planner(ctx)
		subjects[i] = observe.Subject{Client: j.client, Planner: planners[i]}
		return err
	})...); err != nil {
		return nil, err
	}
	platform := plan.NewPlatform(planners...)
	if err := observe.ForPlan(ctx, otherWebhooks, subjects...); err != nil {
		return nil, err
	}
	drafts := make([]draft, len(js))
	for i, p := range platform.Build() {
		drafts[i] = draft{planners[i], p}
	}
	return drafts, nil
}

// check reads what only a plan with writes needs, and adds what that shows.
func (j *job) check(ctx context.Context, planner *plan.Planner, p *plan.Plan) (*plan.Plan, error) {
	if !p.Pending() && len(p.Refusals) == 0 {
		return p, nil
	}
	if err := cmp.Or(j.redactStored(ctx), j.stored.readEarlier(ctx, planner, planner.EditedByHand(p))); err != nil {
		return nil, err
	}
	return preflight.Check(ctx, j.client, planner, p)
}

// planAlone prepares a request, and plans it.
func (e *Engine) planAlone(ctx context.Context, request Request, otherWebhooks bool) (*job, draft, error) {
	j, err := e.prepare(ctx, request)
	if err != nil {
		return nil, draft{}, err
	}
	drafts, err := jobs{j}.plan(ctx, otherWebhooks)
	if err != nil {
		return nil, draft{}, err
	}
	return j, drafts[0], nil
}

func refused(p *plan.Plan) error {
	if len(p.Refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w: a check failed before the first write", ErrNotConverged)
}

// Plan says what a run would do. It takes no lock.
func (e *Engine) Plan(ctx context.Context, request Request) (*event.Plan, error) {
	j, d, err := e.planAlone(ctx, request, true)
	if err != nil {
		return nil, err
	}
	return j.export(d, func() (string, error) { return observe.ClusterID(ctx, e.client, j.stored.store.Namespace()) })
}

// export returns a plan for the user, with an error if it is refused.
func (j *job) export(d draft, clusterID func() (string, error)) (*event.Plan, error) {
	planner, p := d.planner, d.plan
	if p = p.ForReview().With(j.serverWarnings.Causes(planner), nil); j.nothingToDelete() {
		p = p.With([]event.Cause{j.noBundleWarning()}, nil)
	}
	exported := j.redactor.Plan(planner.Export(p))
	if !j.Options.NoSave {
		id, err := clusterID()
		if err != nil {
			return nil, err
		}
		exported.Saved = planner.Save(p, id)
		exported.Saved.Rendered = state.RenderTime(j.input.Charts)
		exported.Saved.Reveals = j.known.Reveals
	}
	return exported, refused(p)
}

// Offline makes the plan for an empty cluster. It takes over the input's objects.
func Offline(ctx context.Context, target plan.Target, in *input.Input, options plan.Options) (*plan.Planner, *plan.Plan, error) {
	bundle, err := plan.NewBundle(target, in.Objects, nil)
	if err != nil {
		return nil, nil, err
	}
	planner := plan.NewPlanner(bundle, state.Bundle{}, plan.NewSnapshot(time.Now(), nil, nil), options)
	return planner, preflight.Offline(ctx, planner, planner.Build().With(in.Warnings, nil)), nil
}

// Diff lists the fields that a run would change. It takes no lock, and sends only dry-runs.
func (e *Engine) Diff(ctx context.Context, request Request) (*event.Diff, error) {
	j, d, err := e.planAlone(ctx, request, false)
	if err != nil {
		return nil, err
	}
	return j.diff(ctx, d)
}

func (j *job) diff(ctx context.Context, d draft) (*event.Diff, error) {
	planner, p := d.planner, d.plan
	if err := j.stored.readEarlier(ctx, planner, planner.Rewritten(p)); err != nil {
		return nil, err
	}
	objects, err := observe.Diff(ctx, j.warningClient(), planner, p, j.redactor)
	if err != nil {
		return nil, err
	}
	j.redactStoredLater(ctx)
	added, err := observe.AddedByHand(ctx, j.client, planner, objects, j.redactor)
	if err != nil {
		return nil, err
	}
	p = p.ForDiff().With(j.serverWarnings.Causes(planner), nil)
	return &event.Diff{Bundle: j.Name, Objects: objects, AddedByHand: added, Warnings: j.redactor.Causes(p.Warnings), Refusals: j.redactor.Causes(p.Refusals)}, refused(p)
}

// Status compares a bundle's latest revision with the cluster.
func (e *Engine) Status(ctx context.Context, name string) (*event.Status, error) {
	j, err := e.prepare(ctx, Request{Name: name, Options: plan.Options{ApplyOptions: event.ApplyOptions{NoHooks: true, NoPrune: true}}})
	if err != nil {
		return nil, err
	} else if !j.stored.found {
		return nil, j.stored.noBundle()
	}
	planner, err := j.planner(ctx)
	if err != nil {
		return nil, err
	}
	j.redactStoredLater(ctx)
	status := &event.Status{Bundle: j.stored.Summary(), Healthy: true}
	status.Bundle.StateNamespace = j.stored.store.Namespace()
	if status.Objects, err = observe.Status(ctx, e.client, planner); err != nil {
		return nil, j.redactor.Error(err)
	}
	if status.AddedByHand, err = observe.AddedByHand(ctx, e.client, planner, nil, j.redactor); err != nil {
		return nil, j.redactor.Error(err)
	}
	status.Objects = append(status.Objects, observe.StuckHooks(ctx, e.client, planner, j.stored.State().PendingHooks())...)
	for i, outcome := range status.Objects {
		status.Objects[i] = j.redactor.Outcome(outcome)
		status.Healthy = status.Healthy && slices.Contains([]event.State{event.StateReady, event.StateUnverified, event.StateKept}, outcome.State)
	}
	status.LockedBy, _ = j.stored.store.Holder(ctx, name) // who may not read the lock can still learn the rest
	return status, context.Cause(ctx)
}
