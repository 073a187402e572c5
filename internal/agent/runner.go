package agent

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
)

const (
	// debounce lets a burst of changes arrive, so that one run deals with all.
	debounce = 50 * time.Millisecond
	// minRetryDelay is the least time between a run and the retry that another bundle's progress brings on.
	minRetryDelay = 250 * time.Millisecond
	// recheck is how often a bundle looks at a condition that time alone may end.
	recheck = time.Second
	// firstReadWait is how long a new state waits for the other bundles to be read.
	firstReadWait = 5 * time.Second
)

// A runner decides when a bundle is run.
type runner struct {
	*bundle
	// life ends when the bundle is stopped.
	life context.Context
	// turn guards the rest. It is held by the bundle's own goroutine, or by that of a linked bundle during their run.
	turn        sync.Mutex
	library     *slipway.Client
	objectCache *objectCache
	// last is nil before the first run.
	last     *runResult
	failures int
	// rolledBack holds the objects that failed in the run which was last rolled back.
	rolledBack []event.Outcome
	// unwatched is true while some of the objects cannot be watched.
	unwatched bool
}

// A runResult is how a run ended.
type runResult struct {
	digest [sha256.Size]byte
	ended  time.Time
	// failed calls for a retry, and superseded for another run at once.
	failed, superseded bool
	// waiting is true if all that it left undone waits for other bundles, and works if the whole of its state does.
	waiting, works bool
	// withheld is true if it was not allowed to prune, and spared if it left objects for another bundle.
	withheld, spared bool
	// inUse is true if it left an object that a pod or a Job still needs. No watch tells when that ends.
	inUse    bool
	problems []event.Cause
	objects  []event.Outcome
	warnings []event.Cause
}

// A trigger is why a run starts.
type trigger string

const (
	newState trigger = "new state"
	retry    trigger = "retry"
	drifted  trigger = "drift"
	periodic trigger = "interval"
	needsMet trigger = "needs met"
)

func (b *bundle) keepRunning(ctx context.Context) {
	if b.Suspend {
		b.post(event.Sync{State: event.SyncSuspended})
		return
	}
	if b.request.Rollback.Running {
		b.post(event.Sync{State: event.SyncSuspended})
	}
	client, err := b.client()
	library := b.leader.library
	if err == nil && b.Account() != "" {
		library, err = b.leader.newLibrary(b.connection)
	}
	if err != nil {
		b.post(event.Sync{State: event.SyncFailing, Problems: []event.Cause{{ID: "failed", Message: err.Error()}}})
		return
	}
	r := &runner{bundle: b, life: ctx, library: library, objectCache: newObjectCache(b, client)}
	b.worker = r
	close(b.started)
	for ctx.Err() == nil {
		r.turn.Lock()
		why, wait := r.next(ctx)
		last := r.last
		if why == "" {
			r.report(nil)
		}
		if r.turn.Unlock(); why != "" {
			r.run(ctx, why, last)
		} else if b.wake.await(ctx, min(wait, quietPeriod)) {
			_ = cluster.Pause(ctx, debounce) // the loop's condition sees the end
		}
	}
	r.turn.Lock()
	defer r.turn.Unlock()
	r.objectCache.startRun()
	r.objectCache.forgetUnvisited()
}

// next returns why to run now, or else how long nothing is due.
func (r *runner) next(ctx context.Context) (trigger, time.Duration) {
	d, mayPrune := r.latest()
	switch {
	case d == nil:
		return "", never
	case r.endRollback(ctx, d) != nil:
		return "", recheck
	case r.request.Rollback.Running:
		return "", never
	case r.last == nil, r.last.digest != d.digest, r.last.withheld && mayPrune:
		return newState, 0
	}
	due, wait := r.objectCache.inspect(ctx, false)
	awaits, met := r.awaits()
	switch {
	case due:
		return drifted, 0
	case met:
		return needsMet, 0
	case r.last.superseded:
		return retry, 0
	case awaits, r.sourcesComing(d) != "":
		wait = min(wait, recheck)
	}
	if r.newAPIs.Swap(false) && d.rendersChart {
		r.leader.mu.Lock()
		r.ask()
		r.leader.mu.Unlock()
	}
	why, pause := r.last.nextRun(r.failures, r.nudged.Load())
	if why == "" && (r.unwatched || r.last.inUse) {
		why, pause = periodic, time.Duration(r.Interval)
	}
	if why == "" {
		return "", wait
	}
	if left := pause - time.Since(r.last.ended); left > 0 {
		return "", min(wait, left)
	}
	return why, 0
}

