package cluster

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// replayTime is how long a replay may take to reach a deletion that has happened.
const replayTime = 5 * time.Second

// LastState returns an object as it was when it was deleted, by replaying its
// changes since it was seen. It returns nil if the server no longer has them.
func (c *Client) LastState(ctx context.Context, ref kube.Ref, seen *unstructured.Unstructured) *unstructured.Unstructured {
	ctx, cancel := Within(ctx, replayTime)
	defer cancel()
	from := metav1.ListOptions{ResourceVersion: seen.GetResourceVersion(), TimeoutSeconds: new(int64(replayTime.Seconds()))}
	for attempt := 1; attempt <= attempts; attempt++ {
		if w, err := c.watch(ctx, kube.In(ref.Resource, ref.Namespace), kube.Named(ref.Name), from, func(error) {}); err == nil {
			for event := range w.ResultChan() {
				if object, ok := event.Object.(*unstructured.Unstructured); ok && event.Type == watch.Deleted && object.GetUID() == seen.GetUID() {
					w.Stop()
					return object
				}
			}
		}
		if Pause(ctx, doubling(10*time.Millisecond, attempt)) != nil {
			break
		}
	}
	return nil
}
