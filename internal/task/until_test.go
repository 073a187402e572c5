package task

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
)

func stuck(id string, patience time.Duration) *Blocker {
	return &Blocker{Cause: &event.Cause{ID: id, Message: id}, Patience: patience}
}

func TestHowAndWhenAStepEnds(t *testing.T) {
	const timeout = 10 * time.Minute
	type attempt = func(task *Task, number int, waited time.Duration) *Blocker
	until := func(end time.Duration, blocker attempt) attempt {
		return func(task *Task, number int, waited time.Duration) *Blocker {
			if waited >= end {
				return nil
			}
			return blocker(task, number, waited)
		}
	}
	slow := func(task *Task, _ int, _ time.Duration) *Blocker { return task.Waiting("it is slow") }
	denied := func(*Task, int, time.Duration) *Blocker { return stuck("denied", time.Minute) }
	// diagnosed is slow, and has a finding while found says so.
	diagnosed := func(patience time.Duration, found func(context.Context, time.Duration) bool) attempt {
		return func(task *Task, _ int, waited time.Duration) *Blocker {
			b := task.Waiting("it is slow")
			b.Diagnose = func(ctx context.Context) *diagnose.Finding {
				if !found(ctx, waited) {
					return nil
				}
				return &diagnose.Finding{Cause: event.Cause{ID: "found"}, Patience: patience}
			}
			return b
		}
	}
	for name, test := range map[string]struct {
		attempt attempt
		// stop, if set, is the cause with which the context ends after a minute.
		stop error
		want string
		// It takes no less than after, and no more than within longer.
		after, within time.Duration
	}{
		"at once":           {attempt: until(0, slow)},
		"soon after it can": {attempt: until(100*time.Millisecond, slow), after: 100 * time.Millisecond, within: 2 * FirstPause},
		"after a long wait": {attempt: until(time.Minute, slow), after: time.Minute, within: LongestPause},
		"a final blocker":   {attempt: func(*Task, int, time.Duration) *Blocker { return Fatal(&event.Cause{ID: "fatal"}) }, want: "fatal"},
		"a few conflicts": {attempt: func(_ *Task, number int, _ time.Duration) *Blocker {
			return map[bool]*Blocker{true: Again}[number <= immediateAttempts]
		}},
		"endless conflicts":           {attempt: func(*Task, int, time.Duration) *Blocker { return Again }, want: "not-ready", after: timeout},
		"a cause that clears in time": {attempt: until(50*time.Second, denied), after: 50 * time.Second, within: stuckPause},
		"a cause that stays":          {attempt: denied, want: "denied", after: time.Minute, within: 2 * stuckPause},
		"each cause has its own patience": {want: "second", after: 110 * time.Second, within: 3 * stuckPause, attempt: func(_ *Task, _ int, waited time.Duration) *Blocker {
			return stuck(map[bool]string{true: "first", false: "second"}[waited < 50*time.Second], time.Minute)
		}},
		"a cause that comes and goes": {want: "denied", after: time.Minute, within: 10 * time.Second, attempt: func(task *Task, _ int, waited time.Duration) *Blocker {
			return map[bool]*Blocker{true: stuck("denied", time.Minute), false: task.Waiting("it restarts")}[waited/(5*time.Second)%2 == 0]
		}},
		"a finding": {attempt: diagnosed(time.Minute, func(context.Context, time.Duration) bool { return true }), want: "found", after: time.Minute, within: 10 * time.Second},
		"a finding that clears": {
			attempt: diagnosed(time.Minute, func(_ context.Context, waited time.Duration) bool { return waited < 30*time.Second }), want: "not-ready", after: timeout,
		},
		"a finding at the last look": {
			attempt: diagnosed(0, func(ctx context.Context, _ time.Duration) bool {
				end, _ := ctx.Deadline()
				return time.Until(end) == 2*time.Second
			}), want: "found", after: timeout,
		},
		"a time-out": {attempt: slow, want: "not-ready", after: timeout},
		"a request that hangs": {want: "timeout", after: timeout + 1, attempt: func(*Task, int, time.Duration) *Blocker {
			time.Sleep(timeout + 1)
			return stuck("cancelled", 0)
		}},
		"an interruption":               {attempt: slow, stop: context.Canceled, want: "interrupted", after: time.Minute},
		"a lost lock":                   {attempt: slow, stop: ErrLockLost, want: "lock-lost", after: time.Minute},
		"an interruption, with a cause": {attempt: func(*Task, int, time.Duration) *Blocker { return stuck("denied", Forever) }, stop: context.Canceled, want: "denied", after: time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), timeout)
				defer cancel()
				ctx, stop := context.WithCancelCause(ctx)
				defer stop(nil)
				if test.stop != nil {
					time.AfterFunc(time.Minute, func() { stop(test.stop) })
				}
				start, attempts := time.Now(), 0
				summary := newRun(t, nil, step(event.ActionWait, "a")).Execute(ctx, func(ctx context.Context, task *Task) *event.Cause {
					return task.Until(ctx, func() *Blocker { attempts++; return test.attempt(task, attempts, time.Since(start)) })
				})
				if got, took := causeID(summary.Outcomes[0].Cause), time.Since(start); got != test.want || took < test.after || took > test.after+test.within {
					t.Errorf("got %q after %v, want %q after %v", got, took, test.want, test.after)
				}
			})
		})
	}
}

func TestAWatchedStepTriesAgainWhenItIsWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, wake := time.Now(), make(chan struct{})
		time.AfterFunc(time.Second, func() { close(wake) })
		var attempts []time.Duration
		newRun(t, nil, step(event.ActionWait, "a")).Execute(t.Context(), func(ctx context.Context, task *Task) *event.Cause {
			return task.Until(ctx, func() *Blocker {
				if attempts = append(attempts, time.Since(start)); len(attempts) > 1 {
					return nil
				}
				b := task.Waiting("it is slow")
				b.Wake, b.Poll = wake, time.Hour
				return b
			})
		})
		if !slices.Equal(attempts, []time.Duration{0, time.Second}) {
			t.Errorf("the attempts were at %v", attempts)
		}
	})
}

func TestAStepThatWaitsMakesRoomAndTellsOnlyNews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		run := newRun(t, func(e event.Event) {
			if e.Type == event.Waiting {
				told = append(told, e.Message+"/"+causeID(e.Cause))
			}
		}, step(event.ActionWait, "a"), step(event.ActionApply, "b"))
		run.Limit = 1
		run.Execute(t.Context(), func(ctx context.Context, task *Task) *event.Cause {
			attempts := 0
			return task.Until(ctx, func() *Blocker {
				switch attempts++; {
				case task.Step.Index == 1:
				case attempts < 4:
					return task.Waiting("slow")
				case attempts < 8:
					return &Blocker{Cause: &event.Cause{ID: "refused", Message: "port " + strconv.Itoa(attempts)}, Patience: Forever}
				case !task.Succeeded(configMap("b"), event.ActionApply):
					t.Error("the other step got no turn")
				}
				return nil
			})
		})
		if want := []string{"slow/", "port 4/refused"}; !slices.Equal(told, want) {
			t.Errorf("it told %q, want %q", told, want)
		}
	})
}