// nextRun returns the run that has to follow this one, if any, and the pause before it.
func (v *runResult) nextRun(failures int, nudged bool) (trigger, time.Duration) {
	switch {
	case nudged && v.spared, nudged && v.failed:
		// Progress that keeps coming and does not help must not undo the back-off.
		return retry, max(minRetryDelay, backOff(failures)/16)
	case v.failed:
		return retry, backOff(failures)
	}
	return "", 0
}

// run runs the bundle with its linked bundles, unless one of them has done so since the run last.
func (r *runner) run(ctx context.Context, why trigger, last *runResult) {
	if why == newState {
		r.leader.awaitSources(ctx, firstReadWait)
		r.awaitLinked(ctx)
	}
	runners, release := takeTurns(r.toRunJointly())
	defer release()
	if !slices.Contains(runners, r) || r.last != last {
		return
	}
	attempts := make(jointRun, len(runners))
	for i, each := range runners {
		if d, _ := each.latest(); each == r {
			attempts[i] = each.start(why)
		} else if each.last == nil || each.last.digest != d.digest {
			attempts[i] = each.start(newState)
		} else {
			attempts[i] = each.start(retry)
		}
		attempts[i].joint = attempts
	}
	for i, v := range attempts.run() {
		if each := runners[i]; each.life.Err() == nil {
			each.finish(attempts[i], v)
			each.wake.raise()
		}
	}
}

func (r *runner) start(why trigger) *attempt {
	if why == newState {
		r.failures = 0
	}
	a := r.newAttempt(why)
	if said := r.leader.statusWriter.get(r.Name); why == newState && (r.last != nil || said.Hold != r.hold() || said.ReadyCommit != a.target.commit || a.target.commit == "") {
		r.report(a)
	}
	return a
}

func (r *runner) finish(a *attempt, v *runResult) {
	recovered := r.last != nil && (r.last.failed || r.last.superseded) && !v.failed
	if r.last = v; v.failed {
		r.failures++
	} else if !v.superseded {
		r.failures = 0
	}
	if r.report(nil); !v.superseded {
		r.noteResult(v)
		r.leader.doctor.recheckRuns(v.failed)
	}
	if a.why != retry || recovered || a.changes[event.Adopt] > 0 {
		r.leader.nudge(r.bundle)
	}
	// The bundle that still has the object may have dropped it in a commit that has not been polled yet.
	if a.contested.Load() && a.why == newState {
		r.leader.refresh()
	}
}

// report posts the bundle's status, during a run or, if that is nil, after the last.
func (r *runner) report(running *attempt) {
	d, _ := r.latest()
	if r.request.Rollback.Running {
		return
	} else if d == nil {
		if r.leader.statusWriter.get(r.Name).State == "" {
			r.post(event.Sync{State: event.SyncProgressing})
		}
		return
	}
	s, busy := event.Sync{Commit: d.commit, SourcesDigest: d.sources}, true
	if r.last != nil && (running == nil || running.why != newState) {
		s.Problems, s.Objects, s.Warnings = r.last.problems, r.last.objects, r.last.warnings
		busy = r.last.digest != d.digest || r.last.superseded
	}
	if running != nil {
		// A retry leaves the last result in place until it has found something of its own.
		if holds := asWaiting(running.holds(), r.stillComing(true)); len(s.Objects) == 0 || r.last.waiting && len(holds) > 0 || slices.ContainsFunc(holds, hasCause) {
			s.Objects = holds
		}
	}
	var warnings []event.Cause
	warnings, r.unwatched = r.objectCache.warnings()
	problems := d.problems
	if what := r.sourcesComing(d); what != "" {
		problems, s.Objects = nil, append([]event.Outcome{{Object: event.Object{Kind: "Run"}, State: event.StateWaiting, Message: what}}, s.Objects...)
	}
	s.Problems, s.Warnings = slices.Concat(problems, d.faults, s.Problems), slices.Concat(warnings, s.Warnings)
	if s.State = stateOf(s, busy); s.State == event.SyncReady && r.request.Rollback.Done {
		s.State = event.SyncRolledBack
	}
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
