package agent

import (
	"context"
	"sync"
	"time"
)

// A signal wakes one goroutine. Those that come while it is busy count as one.
type signal chan struct{}

func newSignal() signal { return make(signal, 1) }

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// clear forgets that the signal was raised.
func (s signal) clear() {
	select {
	case <-s:
	default:
	}
}

// await returns when the signal is raised or the time has passed, and false once ctx has ended.
func (s signal) await(ctx context.Context, limit time.Duration) bool {
	select {
	case <-s:
	case <-time.After(limit):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}

// never stands for no limit.
const never = 24 * time.Hour

// backOff returns the pause after some failures in a row: from a second up to a minute.
func backOff(failures int) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 6), time.Minute)
}

// A semaphore bounds how much work is under way, and with it the memory in use.
type semaphore chan struct{}

// enter returns the function that leaves, which may be called again. It does not wait once ctx has ended.
func (s semaphore) enter(ctx context.Context) (leave func()) {
	select {
	case s <- struct{}{}:
		return sync.OnceFunc(func() { <-s })
	case <-ctx.Done():
		return func() {}
	}
}
