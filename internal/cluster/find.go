package cluster

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// Find is Get for a caller whose role may allow only list, as the one that can read every kind does.
func (c *Client) Find(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	if object, err := c.Get(ctx, ref); !kube.Is(err, kube.Forbidden) {
		return object, err
	}
	return c.ListOne(ctx, ref)
}

// ListOne reads an object with the verb list. It returns nil if there is none.
func (c *Client) ListOne(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	list, err := c.List(ctx, kube.In(ref.Resource, ref.Namespace), kube.Named(ref.Name))
	if len(list) == 0 {
		return nil, err
	}
	return list[0], nil
}
