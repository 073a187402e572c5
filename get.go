package slipway

import (
	"cmp"
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/event"
)

// The types that [Client.Get] and [Template] return.
type (
	// Contents are a bundle's objects, its hooks, and the values and notes of its charts.
	Contents = event.Contents
	// A Document is one object, and where it was declared.
	Document = event.Document
	// ChartContents are the values and the notes of one chart.
	ChartContents = event.ChartContents
)

// GetOptions configure [Client.Get]. The zero value asks for the latest revision, masked.
type GetOptions struct {
	Revision int
	// ShowSecrets leaves secret values as they are.
	ShowSecrets bool
}

// Get returns what a stored revision of a bundle holds.
func (c *Client) Get(ctx context.Context, name string, options GetOptions) (*Contents, error) {
	return call(ctx, RunOptions{}, cmp.Or(checkLabel("bundle name", name), checkRevision(options.Revision)), func(ctx context.Context) (*Contents, error) {
		return c.engine.Get(ctx, name, options.Revision, options.ShowSecrets)
	})
}

func checkRevision(number int) error {
	if number < 0 {
		return invalid(fmt.Sprintf("%d is not a revision", number), "")
	}
	return nil
}

// TemplateOptions configure [Template]. The zero value masks secret values.
type TemplateOptions struct {
	RunOptions
	// ShowSecrets leaves secret values as they are.
	ShowSecrets bool
}

// Template returns what a bundle's sources render to. It reaches no cluster.
func Template(ctx context.Context, bundle Bundle, options TemplateOptions) (*Contents, error) {
	request, err := bundle.request(nil, ApplyOptions{})
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*Contents, error) {
		all, err := engine.Template(ctx, []engine.Request{request}, DefaultStateNamespace, options.ShowSecrets)
		if err != nil {
			return nil, err
		}
		return &all[0], nil
	})
}
