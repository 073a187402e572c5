package repair

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/task"
)

const (
	// sweepTime covers one pass of the namespace controller, which starts five seconds after a change.
	sweepTime = 10 * time.Second
	// watchTime is how long a repair watches a namespace that nothing seems to hold.
	watchTime = time.Minute
)

// nudgeNamespace touches a terminating namespace and sees it go. One that something else
// holds is no failure of this step: the check that follows names the cause.
func (s *step) nudgeNamespace(ctx context.Context) *event.Cause {
	ref := s.ref()
	began := time.Now()
	var nudged time.Time
	return s.task.Until(ctx, func() *task.Blocker {
		live, err := s.Client.Get(ctx, ref)
		if err != nil {
			return s.task.Failed(err)
		}
		if live == nil || live.GetDeletionTimestamp() == nil {
			s.task.Result.Change, s.task.Result.Message = event.Delete, "it is gone"
			return nil
		}
		if time.Since(nudged) >= sweepTime {
			if !nudged.IsZero() {
				if f := examine.Object(ctx, s.Client, live); s.heldByAnother(f) || time.Since(began) >= watchTime {
					s.task.Result.Kept = s.task.About("still-terminating", "is still terminating", "")
					if f != nil {
						s.task.Result.Kept = &f.Cause
					}
					return nil
				}
			}
			s.writer.Nudge(ctx, ref)
			nudged = time.Now()
		}
		return s.task.Waiting("Kubernetes is deleting the objects in it")
	})
}

// heldByAnother does not blame the object that was just fixed, since the namespace's conditions lag.
func (s *step) heldByAnother(f *diagnose.Finding) bool {
	return f != nil && !f.Is(diagnose.DeletionStuck) && (f.Is(diagnose.FinalizerOrphaned) || f.Subject() != s.input.Finding.Subject())
}
