package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// checkDependents refuses to delete bundles that others of their platform need. It returns the refusals by bundle.
func (js jobs) checkDependents(ctx context.Context, drafts []draft) (map[string][]event.Cause, error) {
	var going []*plan.Planner
	platforms := map[string]bool{}
	for i, j := range js {
		if j.Options.Operation == plan.Delete && j.stored.Platform != "" && !j.Options.IgnoreDependents {
			going, platforms[j.stored.Platform] = append(going, drafts[i].planner), true
		}
	}
	if len(going) == 0 {
		return nil, nil
	}
	installed, err := js[0].stored.store.List(ctx)
	var names []string
	for _, summary := range installed {
		if platforms[summary.Platform] && !slices.ContainsFunc(js, func(j *job) bool { return j.Name == summary.Name }) {
			names = append(names, summary.Name)
		}
	}
	staying, failure := js[0].observeOthers(ctx, names)
	if err = cmp.Or(err, failure); err != nil {
		return nil, fmt.Errorf("cannot tell whether other bundles need this one: %w", err)
	}
	return plan.CheckDependents(going, staying), nil
}

// neededByOthers returns what an agent's run may not prune yet, since another bundle has to change or prune its own objects first.
func (j *job) neededByOthers(ctx context.Context, planner *plan.Planner) (map[manifest.ID]bool, error) {
	if j.Coordinator == nil || j.Options.Operation == plan.Delete || !planner.Removes() {
		return nil, nil
	}
	others, err := j.observeOthers(ctx, j.Coordinator.Unfinished())
	if err != nil {
		return nil, fmt.Errorf("cannot tell whether other bundles need what is to be pruned: %w", err)
	}
	needed, users := planner.NeededByOthers(others, j.Coordinator.HasGivenUp)
	j.Coordinator.PruneWaits(users)
	return needed, nil
}

// observeOthers returns planners that know only the live objects of some other bundles.
func (j *job) observeOthers(ctx context.Context, names []string) (_ []*plan.Planner, err error) {
	catalog := j.catalog
	if len(names) > 0 && !j.version.AtLeast(aggregatedDiscovery) { // the job may know only its own API groups
		if catalog, err = j.client.Discover(ctx); err != nil {
			return nil, err
		}
	}
	others, planners := make(jobs, len(names)), make([]*plan.Planner, len(names))
	for i, name := range names {
		others[i] = j.sibling(name)
		others[i].catalog = catalog
	}
	return planners, errors.Join(others.each(func(i int, other *job) (err error) {
		if err = other.stored.load(ctx); err == nil {
			planners[i], err = other.planner(ctx)
		}
		return err
	})...)
}

// sibling returns a job on the same cluster that has read nothing of its bundle yet, and declares no object.
func (j *job) sibling(name string) *job {
	return &job{
		Request: Request{Name: name}, client: j.client, stored: storedIn(j.stored.store, name), redactor: j.redactor, version: j.version, catalog: j.catalog,
		input: &input.Input{}, bundle: &plan.Bundle{Target: plan.Target{Name: name, StateNamespace: j.stored.store.Namespace()}},
	}
}
