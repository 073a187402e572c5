package slipway

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/source"
)

// request checks a bundle and its options. The config is nil offline.
func (b Bundle) request(config *rest.Config, options ApplyOptions) (engine.Request, error) {
	request, err := newRequest(b.Name, plan.Upgrade, options)
	read, bad := b.reader(config)
	request.Read = read
	return request, cmp.Or(err, bad)
}

// reader checks a bundle's namespace and sources, and returns the function that reads them.
func (b Bundle) reader(config *rest.Config) (func(context.Context, source.Target) (*input.Input, error), error) {
	b.Namespace = cmp.Or(b.Namespace, metav1.NamespaceDefault)
	if err := checkLabel("namespace", b.Namespace); err != nil {
		return nil, err
	}
	if len(b.Sources) == 0 || slices.ContainsFunc(b.Sources, func(s source.Source) bool { return s == nil }) {
		return nil, invalid("the bundle has no source, or a nil one", "")
	}
	pipes := &source.Pipes{}
	return func(ctx context.Context, target source.Target) (*input.Input, error) {
		target.Bundle, target.Namespace, target.Config, target.Pipes = b.Name, b.Namespace, config, pipes
		return input.Read(ctx, b.Sources, target)
	}, nil
}

// Target returns what Apply tells a bundle's sources, for a program that reads them itself and adds
// the Namespace. With it a chart renders as it would in a run. The bundle need not exist.
func (c *Client) Target(ctx context.Context, name string) (source.Target, error) {
	if err := checkLabel("bundle name", name); err != nil {
		return source.Target{}, err
	}
	target, err := c.engine.Target(ctx, name)
	target.Config = c.config
	return target, exported(ctx, err)
}
