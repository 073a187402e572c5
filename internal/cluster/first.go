package cluster

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// firstPages bounds a filtered search, whose pages may be empty.
const firstPages = 20

// First returns one object of a collection, or nil if it has none.
func (c *Client) First(ctx context.Context, ref kube.Ref, filter kube.Filter) (*unstructured.Unstructured, error) {
	token := ""
	for range firstPages {
		p, err := c.page(ctx, ref, filter, token, 1)
		if err != nil {
			return nil, err
		}
		objects, err := p.objects(ref)
		if len(objects) > 0 {
			return objects[0], nil
		}
		if token = p.Metadata.Continue; err != nil || token == "" {
			return nil, err
		}
	}
	return nil, fmt.Errorf("the first %d pages of %s are empty", firstPages, ref.Resource)
}
