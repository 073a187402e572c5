package cluster

import (
	"context"
	"net/http"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// UpdateNow is an Update that does not queue behind other
// requests: a lock must be renewed on time, however busy its holder is.
func (c *Client) UpdateNow(ctx context.Context, ref kube.Ref, object any) (*unstructured.Unstructured, error) {
	return c.write(ctx, request{method: http.MethodPut, ref: ref, probe: true, urgent: true}, object)
}

// GetNow is to Get what UpdateNow is to Update.
func (c *Client) GetNow(ctx context.Context, ref kube.Ref) (*unstructured.Unstructured, error) {
	return c.get(ctx, request{method: http.MethodGet, ref: ref, probe: true, urgent: true})
}
