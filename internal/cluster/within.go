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
	c := &clock{Context: parent, limit: limit, done: make(chan struct{})}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(limit, func() { c.end(context.DeadlineExceeded) })
	detach := context.AfterFunc(parent, func() { c.end(parent.Err()) })
	return c, func() {
		detach()
		c.end(context.Canceled)
	}
}

// A clock is a context with a time limit that can be stopped.
type clock struct {
	context.Context
	limit time.Duration
	done  chan struct{}

	mu      sync.Mutex
	timer   *time.Timer
	stopped int
	err     error
}

type clockKey struct{}

func (c *clock) Done() <-chan struct{} { return c.done }

func (c *clock) Err() error {
	if err := c.Context.Err(); err != nil {
		c.end(err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.err
}

func (c *clock) Value(key any) any {
	if key == (clockKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func (c *clock) end(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err = err
		c.timer.Stop()
		close(c.done)
	}
}

func (c *clock) stop(by int) {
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
	c, ok := ctx.Value(clockKey{}).(*clock)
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
