package slipway

import (
	"cmp"
	"context"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Apply installs or upgrades a bundle, and returns once it works or nothing
// more can be done. A failure blocks only the objects that need what failed.
// The result is never nil.
func (c *Client) Apply(ctx context.Context, bundle Bundle, options ApplyOptions) (*Result, error) {
	request, err := bundle.request(c.config, options)
	return c.run(ctx, request, err)
}

// Rollback applies a stored revision again, under the same checks as any apply.
// Revision 0 means the last one before the latest that converged. The result is never nil.
func (c *Client) Rollback(ctx context.Context, name string, revision int, options ApplyOptions) (*Result, error) {
	request, err := rollbackRequest(name, revision, options)
	return c.run(ctx, request, err)
}

// PlanRollback says what Rollback would do. It changes nothing, and reports refusals as Plan does.
func (c *Client) PlanRollback(ctx context.Context, name string, revision int, options ApplyOptions) (*Plan, error) {
	request, err := rollbackRequest(name, revision, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Plan, error) { return c.engine.Plan(ctx, request) })
}

func rollbackRequest(name string, revision int, options ApplyOptions) (engine.Request, error) {
	request, err := newRequest(name, plan.Rollback, options)
	request.Revision = revision
	return request, cmp.Or(err, checkRevision(revision))
}

// Plan says what Apply would do. It changes nothing. If the checks before the
// first write would stop the run, it returns the plan and [ErrNotConverged].
func (c *Client) Plan(ctx context.Context, bundle Bundle, options ApplyOptions) (*Plan, error) {
	request, err := bundle.request(c.config, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Plan, error) { return c.engine.Plan(ctx, request) })
}

// PlanOffline says what Apply would do on an empty cluster. It reaches none.
func PlanOffline(ctx context.Context, bundle Bundle, options ApplyOptions) (*Plan, error) {
	request, err := bundle.request(nil, options)
	server, bad := parseKubeVersion(options.KubeVersion)
	return call(ctx, options.RunOptions, cmp.Or(err, bad), func(ctx context.Context) (*Plan, error) {
		all, err := engine.PlanPlatformOffline(ctx, forVersion(options.KubeVersion, request), DefaultStateNamespace, server)
		if all == nil {
			return nil, err
		}
		return &all.Bundles[0], err
	})
}

// Diff lists the fields that Apply would change, with the values of Secrets
// masked. It changes nothing, and reports refusals as Plan does.
func (c *Client) Diff(ctx context.Context, bundle Bundle, options ApplyOptions) (*Diff, error) {
	request, err := bundle.request(c.config, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Diff, error) { return c.engine.Diff(ctx, request) })
}

func (c *Client) run(ctx context.Context, request engine.Request, mistake error) (*Result, error) {
	result, err := c.runOnce(ctx, request, mistake)
	if result.Rollback != nil {
		undone, failure := c.runOnce(ctx, request.Undo(result), nil)
		addRollback(result, undone, failure)
	}
	return result, err
}

// addRollback adds to a failed run's result how its rollback went.
func addRollback(result, undone *Result, failure error) {
	if failure != nil && !undone.Converged && len(undone.Objects)+len(undone.Refusals) == 0 {
		undone.Refusals = []Cause{{ID: "failed", Message: failure.Error()}}
	}
	result.Warnings = append(result.Warnings, undone.Warnings...)
	result.Rollback = &Rollback{
		To: result.Rollback.To, Revision: undone.Revision, Converged: undone.Converged, Objects: undone.Objects, Refusals: undone.Refusals, Backup: undone.Backup,
	}
}

func (c *Client) runOnce(ctx context.Context, request engine.Request, mistake error) (*Result, error) {
	request.Options.OnEvent = advice.Callback(ctx, request.Options.OnEvent)
	result, err := call(ctx, request.Options.RunOptions, mistake, func(ctx context.Context) (*Result, error) { return c.engine.Run(ctx, request) })
	return cmp.Or(result, &Result{Bundle: request.Name}), err
}

// call does work within its time-out, unless there is a mistake in its arguments.
func call[T any](ctx context.Context, options RunOptions, mistake error, work func(context.Context) (*T, error)) (*T, error) {
	if err := cmp.Or(mistake, checkTimeout(options.Timeout)); err != nil {
		return nil, exported(ctx, err)
	}
	ctx, cancel := cluster.WithTimeout(ctx, cmp.Or(options.Timeout, DefaultTimeout))
	defer cancel()
	value, err := work(ctx)
	advice.FromContext(ctx).Fill(value)
	return value, exported(ctx, err)
}
