package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An attempt is one run of a bundle, and the slipway.Coordinator of that run.
type attempt struct {
	*runner
	progress
	why      trigger
	target   *desired
	mayPrune bool
	// joint holds the attempts that it runs with, and itself.
	joint jointRun
	// refusedPrune says why the run is repeated without a prune, if it is.
	refusedPrune []event.Cause
	// unsure is true if not all sources answered in time, spared if an object was
	// left for another bundle, and contested if another bundle would not give one up.
	unsure, spared, contested atomic.Bool
	// needs returns the prerequisites of its objects. A run with nothing new to do never asks.
	needs func() map[wiring.Node][]plan.Prerequisite
	// steps holds the outstanding ones by their indexes. The leader's lock guards it.
	steps map[int]wiring.Node
	// pruneWaits names the bundles that have to run before the rest of its prune.
	pruneWaits []string
	// permitted holds the IDs of the objects that a ServiceAccount's bundle declares and may write.
	permitted sync.Map
}

func (r *runner) newAttempt(why trigger) *attempt {
	a := &attempt{runner: r, why: why}
	a.needs = sync.OnceValue(func() map[wiring.Node][]plan.Prerequisite { return r.leader.order()[r.Name] })
	r.leader.mu.Lock()
	r.awaited = nil
	r.leader.mu.Unlock()
	r.nudged.Store(false)
	a.target, a.mayPrune = r.latest()
	a.begin()
	return a
}

// noteRollouts counts the wait for pods as work in progress.
func (a *attempt) noteRollouts() {
	if a.why != retry && a.rollsOut() {
		a.leader.mu.Lock()
		defer a.leader.mu.Unlock()
		a.noteActivity(false)
	}
}

// outdated reports whether another run could do something that this one will not.
func (a *attempt) outdated(ctx context.Context) bool {
	if d, _ := a.latest(); d.digest != a.target.digest {
		return true
	}
	if _, due := a.awaits(); due || slices.ContainsFunc(a.toRunJointly(), func(b *bundle) bool { return !a.joint.has(b.Name) }) {
		return true
	}
	// What has failed in this run is not tried again while the rest of it waits.
	if since, failed := a.sinceFailure(); failed && !a.RollbackOnFailure && (since > time.Minute || a.nudged.Load() && since > backOff(a.failures)) {
		a.failures++
		return true
	}
	due, _ := a.objectCache.inspect(ctx, true)
	return due
}

func (a *attempt) options() slipway.ApplyOptions {
	options := a.ApplyOptions()
	options.OnEvent, options.NoPrune = a.observe, options.NoPrune || !a.mayPrune || a.refusedPrune != nil
	return options
}

func (a *attempt) judge(result *event.Result, err error) *runResult {
	v := &runResult{digest: a.target.digest, withheld: !a.mayPrune, failed: err != nil || a.unsure.Load(), spared: a.spared.Load(), warnings: result.Warnings}
	for _, o := range result.Objects {
		switch o.State {
		case event.StateFailed, event.StateBlocked:
			v.objects = append(v.objects, o)
		case event.StateKept:
			if o.Cause != nil && o.Cause.ID != event.IDNotOwned {
				v.warnings, v.inUse = append(v.warnings, *o.Cause), v.inUse || o.Cause.ID == event.IDInUse
			}
		}
	}
	slices.SortStableFunc(v.objects, func(x, y event.Outcome) int {
		return oneIf(x.State == event.StateBlocked) - oneIf(y.State == event.StateBlocked)
	})
	v.problems = result.Refusals
	// The runs after a rollback succeed, and the status has to go on saying what failed.
	switch {
	case result.Rollback != nil:
		a.rolledBack = v.objects
	case !slices.ContainsFunc(v.problems, func(c event.Cause) bool { return c.ID == event.IDRolledBack }):
		a.rolledBack = nil
	case len(v.objects) == 0:
		v.objects = a.rolledBack
	}
	if invalid, ok := errors.AsType[*slipway.InputError](err); ok {
		v.problems, v.failed = invalid.Problems, false
	} else if errors.Is(err, slipway.ErrNothingToApply) {
		// What has moved to other bundles may be left behind by them.
		v.failed = false
	} else if err != nil && len(v.objects)+len(v.problems) == 0 {
		v.problems = []event.Cause{{ID: "failed", Message: err.Error()}}
	}
	v.problems = slices.DeleteFunc(v.problems, func(c event.Cause) bool {
		return slices.ContainsFunc(a.target.faults, func(known event.Cause) bool { return known.String() == c.String() })
	})
	v.works = err == nil && len(v.problems)+len(a.target.faults) == 0 && !a.target.unread && !a.request.Rollback.Done
	if v.objects = asWaiting(v.objects, awaitsBundle); v.failed {
		a.markWaiting(v)
	}
	if len(a.pruneWaits) > 0 {
		v.spared, v.inUse, v.objects = true, true, append(v.objects, event.Outcome{
			Object: event.Object{Kind: "Run"}, State: event.StateWaiting,
			Message: "some objects are not pruned yet, since these bundles still need them: " + strings.Join(a.pruneWaits, ", "),
		})
	}
	return v
}

