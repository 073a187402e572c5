package task

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/graph"
	"github.com/slipway-k8s/slipway/internal/plan"
)

const (
	// FirstPause is the shortest time between attempts.
	FirstPause = 10 * time.Millisecond
	// LongestPause is the longest while all is well.
	LongestPause = 500 * time.Millisecond
	// stuckPause is the longest once a cause is known.
	stuckPause     = time.Second
	firstDiagnosis = time.Second
	// maxGap is how long a cause may go unseen and still be the same, as between a container's crashes.
	maxGap = 15 * time.Second
	// immediateAttempts is how often Again is granted without a pause.
	immediateAttempts = 10
)

// ErrLockLost is the cause with which a run's context ends if its lock expires.
var ErrLockLost = errors.New("this run lost the bundle's lock, so it stopped; another run may have taken over")

// A Blocker is why an attempt at a step did not finish it.
type Blocker struct {
	// Waiting says in a line what the step waits for.
	Waiting string
	// Cause is shown at once, unless the blocker is Expected: it is then what
	// the step fails with if nothing better is found.
	Cause    *event.Cause
	Expected bool
	// Patience is how long it may take to clear, once nothing else in the run advances.
	Patience time.Duration
	// Final ends the step.
	Final bool
	// Diagnose, if set, looks for a deeper cause. It runs beside the attempts.
	Diagnose Diagnosis
	// Webhook names the one that the API server failed to call, if that is known.
	Webhook string
	// Wake, if set, is closed when another attempt is worth it, and Poll bounds the pause.
	Wake <-chan struct{}
	Poll time.Duration
}

// Again asks for the next attempt at once.
var Again = &Blocker{}

// Fatal returns the blocker that ends a step with a cause.
func Fatal(cause *event.Cause) *Blocker { return &Blocker{Cause: cause, Final: true} }

// Waiting returns the blocker of something that simply takes its time.
func (t *Task) Waiting(what string) *Blocker {
	fix := advice.LongerTimeout()
	if t.Item != nil && (t.Step.Action == event.ActionWait || t.Step.Action == event.ActionProbe) {
		fix += t.OrSkip("")
	}
	return &Blocker{Waiting: what, Cause: t.Cause("not-ready", t.Step.ID.String()+" is not ready: "+what, fix), Expected: true, Patience: Forever}
}

// OrSkip returns the end of a fix, which names the option that lets a run go on without
// the step's object. It is empty where none would: for a test, and for an exempt object that a later step needs.
func (t *Task) OrSkip(verb string) string {
	switch {
	case t.run.Plan.Operation == plan.Test:
		return ""
	case t.Item != nil && t.Item.Hook != nil:
		return ", or " + verb + advice.NoHooks.String() + " to skip all hooks"
	case t.Item != nil && t.run.Planner.Exempt(t.Item):
		return ""
	}
	return ", or " + verb + advice.NoWaitFor.With(t.Step.ID.Kind+"/"+t.Step.ID.Name) + " to not wait for it"
}

// Until makes attempts until one meets no blocker, and otherwise returns the
// best cause that it knows. It is the one loop in which steps wait and retry.
func (t *Task) Until(ctx context.Context, attempt func() *Blocker) *event.Cause {
	r := &retry{task: t, began: time.Now(), looked: time.Now()}
	for immediate := 0; ; {
		r.tried = time.Now()
		b := attempt()
		switch {
		case b == nil:
			if r.last != nil {
				t.run.graph.SetStall(t.node, graph.Stall{})
			}
			return nil
		case b.Final:
			return b.Cause
		case ctx.Err() != nil:
			return r.finalCause(ctx)
		case b == Again && immediate < immediateAttempts:
			immediate++
			continue
		case b == Again:
			b = t.Waiting("others keep changing it")
		}
		r.last = b
		r.publish()
		t.Park()
		if !r.pause(ctx) {
			return r.finalCause(ctx)
		}
	}
}

// A retry is the state of one Until: what holds the step up, and since when.
type retry struct {
	task         *Task
	last         *Blocker
	began, tried time.Time
	said         string
	// seen holds, for each cause, when it first and last showed.
	seen map[string]span
	// pending delivers the diagnosis that began at looked. The finding is from one that began at found.
	pending       chan *diagnose.Finding
	finding       *diagnose.Finding
	looked, found time.Time
}

