package slipway

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// List describes every bundle in the state namespace and its fallback, by name.
func (c *Client) List(ctx context.Context) ([]Summary, error) {
	summaries, err := c.engine.List(ctx)
	advice.FromContext(ctx).Fill(summaries)
	return summaries, exported(ctx, err)
}

// Status compares a bundle's latest revision with the cluster, and probes its
// APIs with dry-runs. It changes nothing. An unhealthy bundle is no error.
func (c *Client) Status(ctx context.Context, name string) (*Status, error) {
	return call(ctx, RunOptions{}, checkLabel("bundle name", name), func(ctx context.Context) (*Status, error) { return c.engine.Status(ctx, name) })
}

// History returns a bundle's stored revisions, oldest first.
func (c *Client) History(ctx context.Context, name string) ([]Revision, error) {
	if err := checkLabel("bundle name", name); err != nil {
		return nil, err
	}
	revisions, err := c.engine.History(ctx, name)
	return revisions, exported(ctx, err)
}