// markWaiting tells a run that only waits for other bundles from one that has failed. It is tried
// again all the same if it has met with something missing, which no prerequisite stands for.
func (a *attempt) markWaiting(v *runResult) {
	retries, coming := a.unsure.Load() || slices.ContainsFunc(v.objects, hasCause), a.stillComing(false)
	objects := asWaiting(v.objects, coming)
	if len(objects) > 0 && len(v.problems) == 0 && !slices.ContainsFunc(objects, hasCause) {
		// Its warnings are of what it has left for later.
		v.objects, v.warnings, v.waiting, v.failed = objects, nil, true, retries
		// It may be held up only through a linked bundle, whose prerequisites do not wake it.
		if awaits, _ := a.awaits(); len(a.joint) > 1 && !awaits {
			v.failed = true
		}
	}
}

func (a *attempt) conclude(v *runResult, superseded bool) {
	v.ended = time.Now()
	result := "converged"
	switch {
	case a.life.Err() != nil:
		return
	case superseded:
		result = "superseded"
		v.superseded, v.failed, v.problems, v.warnings, v.objects = true, false, nil, nil, asWaiting(a.holds(), a.stillComing(true))
	case v.waiting:
		result = "waiting"
	case v.failed:
		result = "failed"
	}
	// A run that never got to its steps says nothing about the objects.
	if !superseded && (a.planned() || !v.failed) {
		a.objectCache.forgetUnvisited()
	}
	a.leader.metrics.runs.WithLabelValues(a.Name, result).Inc()
	a.leader.metrics.duration.Observe(time.Since(a.began).Seconds())
	changes := a.summary()
	a.leader.log.Info("run ended", "bundle", a.Name, "commit", a.target.commit, "trigger", string(a.why), "result", result,
		"changes", changes, "seconds", time.Since(a.began).Round(time.Millisecond).Seconds())
	if changes != "" && (a.why == newState || a.why == needsMet) {
		a.leader.statusWriter.enqueue(notice{bundle: a.Name, commit: a.target.commit, reason: "Applied", text: changes})
	}
}

func (a *attempt) observe(e event.Event) {
	a.progress.observe(e)
	switch {
	case e.Step == nil:
	case e.Type == event.Done:
		if a.finished(e.Step, false); e.Step.Change == event.Adopt {
			a.leader.nudge(a.bundle)
		}
	case e.Type == event.Failed && e.Cause.ID == event.IDOwnedByOther:
		a.finished(e.Step, true) // the object is there, whoever's it is
	}
}

func (a *attempt) Cached(ref kube.Ref) *unstructured.Unstructured { return a.objectCache.cached(ref) }

func (a *attempt) Applied(ref kube.Ref, object *unstructured.Unstructured) {
	d := a.objectCache.record(ref, object)
	if d == nil {
		return
	}
	text := fmt.Sprintf("%s had drifted, and was corrected: %s", ref.ID(), strings.Join(d.fields[:min(len(d.fields), 5)], ", "))
	if d.fields[0] == existence {
		text = ref.ID().String() + " was missing, and is created again"
	}
	a.leader.metrics.corrections.WithLabelValues(a.Name).Inc()
	a.leader.statusWriter.announce(notice{bundle: a.Name, commit: a.target.commit, reason: "DriftCorrected", text: text})
}
