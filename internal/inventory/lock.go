package inventory

import (
	"context"
	"errors"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
)

var errLost = errors.New("this run no longer holds the lock")

// A Lock keeps other runs away from one bundle.
type Lock struct {
	store            *Store
	bundle, identity string
	ref              kube.Ref

	lost chan struct{}
	stop context.CancelFunc
	// mu guards lease. The renewing goroutine holds it until it ends.
	mu    sync.Mutex
	lease *lease
}

// Lost is closed when the lock was taken away, or could not be renewed and is
// about to expire. The run must then stop writing. Release does not close it.
func (l *Lock) Lost() <-chan struct{} { return l.lost }

func (l *Lock) startRenewing(ctx context.Context) {
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	l.lost = make(chan struct{})
	l.mu.Lock()
	go func() {
		defer l.mu.Unlock()
		for renewed := time.Now(); cluster.Pause(ctx, renewEvery-time.Since(renewed)) == nil; {
			var err error
			if renewed, err = l.renewBy(ctx, renewed.Add(giveUpAfter)); err != nil && ctx.Err() == nil {
				close(l.lost)
				return
			}
		}
	}()
}

// renewBy returns a time before which nobody can have seen the renewal.
func (l *Lock) renewBy(ctx context.Context, deadline time.Time) (time.Time, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	start, before := time.Now(), l.lease.Spec.RenewTime
	for {
		var sent time.Time
		err := l.store.retryWrite(ctx, l.ref, func() error {
			sent = time.Now()
			return l.renew(ctx)
		})
		if isRace(err) || kube.Absent(err) {
			// An earlier attempt may have landed without a reply.
			if err := l.catchUp(ctx); errors.Is(err, errLost) || !l.lease.Spec.RenewTime.Equal(before) {
				return start, err
			}
		}
		if err == nil || cluster.Pause(ctx, retryPause) != nil {
			return sent, err
		}
	}
}

func (l *Lock) renew(ctx context.Context) error {
	next := l.lease.DeepCopy()
	next.Spec.RenewTime = new(metav1.NowMicro())
	renewed, err := asLease(l.store.client.UpdateNow(ctx, l.ref, next))
	if err == nil {
		l.lease = renewed
	}
	return err
}

// catchUp looks at the lease after a conflict, which a lost reply also causes.
func (l *Lock) catchUp(ctx context.Context) error {
	current, err := asLease(l.store.client.GetNow(ctx, l.ref))
	if err != nil {
		return err
	}
	if holderOf(current) != l.identity {
		return errLost
	}
	l.lease = current
	return nil
}

// Release gives the lock up, unless another run holds it by now. It may be
// called again. Pass a context that has not ended.
func (l *Lock) Release(ctx context.Context) error {
	l.stop()
	l.mu.Lock()
	defer l.mu.Unlock()
	for attempt := 1; l.lease != nil; attempt++ {
		err := l.store.retryWrite(ctx, l.ref, func() error { return l.store.client.DeleteUnchanged(ctx, l.ref, l.lease) })
		switch {
		case err == nil, isRace(err) && errors.Is(l.catchUp(ctx), errLost):
			l.lease = nil
		case !isRace(err), attempt == raceAttempts:
			return failed("unlock", l.bundle, err)
		}
	}
	return nil
}
