package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/preflight"
)

// RunPlatform applies or deletes the bundles of a platform. Its result is never nil.
func (e *Engine) RunPlatform(ctx context.Context, platform Platform) (*event.PlatformResult, error) {
	result := &event.PlatformResult{}
	js, listed, err := e.preparePlatform(ctx, platform)
	if err != nil {
		return result, err
	}
	progress := &progress{sink: platform.OnEvent}
	for _, j := range js {
		j.Options.OnEvent = progress.of(j.Name)
	}
	results, err := js.run(ctx)
	for _, r := range results {
		result.Bundles = append(result.Bundles, *r)
	}
	result.Converged, result.Warnings = err == nil, listed.warnings()
	return result, err
}

// progress joins the events of a platform's bundles into those of one run.
type progress struct {
	sink        func(event.Event)
	mu          sync.Mutex
	done, total int
}

// of returns the sink of one bundle, or nil if nobody listens.
func (p *progress) of(bundle string) func(event.Event) {
	if p.sink == nil {
		return nil
	}
	done, total := 0, 0
	return func(e event.Event) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.done, p.total, done, total = p.done+e.Done-done, p.total+e.Total-total, e.Done, e.Total
		e.Bundle, e.Done, e.Total = bundle, p.done, p.total
		p.sink(e)
	}
}

// PlanPlatform says what RunPlatform would do. It takes no lock.
func (e *Engine) PlanPlatform(ctx context.Context, platform Platform) (*event.PlatformPlan, error) {
	js, listed, err := e.preparePlatform(ctx, platform)
	if err != nil {
		return nil, err
	}
	drafts, err := js.plan(ctx, true)
	if err != nil {
		return nil, err
	}
	clusterID := sync.OnceValues(func() (string, error) { return observe.ClusterID(ctx, e.client, js[0].stored.store.Namespace()) })
	exported := &event.PlatformPlan{Needs: js[0].redactor.BundleNeeds(plan.BundleNeeds(plansOf(drafts))), Warnings: listed.warnings()}
	var refusal error
	for i, j := range js {
		p, err := j.export(drafts[i], clusterID)
		if p == nil {
			return nil, err
		}
		exported.Bundles, exported.Pending, refusal = append(exported.Bundles, *p), exported.Pending || p.Pending, cmp.Or(refusal, err)
	}
	return exported, refusal
}

// readOffline reads and places the bundles as a run on an empty cluster would.
func readOffline(ctx context.Context, requests []Request, stateNamespace string) (jobs, error) {
	js := New(nil, stateNamespace).newJobs(requests)
	return js, js[0].redactor.Error(js.read(ctx, func() (*kinds.Catalog, error) { return nil, nil }))
}

// PlanPlatformOffline says what RunPlatform would do on an empty cluster.
func PlanPlatformOffline(ctx context.Context, requests []Request, stateNamespace string, server *version.Version) (*event.PlatformPlan, error) {
	js, err := readOffline(ctx, requests, stateNamespace)
	if err != nil {
		return nil, err
	}
	redactor, planners := js[0].redactor, js.offlinePlanners(server)
	plans := plan.NewPlatform(planners...).Build()
	exported := &event.PlatformPlan{Pending: true, Needs: redactor.BundleNeeds(plan.BundleNeeds(plans))}
	for i, planner := range planners {
		p := preflight.Offline(ctx, planner, plans[i].With(js[i].input.Warnings, nil)).ForReview()
		exported.Bundles, err = append(exported.Bundles, *redactor.Plan(planner.Export(p))), cmp.Or(err, refused(p))
	}
	return exported, err
}

// Template returns what each request's sources render to without a cluster, with the APIs that the others define.
func Template(ctx context.Context, requests []Request, stateNamespace string, showSecrets bool) (all []event.Contents, _ error) {
	js := New(nil, stateNamespace).newJobs(requests)
	errs := js.each(func(_ int, j *job) error { return j.read(ctx) })
	js.readWithOthersAPIs(ctx, &kinds.Catalog{}, errs)
	if err := cmp.Or(js.problems(errs), errors.Join(errs...)); err != nil {
		return nil, err
	}
	for _, j := range js {
		contents := contentsOf(j.input, showSecrets)
		contents.Bundle = j.Name
		all = append(all, *contents)
	}
	return all, nil
}

// DiffPlatform lists the fields that RunPlatform would change.
func (e *Engine) DiffPlatform(ctx context.Context, platform Platform) (*event.PlatformDiff, error) {
	js, listed, err := e.preparePlatform(ctx, platform)
	if err != nil {
		return nil, err
	}
	drafts, err := js.plan(ctx, false)
	if err != nil {
		return nil, err
	}
	all := &event.PlatformDiff{Warnings: listed.warnings()}
	var refusal error
	for i, j := range js {
		diff, err := j.diff(ctx, drafts[i])
		if diff == nil {
			return nil, err
		}
		all.Bundles, refusal = append(all.Bundles, *diff), cmp.Or(refusal, err)
	}
	return all, refusal
}

// PlatformStatus compares the latest revision of each of a platform's requests with the cluster.
func (e *Engine) PlatformStatus(ctx context.Context, platform Platform) (*event.PlatformStatus, error) {
	e, listed := e.ForCaller(ctx).WithFallback(""), &membership{}
	if err := listed.read(ctx, e.Store(), platform); err != nil {
		return nil, err
	}
	statuses := make([]*event.Status, len(platform.Requests))
	if err := cmp.Or(e.newJobs(platform.Requests).each(func(i int, j *job) (err error) {
		if statuses[i], err = e.As(j.client).Status(ctx, j.Name); errors.Is(err, ErrNotFound) {
			return nil
		}
		return err
	})...); err != nil {
		return nil, err
	}
	all := &event.PlatformStatus{Healthy: true, Warnings: listed.warnings()}
	for i, status := range statuses {
		if all.Healthy = all.Healthy && status != nil && status.Healthy; status == nil {
			all.Missing = append(all.Missing, platform.Requests[i].Name)
		} else {
			all.Bundles = append(all.Bundles, *status)
		}
	}
	return all, nil
}
