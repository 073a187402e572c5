package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	fewestInFlight = 2
	// widenEvery leaves seconds without a refusal. The API server doubles its
	// Retry-After, up to 32 s, while it has to refuse a request in every one.
	widenEvery = 2 * time.Second
)

// A limiter bounds the requests in flight. It narrows by one for each request
// that the server throttles, and so finds the caller's share of the server.
type limiter struct {
	slots    chan struct{}
	withheld atomic.Int32
}

func newLimiter() *limiter { return &limiter{slots: make(chan struct{}, InFlight)} }

func (l *limiter) enter(ctx context.Context) error {
	if l.withheld.Load() > 0 {
		defer StopClocks(ctx)()
	}
	select {
	case l.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (l *limiter) leave(throttled bool) {
	for throttled {
		n := l.withheld.Load()
		if n == InFlight-fewestInFlight {
			break
		}
		if l.withheld.CompareAndSwap(n, n+1) {
			if n == 0 {
				time.AfterFunc(widenEvery, l.widen)
			}
			return
		}
	}
	<-l.slots
}

func (l *limiter) widen() {
	<-l.slots
	if l.withheld.Add(-1) > 0 {
		time.AfterFunc(widenEvery, l.widen)
	}
}
