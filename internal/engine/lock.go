package engine

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
)

// locked lifts exemptions last, since releasing the lock may need one.
func (r *run) locked(ctx context.Context, work func(context.Context) error) (err error) {
	defer func() { err = errors.Join(err, lastly(ctx, r.liftExemptions)) }()
	lock, err := r.store.Lock(ctx, r.Name, func(holder string) {
		r.queued = true
		r.emit(event.Event{Type: event.Waiting, Message: "waiting for the bundle's lock, which " + holder + " holds"})
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := lastly(ctx, lock.Release); err != nil {
			r.warn(event.Cause{ID: "lock-kept", Message: "the lock could not be released, and expires by itself: " + err.Error()})
		}
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-lock.Lost():
			cancel(errLockLost)
		case <-ctx.Done():
		}
	}()
	return work(ctx)
}

func lastly(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := cluster.Within(context.WithoutCancel(ctx), farewell)
	defer cancel()
	return do(ctx)
}
