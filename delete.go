package slipway

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Delete removes a bundle: custom resources first, while their controllers
// run, and registrations before their backends. What holds other people's data
// stays, and the result says why. A bundle that does not exist is no error.
// The result is never nil.
func (c *Client) Delete(ctx context.Context, name string, options DeleteOptions) (*Result, error) {
	return c.run(ctx, name, options.request(name), options.RunOptions, checkLabel("bundle name", name))
}

// PlanDelete says what Delete would remove and keep. It changes nothing.
func (c *Client) PlanDelete(ctx context.Context, name string, options DeleteOptions) (*Plan, error) {
	return call(ctx, options.RunOptions, checkLabel("bundle name", name), func(ctx context.Context) (*Plan, error) {
		return c.engine.Plan(ctx, options.request(name))
	})
}

func (o DeleteOptions) request(name string) engine.Request {
	return engine.Request{Name: name, Approved: o.Plan, Backup: o.Backup, OnEvent: o.OnEvent, Options: plan.Options{
		Operation: plan.Delete, Wait: plan.WaitAll, NoHooks: o.NoHooks, DeleteData: o.DeleteData, DeleteTLSSecrets: o.DeleteTLSSecrets,
		Namespace: o.RequireNamespace,
	}}
}
