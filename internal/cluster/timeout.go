package cluster

import (
	"context"
	"time"
)

// WithTimeout is context.WithTimeout for a limit that the user chose. Its cause says so in plain words.
func WithTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, timeoutError{})
}

type timeoutError struct{}

func (timeoutError) Error() string { return "the time ran out" }

func (timeoutError) Unwrap() error { return context.DeadlineExceeded }

// Timeout is what net/http and client-go ask.
func (timeoutError) Timeout() bool { return true }
