package slipway

import (
	"cmp"
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Apply installs or upgrades a bundle, and returns once it works or nothing
// more can be done. A failure blocks only the objects that need what failed.
// The result is never nil.
func (c *Client) Apply(ctx context.Context, bundle Bundle, options ApplyOptions) (*Result, error) {
	request, err := bundle.request(c.config, c.stateNamespace, options)
	return c.run(ctx, request, err)
}

// Rollback applies a stored revision again, under the same checks as any apply.
// Revision 0 means the last one before the latest that converged. The result is never nil.
func (c *Client) Rollback(ctx context.Context, name string, revision int, options ApplyOptions) (*Result, error) {
	request, err := newRequest(name, plan.Rollback, options)
	if request.Revision = revision; revision < 0 {
		err = invalid(fmt.Sprintf("%d is not a revision", revision), "")
	}
	return c.run(ctx, request, err)
}

// Plan says what Apply would do. It changes nothing. If the checks before the
// first write would stop the run, it returns the plan and [ErrNotConverged].
func (c *Client) Plan(ctx context.Context, bundle Bundle, options ApplyOptions) (*Plan, error) {
	request, err := bundle.request(c.config, c.stateNamespace, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Plan, error) { return c.engine.Plan(ctx, request) })
}

// PlanOffline says what Apply would do on an empty cluster. It reaches none.
func PlanOffline(ctx context.Context, bundle Bundle, options ApplyOptions) (*Plan, error) {
	request, err := bundle.request(nil, DefaultStateNamespace, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Plan, error) {
		return engine.PlanOffline(ctx, request, DefaultStateNamespace)
	})
}

// Diff lists the fields that Apply would change, with the values of Secrets
// masked. It changes nothing, and reports refusals as Plan does.
func (c *Client) Diff(ctx context.Context, bundle Bundle, options ApplyOptions) (*Diff, error) {
	request, err := bundle.request(c.config, c.stateNamespace, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Diff, error) { return c.engine.Diff(ctx, request) })
}

func (c *Client) run(ctx context.Context, request engine.Request, mistake error) (*Result, error) {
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
