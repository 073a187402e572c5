package cluster

import (
	"context"
	"sync"
	"time"
)

// Within is context.WithTimeout for a limit that is meant to catch a hang. Time
// for which the server has told a request to stay away does not count: the
// limit starts anew when the request may return.
func Within(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	c := &timeout{Context: parent, limit: limit, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(limit, func() { c.end(context.DeadlineExceeded) })
	detach := context.AfterFunc(parent, func() { c.end(parent.Err()) })
	return c, func() {
		detach()
		c.end(context.Canceled)
	}
}

// A timeout is a context with a time limit that can be stopped.
type timeout struct {
	context.Context
	limit time.Duration
	done  chan struct{}

	mu      sync.Mutex
	timer   *time.Timer
	stopped int
	err     error
}

type timeoutKey struct{}

func (c *timeout) Done() <-chan struct{} { return c.done }

func (c *timeout) Err() error {
	if err := c.Context.Err(); err != nil {
		c.end(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *timeout) Value(key any) any {
	if key == (timeoutKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *timeout) end(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		c.timer.Stop()
		close(c.done)
	}
}

func (c *timeout) stop(by int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.stopped += by; c.stopped > 0 || c.err != nil {
		c.timer.Stop()
	} else {
		c.timer.Reset(c.limit)
	}
}

// StopClocks stops every limit that Within has put on ctx, until resume is called.
func StopClocks(ctx context.Context) (resume func()) {
	c, ok := ctx.Value(timeoutKey{}).(*timeout)
	if !ok {
		return func() {}
	}
	c.stop(1)
	outer := StopClocks(c.Context)
	return func() {
		c.stop(-1)
		outer()
	}
}
