package cluster

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// replayTime is how long a replay may take to reach a deletion that has happened.
const replayTime = 5 * time.Second

// LastState returns an object as it was when it was deleted, by replaying its
// changes since it was seen. It returns nil if the server no longer has them.
func (c *Client) LastState(ctx context.Context, ref kube.Ref, seen *unstructured.Unstructured) (last *unstructured.Unstructured) {
	ctx, cancel := Within(ctx, replayTime)
	defer cancel()
	on := watchHandlers{opened: func() {}, changed: func(object *unstructured.Unstructured, deleted bool) {
		if deleted && object.GetUID() == seen.GetUID() {
			last = object
			cancel()
		}
	}}
	for attempt := 1; attempt <= attempts; attempt++ {
		// A replay that fails is tried again like one that ends early.
		_, _ = c.watch(ctx, kube.In(ref.Resource, ref.Namespace), kube.Filter{Fields: "metadata.name=" + ref.Name}, seen.GetResourceVersion(), on)
		if Pause(ctx, doubling(10*time.Millisecond, attempt)) != nil {
			break
		}
	}
	return last
}
