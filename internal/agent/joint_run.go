package agent

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
)

// Some bundles serve one API between them, such as a bundle of CRDs and that of their conversion webhook.
// Their upgrade goes back and forth between them, so those that have work to do are run as one graph.

// checkInterval is how often a run is looked at, to see whether it is stuck and out of date.
const checkInterval = 250 * time.Millisecond

// A jointRun is the attempts of one run, in the order of their names. Most have one.
type jointRun []*attempt

// toRunJointly returns the bundles to run now, in the order of their names: this one, and those linked to it that have work to do.
func (b *bundle) toRunJointly() []*bundle {
	links := b.leader.links()
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	bundles := []*bundle{b}
	for i := 0; i < len(bundles) && b.mayRunJointly(); i++ {
		for name := range links[bundles[i].Name] {
			if other := b.leader.bundles[name]; other != nil && other.mayRunJointly() && !slices.Contains(bundles, other) {
				bundles = append(bundles, other)
			}
		}
	}
	slices.SortFunc(bundles, func(a, b *bundle) int { return cmp.Compare(a.Name, b.Name) })
	return bundles
}

// mayRunJointly reports whether a bundle has an upgrade to finish. A first install needs no more than
// its prerequisites, and a tenant must not hold others up. The caller holds the leader's lock.
func (b *bundle) mayRunJointly() bool {
	return b.leader.bundles[b.Name] == b && b.hold() == "" && b.Account() == "" && b.desired != nil && b.desired.complete() && !b.works() && !b.installing()
}

// awaitLinked waits until the linked bundles have been read, since one commit may change them all.
func (b *bundle) awaitLinked(ctx context.Context) {
	links := b.leader.links()[b.Name]
	reading := func() bool {
		b.leader.mu.Lock()
		defer b.leader.mu.Unlock()
		for name := range links {
			if other := b.leader.bundles[name]; other != nil && other.hold() == "" && other.Account() == "" && (other.fresh || other.desired == nil) {
				return true
			}
		}
		return false
	}
	for deadline := time.Now().Add(optionalWait); reading() && time.Now().Before(deadline) && cluster.Pause(ctx, debounce) == nil; {
		continue
	}
}

// takeTurns returns the runners of some bundles, once no other goroutine uses them. It leaves out those that have stopped.
func takeTurns(bundles []*bundle) (runners []*runner, release func()) {
	for _, b := range bundles {
		select {
		case <-b.started:
		case <-b.stopped:
			continue
		}
		if b.worker.turn.Lock(); b.worker.life.Err() == nil {
			runners = append(runners, b.worker)
		} else {
			b.worker.turn.Unlock()
		}
	}
	return runners, func() {
		for _, r := range runners {
			r.turn.Unlock()
		}
	}
}

func (j jointRun) has(name string) bool {
	return slices.ContainsFunc(j, func(a *attempt) bool { return a.Name == name })
}

func (j jointRun) all(holds func(*attempt) bool) bool {
	return !slices.ContainsFunc(j, func(a *attempt) bool { return !holds(a) })
}

// run returns how each attempt has ended. It is interrupted if one of the bundles is stopped.
func (j jointRun) run() []*runResult {
	ctx, cancel := context.WithCancel(j[0].life)
	defer cancel()
	for _, a := range j {
		defer context.AfterFunc(a.life, cancel)()
	}
	leave := j[0].leader.running.enter(ctx)
	defer leave()
	var limit time.Duration
	for _, a := range j {
		// The wait for a place may have been long.
		a.target, a.mayPrune = a.latest()
		a.begin()
		a.objectCache.startRun()
		limit = max(limit, a.ApplyOptions().Allow(time.Duration(a.Timeout)))
	}
	bounded, expire := cluster.WithTimeout(ctx, limit)
	defer expire()
	ended := make(chan []*runResult)
	go func() { ended <- j.converge(bounded) }()
	ticker := time.NewTicker(checkInterval)
	defer ticker.Stop()
	for {
		select {
		case results := <-ended:
			for i, a := range j {
				a.conclude(results[i], ctx.Err() != nil && !results[i].works)
			}
			return results
		case <-ticker.C:
		}
		if slices.ContainsFunc(j, (*attempt).idle) {
			leave()
		}
		if j.superseded(bounded) {
			cancel()
		}
	}
}

// superseded reports whether the run is stuck, and another could do more. Otherwise it posts what the run waits for.
func (j jointRun) superseded(ctx context.Context) bool {
	for _, a := range j {
		a.noteRollouts()
	}
	if ctx.Err() != nil {
		return false
	}
	if j.all((*attempt).waiting) && j.all((*attempt).interruptible) && slices.ContainsFunc(j, func(a *attempt) bool { return a.outdated(ctx) }) {
		return true
	}
	for _, a := range j {
		if a.waiting() {
			a.report(a)
		}
	}
	return false
}

// converge applies the rest of a bundle whose prune is refused.
func (j jointRun) converge(ctx context.Context) []*runResult {
	results, err := j.sync(ctx)
	for i, a := range j {
		if at := slices.IndexFunc(results[i].Refusals, event.OnlyStopsPrune); at >= 0 {
			a.refusedPrune = []event.Cause{results[i].Refusals[at]}
		}
	}
	if slices.ContainsFunc(j, func(a *attempt) bool { return a.refusedPrune != nil }) {
		results, err = j.sync(ctx)
	}
	judged := make([]*runResult, len(j))
	for i, a := range j {
		own := err
		if len(j) > 1 && results[i].Converged {
			own = nil // the error is a linked bundle's
		}
		results[i].Refusals = append(results[i].Refusals, a.refusedPrune...)
		judged[i] = a.judge(results[i], own)
	}
	return judged
}

func (j jointRun) sync(ctx context.Context) ([]*slipway.Result, error) {
	if a := j[0]; a.request.Rollback.Done {
		result, err := a.library.SyncLatest(ctx, a.Name, a, a.options())
		return []*slipway.Result{result}, err
	}
	bundles := make([]slipway.SyncBundle, len(j))
	for i, a := range j {
		in := rendered(&a.Bundle, a.target.files)
		in.Secrets, in.Incomplete = a.target.secrets, !a.target.complete()
		bundles[i] = slipway.SyncBundle{Name: a.Name, Rendered: in, Coordinator: a, Options: a.options(), DependsOn: a.DependsOn}
	}
	return j[0].library.Sync(ctx, bundles...)
}
