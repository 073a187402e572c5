package cluster

import (
	"context"
	"encoding/json"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/utils/clock"

	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	metadataEvents = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
	// watchOpenTimeout is longer than the API server lets a request queue.
	watchOpenTimeout = 20 * time.Second
)

// watchHandlers are told what happens to a watch, from one goroutine.
type watchHandlers struct {
	// list returns the version to watch from.
	list    func(context.Context) (string, error)
	opened  func()
	changed func(object *unstructured.Unstructured, deleted bool)
	// lost says that changes go unseen until after the next list.
	lost func(error)
}

// listAndWatch follows a collection until ctx ends. Unlike client-go's
// reflector, it reports every failure and waits as long as the server asks.
func (c *Client) listAndWatch(ctx context.Context, ref kube.Ref, filter kube.Filter, on watchHandlers) {
	reopening := flowcontrol.NewTokenBucketRateLimiter(1, 10) // a proxy may cut every watch short
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 10, Cap: 3 * time.Second}.DelayWithReset(clock.RealClock{}, time.Minute)
	for {
		version, err := on.list(ctx)
		for err == nil {
			if err = reopening.Wait(ctx); err == nil {
				version, err = c.watch(ctx, ref, filter, version, on)
			}
		}
		if ctx.Err() != nil {
			return
		}
		on.lost(err)
		pause := backoff()
		switch kube.Classify(err).Class {
		case kube.Forbidden:
			pause *= 10
		case kube.Throttled:
			pause = max(pause, askedDelay(err))
		}
		if Pause(ctx, pause) != nil {
			return
		}
	}
}

// watch passes on the events of one watch, and returns the version to go on from when its stream ends.
func (c *Client) watch(ctx context.Context, ref kube.Ref, filter kube.Filter, version string, on watchHandlers) (string, error) {
	life := 5*time.Minute + rand.N(5*time.Minute)
	// The deadline ends a connection that died without a word.
	ctx, cancel := context.WithTimeout(ctx, life+time.Minute)
	defer cancel()
	r := request{method: http.MethodGet, ref: ref, query: filter.Query()}
	r.query.Set("watch", "true")
	r.query.Set("allowWatchBookmarks", "true")
	r.query.Set("resourceVersion", version)
	r.query.Set("timeoutSeconds", strconv.Itoa(int(life.Seconds())))
	if filter.MetadataOnly {
		r.accept = metadataEvents
	}
	unanswered := time.AfterFunc(watchOpenTimeout, cancel)
	body, err := c.open(ctx, r)
	if unanswered.Stop(); err != nil {
		return "", err
	}
	defer func() { _ = body.Close() }()
	on.opened()
	for stream := json.NewDecoder(body); ; {
		var event metav1.WatchEvent
		if stream.Decode(&event) != nil {
			return version, nil
		}
		kind := watch.EventType(event.Type)
		if kind == watch.Error {
			failure := &apierrors.StatusError{}
			_ = json.Unmarshal(event.Object.Raw, &failure.ErrStatus) // even an empty one ends the watch
			return "", failure
		}
		object, ok := decode(event.Object.Raw)
		if !ok {
			return "", unreadable(r)
		}
		// A watch from version 0 starts with the objects that exist, in no order.
		if version != "0" || kind != watch.Added {
			version = object.GetResourceVersion()
		}
		if kind != watch.Bookmark {
			on.changed(object, kind == watch.Deleted)
		}
	}
}
