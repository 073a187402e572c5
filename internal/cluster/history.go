package cluster

import (
	"context"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// replayTime is how long a replay may take to reach a deletion that has happened.
const replayTime = 5 * time.Second

// LastState returns an object as it was when it was deleted, by replaying its
// changes since it was seen. It returns nil if the server no longer has them.
func (c *Client) LastState(ctx context.Context, ref kube.Ref, seen *unstructured.Unstructured) *unstructured.Unstructured {
	ctx, cancel := Within(ctx, replayTime)
	defer cancel()
	query := kube.Filter{Fields: "metadata.name=" + ref.Name}.Query()
	query.Set("resourceVersion", seen.GetResourceVersion())
	for attempt := 1; attempt <= attempts; attempt++ {
		if body, err := c.watch(ctx, request{method: http.MethodGet, ref: kube.In(ref.Resource, ref.Namespace), query: query}); err == nil {
			for s := range sightings(body) {
				if s.Deleted && s.Object.GetUID() == seen.GetUID() {
					return s.Object
				}
			}
		}
		if Pause(ctx, doubling(10*time.Millisecond, attempt)) != nil {
			break
		}
	}
	return nil
}
