package agent

import (
	"context"
	"crypto/sha256"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/event"
)

const (
	// gather lets a burst of changes arrive, so that one run deals with all.
	gather = 50 * time.Millisecond
	// breather is the least time between a run and the retry that another bundle's progress brings on.
	breather = 250 * time.Millisecond
	// introductions is how long a new state waits for the other bundles to be read.
	introductions = 5 * time.Second
)

// A runner decides when a bundle is run. All its state is one goroutine's.
type runner struct {
	*bundle
	engine *engine.Engine
	ledger *ledger
	// last is nil before the first run.
	last     *verdict
	failures int
	// blind is true while some of the objects cannot be watched.
	blind bool
}

// A verdict is how a run ended.
type verdict struct {
	digest [sha256.Size]byte
	ended  time.Time
	// failed calls for a retry, and superseded for another run at once.
	failed, superseded bool
	// withheld is true if it was not allowed to prune, and spared if it left objects for another bundle.
	withheld, spared bool
	// inUse is true if it left an object that a pod or a Job still needs. No watch tells when that ends.
	inUse    bool
	problems []event.Cause
	objects  []event.Outcome
	warnings []event.Cause
}

// A motive is why a run starts.
type motive string

const (
	newState motive = "new state"
	retry    motive = "retry"
	drifted  motive = "drift"
	unseen   motive = "interval"
)

func (b *bundle) keepRunning(ctx context.Context) {
	if b.Suspend {
		b.post(event.Sync{State: event.SyncSuspended})
		return
	}
	client, err := b.client()
	if err != nil {
		b.post(event.Sync{State: event.SyncFailing, Problems: []event.Cause{{ID: "failed", Message: err.Error()}}})
		return
	}
	r := &runner{bundle: b, engine: b.term.engine.As(client), ledger: newLedger(b, client)}
	defer func() { r.ledger.unsettle(); r.ledger.sweep() }()
	for ctx.Err() == nil {
		if why, wait := r.next(ctx); why != "" {
			r.run(ctx, why)
		} else if r.report(nil); b.wake.await(ctx, min(wait, peace)) {
			_ = cluster.Pause(ctx, gather) // the loop's condition sees the end
		}
	}
}

// next returns why to run now, or else how long nothing is due.
func (r *runner) next(ctx context.Context) (motive, time.Duration) {
	d, mayPrune := r.latest()
	switch {
	case d == nil:
		return "", never
	case r.last == nil, r.last.digest != d.digest, r.last.withheld && mayPrune:
		return newState, 0
	}
	due, wait := r.ledger.inspect(ctx, false)
	switch {
	case due:
		return drifted, 0
	case r.last.superseded:
		return retry, 0
	}
	if r.newAPIs.Swap(false) && d.rendersChart {
		r.term.mu.Lock()
		r.ask()
		r.term.mu.Unlock()
	}
	why, pause := r.last.sequel(r.failures, r.nudged.Load())
	if why == "" && (r.blind || r.last.inUse) {
		why, pause = unseen, time.Duration(r.Interval)
	}
	if why == "" {
		return "", wait
	}
	if left := pause - time.Since(r.last.ended); left > 0 {
		return "", min(wait, left)
	}
	return why, 0
}

// sequel returns the run that has to follow this one, if any, and the pause before it.
func (v *verdict) sequel(failures int, nudged bool) (motive, time.Duration) {
	switch {
	case nudged && v.spared, nudged && v.failed:
		// Progress that keeps coming and does not help must not undo the back-off.
		return retry, max(breather, backOff(failures)/16)
	case v.failed:
		return retry, backOff(failures)
	}
	return "", 0
}

func (r *runner) run(ctx context.Context, why motive) {
	if why == newState {
		r.term.settle(ctx, introductions)
		r.failures = 0
	}
	a := r.newAttempt(why)
	if why == newState && (r.last != nil || r.term.board.get(r.Name).ReadyCommit != a.target.commit || a.target.commit == "") {
		r.report(a)
	}
	v := a.run(ctx)
	if ctx.Err() != nil {
		return
	}
	recovered := r.last != nil && r.last.failed && !v.failed
	if r.last = v; v.failed {
		r.failures++
	} else if !v.superseded {
		r.failures = 0
	}
	r.report(nil)
	if !v.failed {
		r.term.doctor.recheckRuns()
	}
	if why != retry || recovered || a.changes[event.Adopt] > 0 {
		r.term.nudge(r.bundle)
	}
	// The bundle that still has the object may have dropped it in a commit that has not been polled yet.
	if a.contested.Load() && why == newState {
		r.term.refresh()
	}
}

// report posts the bundle's standing, during a run or, if that is nil, after the last.
func (r *runner) report(running *attempt) {
	d, _ := r.latest()
	if d == nil {
		if r.term.board.get(r.Name).State == "" {
			r.post(event.Sync{State: event.SyncProgressing})
		}
		return
	}
	s, busy := event.Sync{Commit: d.commit}, true
	if r.last != nil && (running == nil || running.why != newState) {
		s.Problems, s.Objects, s.Warnings = r.last.problems, r.last.objects, r.last.warnings
		busy = r.last.digest != d.digest || r.last.superseded
	}
	if running != nil {
		// A retry leaves the last verdict standing until it has found something of its own.
		if holds := running.holds(); len(s.Objects) == 0 || slices.ContainsFunc(holds, hasCause) {
			s.Objects = holds
		}
	}
	var warnings []event.Cause
	warnings, r.blind = r.ledger.warnings()
	s.Problems, s.Warnings = slices.Concat(d.problems, d.faults, s.Problems), slices.Concat(warnings, s.Warnings)
	s.State = stateOf(s, busy)
	r.post(s)
}

func hasCause(o event.Outcome) bool { return o.Cause != nil }

func stateOf(s event.Sync, busy bool) event.SyncState {
	ofContent := func(c event.Cause) bool { return c.ID != event.IDSourceUnavailable && c.ID != event.IDSourceEmpty }
	switch {
	case slices.ContainsFunc(s.Problems, ofContent), slices.ContainsFunc(s.Objects, hasCause):
		return event.SyncFailing
	case len(s.Problems) > 0:
		return event.SyncStale
	case busy, len(s.Objects) > 0:
		return event.SyncProgressing
	}
	return event.SyncReady
}
