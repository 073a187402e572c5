package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// bundlesAtOnce bounds how many bundles are rendered or observed at a time, and with it the memory in use.
const bundlesAtOnce = 8

// A Platform asks for a run of several bundles as one graph, or for its plan.
type Platform struct {
	Requests []Request
	// Idle are the platform's other bundles, which the run leaves alone. They are read only if an object may be moving to or from one.
	Idle []Request
	// OnEvent takes the place of the requests' own.
	OnEvent func(event.Event)
}

// jobs are those of one run: a bundle on its own, or the bundles of a platform.
type jobs []*job

// newJobs returns a job for each request. They mask each other's secret values.
func (e *Engine) newJobs(requests []Request) jobs {
	js := make(jobs, len(requests))
	for i, request := range requests {
		js[i] = e.newJob(request)
		js[i].redactor = js[0].redactor
	}
	return js
}

// preparePlatform is prepare for all the bundles. It reports the bad input of all of them together.
func (e *Engine) preparePlatform(ctx context.Context, platform Platform) (jobs, *membership, error) {
	client := e.client
	discover := memo.Start(func() (*kinds.Catalog, error) { return client.Discover(ctx) })
	release := memo.Start(func() (*version.Version, error) { return client.Version(ctx) })
	e = e.ForCaller(ctx).WithFallback("")
	server, unreachable := release()
	all, listed := e.newJobs(slices.Concat(platform.Requests, platform.Idle)), &membership{}
	for _, j := range all {
		j.version, j.membership = server, listed
	}
	js, idle := all[:len(platform.Requests)], all[len(platform.Requests):]
	if unreachable == nil {
		var listing errgroup.Group
		listing.Go(func() error { return listed.read(ctx, e.Store(), platform) })
		loaded := js.load(ctx)
		unreachable = cmp.Or(listing.Wait(), loaded)
	}
	if unreachable != nil && ctx.Err() != nil {
		return nil, nil, unreachable // no time is left to read the sources, which is not their fault
	}
	err := js.read(ctx, func() (*kinds.Catalog, error) {
		if unreachable != nil {
			return nil, unreachable
		}
		return discover()
	})
	if err == nil {
		listed.follow(ctx, js, idle)
	}
	return js, listed, js[0].redactor.Error(err)
}

// each does work on a few jobs at a time, and returns the error of each.
func (js jobs) each(work func(i int, j *job) error) []error {
	errs := make([]error, len(js))
	var group errgroup.Group
	group.SetLimit(bundlesAtOnce)
	for i, j := range js {
		group.Go(func() error { errs[i] = work(i, j); return nil })
	}
	_ = group.Wait()
	return errs
}

// read reads and places every bundle. Bad input is reported as such, whatever state the cluster is in. Offline, discover returns nil.
func (js jobs) read(ctx context.Context, discover func() (*kinds.Catalog, error)) error {
	discover = sync.OnceValues(discover)
	errs := js.each(func(_ int, j *job) error {
		if catalog, _ := discover(); catalog != nil {
			j.discovered = discover
		}
		return j.read(ctx)
	})
	catalog, err := discover()
	if err != nil {
		return cmp.Or(js.problems(errs), err)
	}
	defined := js.readWithOthersAPIs(ctx, cmp.Or(catalog, &kinds.Catalog{}), errs)
	var bundles []*plan.Bundle
	for i, j := range js {
		if j.catalog = catalog; errs[i] == nil {
			errs[i] = j.place(ctx, defined)
		}
		// Under an agent, an object that two bundles declare stops only its own write.
		if errs[i] == nil && j.Read != nil && j.Coordinator == nil {
			bundles = append(bundles, j.bundle)
		}
	}
	if twice := plan.DeclaredTwice(bundles); len(twice) > 0 {
		errs = append(errs, twice)
	}
	return cmp.Or(js.problems(errs), errors.Join(errs...))
}

// readWithOthersAPIs renders charts again that asked for an API which another bundle is about to
// define, so that a first run gives what the second would. It returns the kinds that the bundles define.
func (js jobs) readWithOthersAPIs(ctx context.Context, served *kinds.Catalog, errs []error) *kinds.Catalog {
	if len(js) == 1 {
		return nil
	}
	// A chart that is rendered again may define more, and each round needs that.
	for known := 0; ; {
		defined, coming := &kinds.Catalog{}, map[kinds.Resource]*job{}
		for _, j := range js {
			for _, r := range j.defines() {
				if _, found := served.Find(r.GroupVersion().WithKind(r.Kind)); !found {
					coming[r] = j
				}
				defined.Add(r)
			}
		}
		if len(coming) <= known {
			return defined
		}
		known = len(coming)
		copy(errs, js.each(func(i int, j *job) error {
			if j.Read == nil || errs[i] == nil && !state.AsksForAPIs(j.input.Charts) {
				return errs[i]
			}
			j.discovered = func() (*kinds.Catalog, error) { return withOthers(served, coming, j), nil }
			return j.read(ctx)
		}))
	}
}

func (j *job) defines() []kinds.Resource {
	if j.input == nil || j.Read == nil {
		return nil
	}
	return plan.Defined(j.input.Objects)
}

// withOthers leaves out a bundle's own kinds, since a chart may declare a CRD only where it finds none.
func withOthers(served *kinds.Catalog, coming map[kinds.Resource]*job, reader *job) *kinds.Catalog {
	catalog := served.Clone()
	for r, definer := range coming {
		if definer != reader {
			catalog.Add(r)
		}
	}
	return catalog
}

// problems gathers the bad input among the errors, or returns nil. Each job has one, and any after those are of no single job.
func (js jobs) problems(errs []error) error {
	var all manifest.Problems
	for i, err := range errs {
		problems, _ := errors.AsType[manifest.Problems](err)
		for _, problem := range problems {
			if problem.Origin.File == "" && len(js) > 1 && i < len(js) {
				problem.Cause = "bundle " + js[i].Name + ": " + problem.Cause
			}
			all = append(all, problem)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return all
}

// load reads the inventories.
func (js jobs) load(ctx context.Context) error {
	return errors.Join(js.each(func(_ int, j *job) error { return j.stored.load(ctx) })...)
}
