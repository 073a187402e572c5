package slipway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/fleet"
)

// The types of a rollout's events and result. docs/json.md describes their fields.
type (
	// A RolloutResult says how far a rollout got.
	RolloutResult = event.RolloutResult
	// A RolloutCluster says how one cluster fared.
	RolloutCluster = event.RolloutCluster
	// A RolloutEvent reports the progress of one cluster.
	RolloutEvent = event.RolloutEvent
	// A RolloutState is where a cluster stands.
	RolloutState = event.RolloutState
)

// The states of a cluster in a rollout.
const (
	RolloutSkipped  = event.RolloutSkipped
	RolloutPlanned  = event.RolloutPlanned
	RolloutApplying = event.RolloutApplying
	RolloutSoaking  = event.RolloutSoaking
	RolloutPassed   = event.RolloutPassed
	RolloutFailed   = event.RolloutFailed
	RolloutStopped  = event.RolloutStopped
)

// The soak time of a rollout whose options name none, and the value that checks each cluster right after its run.
const (
	DefaultSoak time.Duration = time.Minute
	NoSoak      time.Duration = -1
)

// RolloutOptions shape a rollout. The zero value is the default.
type RolloutOptions struct {
	// Parallel is how many clusters of an environment are under way at once. Zero means one.
	Parallel int
	// Soak is the time between a cluster's run and its check. Zero means DefaultSoak.
	Soak time.Duration
	// Timeout bounds each cluster's plan and its run. Zero means the longest Timeout of its bundles, or DefaultTimeout.
	Timeout time.Duration
	// Only and Backup are as in PlatformOptions. An environment may lack some of the bundles.
	Only   []string
	Backup string
	// IgnoreFindings holds the IDs of doctor's findings that fail no cluster. "unchecked" stands for what doctor could not check.
	IgnoreFindings []string
	// DryRun plans every cluster, and writes to none.
	DryRun bool
	// OnEvent, if set, is told of the progress, one event at a time. The rollout waits for it to return.
	OnEvent func(RolloutEvent)
}

// Rollout plans every cluster, and then runs those plans, one environment after another. A cluster passes when
// its run has converged and, after the soak time, its bundles are healthy and [Client.Doctor] finds nothing new.
//
// The first failure stops the rollout: runs that are under way finish, and no other starts. The error then
// has [ErrNotConverged] in its chain. The same call resumes, from what the clusters hold. The result is never nil.
func (f Fleet) Rollout(ctx context.Context, options RolloutOptions) (*RolloutResult, error) {
	result := &RolloutResult{}
	if err := cmp.Or(f.check(options.Only, options.Timeout), options.check()); err != nil {
		return result, err
	}
	groups := f.turns(options.complete(), result)
	all := slices.Concat(groups...)
	if len(all) == 0 {
		return result, invalid("there is no bundle to work on: the environments have none, or they are suspended", "")
	}
	if err := planAll(ctx, all); err != nil {
		return &RolloutResult{}, err
	}
	if !options.DryRun && !slices.ContainsFunc(all, (*turn).failed) {
		fleet.InTurn(ctx, groups, max(options.Parallel, 1), func(proceed context.Context, t *turn) bool { return t.take(t.in(ctx), proceed) })
	}
	for _, t := range all {
		advice.FromContext(t.in(ctx)).Fill(t.outcome)
	}
	if result.Passed = !slices.ContainsFunc(all, func(t *turn) bool { return t.outcome.State != RolloutPassed }); result.Passed {
		return result, nil
	} else if at := slices.IndexFunc(all, (*turn).failed); at >= 0 && ctx.Err() == nil {
		return result, fmt.Errorf("%w: the rollout stopped at %s: %s", ErrNotConverged, all[at].outcome.Context, all[at].outcome.Problems[0].Message)
	}
	return result, context.Cause(ctx)
}

