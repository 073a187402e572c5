package slipway

import (
	"cmp"
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// WaitOptions shape a wait for an API. The zero value is the default.
type WaitOptions struct {
	RunOptions
	// Namespace is where the dry-runs are sent. Empty means "default".
	Namespace string
}

// WaitForGroup returns once an API group is served, and answers through its
// mutating, validating and conversion webhooks, whatever installs it. Nothing of
// it need exist yet. It reads and sends dry-runs, and reports what is in the way
// as events until its time runs out. The result is never nil.
func (c *Client) WaitForGroup(ctx context.Context, group string, options WaitOptions) (*Result, error) {
	var err error
	if len(validation.IsDNS1123Subdomain(group)) > 0 {
		err = invalid(fmt.Sprintf("%q is not an API group", group), "write it without a version, as in metrics.k8s.io")
	}
	return c.await(ctx, plan.Goal{Groups: []string{group}}, options, err)
}

// WaitForBundle is like [Client.WaitForGroup], for every CRD, webhook and
// APIService of a bundle. The bundle need not exist yet.
func (c *Client) WaitForBundle(ctx context.Context, name string, options WaitOptions) (*Result, error) {
	return c.await(ctx, plan.Goal{Bundle: name}, options, checkLabel("bundle name", name))
}

func (c *Client) await(ctx context.Context, goal plan.Goal, options WaitOptions, mistake error) (*Result, error) {
	namespace := cmp.Or(options.Namespace, metav1.NamespaceDefault)
	result, err := call(ctx, options.RunOptions, cmp.Or(mistake, checkLabel("namespace", namespace)), func(ctx context.Context) (*Result, error) {
		return c.engine.Await(ctx, goal, namespace, advice.Callback(ctx, options.OnEvent))
	})
	return cmp.Or(result, &Result{Bundle: goal.Bundle}), err
}