type span struct{ first, last time.Time }

// current prefers a finding, and dates it by its diagnosis: only a fresh one can end a run.
func (r *retry) current() (*event.Cause, graph.Stall) {
	if r.finding != nil && r.last.Diagnose != nil {
		return r.task.run.Planner.Locate(new(r.finding.Cause)), graph.Stall{Patience: r.finding.Patience, Tried: r.found, Explained: true}
	}
	return r.last.Cause, graph.Stall{Patience: r.last.Patience, Tried: r.tried, Explained: !r.last.Expected}
}

func (r *retry) publish() {
	cause, stall := r.current()
	stall.Since = r.firstSeen(cause.ID, stall.Tried)
	r.task.run.graph.SetStall(r.task.node, stall)
	key, message := r.last.Waiting, cmp.Or(r.last.Waiting, cause.Message)
	if stall.Explained {
		key = cause.ID + " " + event.WithoutNumbers(cause.Message)
	} else {
		cause = nil
	}
	if key != r.said {
		r.said = key
		r.task.Progress(message, cause)
	}
}

// firstSeen measures a gap up to the attempt's start, since a hanging request is none.
func (r *retry) firstSeen(id string, tried time.Time) time.Time {
	s := r.seen[id]
	if tried.Sub(s.last) > maxGap {
		s.first = tried
	}
	if s.last = time.Now(); r.seen == nil {
		r.seen = map[string]span{}
	}
	r.seen[id] = s
	return s.first
}

// pause grows with the time waited, so that what comes soon is seen at once.
func (r *retry) pause(ctx context.Context) bool {
	b, waited := r.last, time.Since(r.began)
	limit := cmp.Or(b.Poll, LongestPause)
	if !b.Expected {
		limit = cmp.Or(b.Poll, stuckPause)
	}
	if b.Wake == nil {
		limit = min(limit, max(FirstPause, waited/10))
	}
	if b.Diagnose != nil && r.pending == nil && time.Since(r.looked) >= min(max(firstDiagnosis, waited/5), 5*time.Second) {
		pending := make(chan *diagnose.Finding, 1)
		r.pending, r.looked = pending, time.Now()
		go func() { pending <- b.Diagnose(ctx) }()
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(limit):
	case <-b.Wake:
	case finding := <-r.pending:
		r.learn(finding)
	}
	return true
}

// learn keeps a finding over a gap only if it is of the kind that comes and goes with a back-off.
func (r *retry) learn(finding *diagnose.Finding) {
	r.pending = nil
	switch {
	case finding != nil:
		r.finding, r.found = finding, r.looked
	case r.finding == nil:
	case r.finding.Patience < maxGap, r.finding.Patience == Forever, time.Since(r.found) > maxGap:
		r.finding = nil
	}
}

// finalCause looks once more at a step that ran out of time, so that it never ends in a bare time-out.
func (r *retry) finalCause(ctx context.Context) *event.Cause {
	if r.last == nil {
		return r.task.abandoned(ctx, nil, "the API server had not responded")
	}
	if _, stall := r.current(); r.last.Diagnose != nil && !stall.Explained && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		looking, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		r.finding = r.last.Diagnose(looking)
	}
	cause, stall := r.current()
	if stall.Explained {
		return cause
	}
	return r.task.abandoned(ctx, cause, r.last.Waiting)
}

// abandoned says why a step ended with nothing known to be wrong.
func (t *Task) abandoned(ctx context.Context, known *event.Cause, state string) *event.Cause {
	subject := "could not " + t.Step.Summary
	switch reason := context.Cause(ctx); {
	case errors.Is(reason, context.Canceled):
		return t.Cause(event.IDInterrupted, "the run was interrupted and "+subject+": "+state, advice.RunAgain.String()+" to finish")
	case errors.Is(reason, ErrLockLost):
		return t.Cause("lock-lost", reason.Error(), advice.RunAgain.String()+" to finish")
	case known != nil:
		return known
	}
	return t.Cause("timeout", "the time ran out and the run "+subject+": "+state, advice.RunAgain.String()+", with a longer "+advice.Timeout.String())
}