func (o RolloutOptions) check() error {
	if o.Parallel < 0 {
		return invalid(fmt.Sprintf("cannot work on %d clusters at once", o.Parallel), "")
	} else if o.Soak < 0 && o.Soak != NoSoak {
		return invalid(fmt.Sprintf("the soak time %s is negative", o.Soak), "")
	}
	return nil
}

// complete returns options with the soak time to wait, and an OnEvent that any goroutine may call.
func (o RolloutOptions) complete() RolloutOptions {
	var mu sync.Mutex
	sink := o.OnEvent
	o.Soak, o.OnEvent = max(cmp.Or(o.Soak, DefaultSoak), 0), func(e RolloutEvent) {
		if sink != nil {
			mu.Lock()
			defer mu.Unlock()
			sink(e)
		}
	}
	return o
}

// turns lists every cluster in the result, and returns a turn for each that has work, by environment.
func (f Fleet) turns(options RolloutOptions, result *RolloutResult) (groups [][]*turn) {
	for _, e := range f.Environments {
		for _, c := range e.Clusters {
			result.Clusters = append(result.Clusters, RolloutCluster{Environment: e.Name, Context: c.Context, State: RolloutSkipped})
		}
	}
	outcomes := result.Clusters
	for _, e := range f.Environments {
		var group []*turn
		if run := options.runOf(e.Platform); len(run.Only) > 0 {
			for i, c := range e.Clusters {
				group = append(group, &turn{client: c.Client, platform: e.Platform, run: run, options: options, outcome: &outcomes[i]})
			}
		}
		groups, outcomes = append(groups, group), outcomes[len(e.Clusters):]
	}
	return groups
}

// runOf returns the options for a platform's run. Their Only names all that it works on.
func (o RolloutOptions) runOf(p Platform) PlatformOptions {
	run, chosen := PlatformOptions{Backup: o.Backup}, p.chosen(o.Only)
	for _, b := range p.Bundles {
		if !b.Suspended && slices.Contains(chosen, b.Name) {
			run.Only, run.Timeout = append(run.Only, b.Name), max(run.Timeout, b.Options.Timeout)
		}
	}
	run.Timeout = cmp.Or(o.Timeout, run.Timeout)
	return run
}

// planAll plans every cluster. It returns the bad input of all of them together, and leaves other failures to their outcomes.
func planAll(ctx context.Context, all []*turn) error {
	fleet.Each(all, clustersReadAtOnce, func(t *turn) { t.plan(t.in(ctx)) })
	mistakes := repeatedClusters(ctx, all)
	for _, t := range all {
		for _, mistake := range t.mistakes {
			if !slices.ContainsFunc(mistakes, func(c Cause) bool { return c.String() == mistake.String() }) {
				mistakes = append(mistakes, mistake)
			}
		}
	}
	return mistakes.err()
}

// repeatedClusters finds the contexts that lead to the same bundle in the same cluster. One of them probably points at the wrong server.
func repeatedClusters(ctx context.Context, all []*turn) (mistakes mistakeList) {
	type place struct{ cluster, stateNamespace, bundle string }
	first := map[place]string{}
	for _, t := range all {
		namespace := sync.OnceValue(func() string { return t.client.StateNamespace(ctx) })
		for _, saved := range t.run.Plan {
			at := place{saved.Cluster, namespace(), saved.Bundle}
			if other, taken := first[at]; taken && saved.Cluster != "" {
				mistakes = append(mistakes, Cause{
					ID: "same-cluster", Message: "the contexts " + other + " and " + t.outcome.Context + " lead to the same cluster", Fix: "check their servers, and list each cluster once",
				})
				break
			}
			first[at] = t.outcome.Context
		}
	}
	return mistakes
}

// problemsOf returns the causes in an error.
func problemsOf(err error) []Cause {
	if bad, ok := errors.AsType[*InputError](err); ok {
		return bad.Problems
	}
	return []Cause{{ID: "failed", Message: err.Error()}}
}
