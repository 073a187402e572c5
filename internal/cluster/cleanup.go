package cluster

import (
	"context"
	"time"
)

// CleanupTimeout bounds each of the writes that end a run.
const CleanupTimeout = 10 * time.Second

// Cleanup does what has to be done also after a context has ended.
func Cleanup(ctx context.Context, do func(context.Context) error) error {
	ctx, cancel := Within(context.WithoutCancel(ctx), CleanupTimeout)
	defer cancel()
	return do(ctx)
}
