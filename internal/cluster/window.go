package cluster

import (
	"context"
	"sync/atomic"
	"time"
)

const (
	narrowestWindow = 2
	// widenEvery leaves seconds without a refusal. The API server doubles its
	// Retry-After, up to 32 s, while it has to refuse a request in every one.
	widenEvery = 2 * time.Second
)

// A window bounds the requests in flight. It narrows by one for each request
// that the server throttles, and so finds the caller's share of the server.
type window struct {
	slots    chan struct{}
	withheld atomic.Int32
}

func newWindow() *window { return &window{slots: make(chan struct{}, InFlight)} }

func (w *window) enter(ctx context.Context) error {
	if w.withheld.Load() > 0 {
		defer StopClocks(ctx)()
	}
	select {
	case w.slots <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (w *window) leave(throttled bool) {
	for throttled {
		n := w.withheld.Load()
		if n == InFlight-narrowestWindow {
			break
		}
		if w.withheld.CompareAndSwap(n, n+1) {
			if n == 0 {
				time.AfterFunc(widenEvery, w.widen)
			}
			return
		}
	}
	<-w.slots
}

func (w *window) widen() {
	<-w.slots
	if w.withheld.Add(-1) > 0 {
		time.AfterFunc(widenEvery, w.widen)
	}
}
