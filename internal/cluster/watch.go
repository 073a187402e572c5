package cluster

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"net/http"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// A Feed follows a collection through one watch, and remembers the last state
// of each object, also of those that were deleted. It never reports an error:
// while it is not Live, its users have to ask the server themselves.
type Feed struct {
	opened chan struct{}

	mu      sync.Mutex
	live    bool
	epoch   int
	seen    map[types.UID]Sighting
	waiters map[string]chan struct{}
}

// A Sighting is the last state in which a feed saw an object.
type Sighting struct {
	Object  *unstructured.Unstructured
	Deleted bool
}

// Follow starts a feed, which runs until ctx ends.
func (c *Client) Follow(ctx context.Context, ref kube.Ref, filter kube.Filter) *Feed {
	f := &Feed{opened: make(chan struct{}), seen: map[types.UID]Sighting{}, waiters: map[string]chan struct{}{}}
	go f.run(ctx, c, ref, filter)
	return f
}

// Opened is closed once the first attempt to watch has succeeded or failed.
func (f *Feed) Opened() <-chan struct{} { return f.opened }

// Live reports whether the watch is open. The epoch grows each time it opens;
// a deletion between two epochs may have been missed.
func (f *Feed) Live() (live bool, epoch int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.live, f.epoch
}

// Last returns the last sighting of the object with this UID.
func (f *Feed) Last(uid types.UID) (Sighting, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	sighting, ok := f.seen[uid]
	return sighting, ok
}

// Changed returns a channel that is closed at the next change to an object of
// this name, or to any object if the name is empty. Call it before Last.
func (f *Feed) Changed(name string) <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.waiters[name] == nil {
		f.waiters[name] = make(chan struct{})
	}
	return f.waiters[name]
}

func (f *Feed) run(ctx context.Context, c *Client, ref kube.Ref, filter kube.Filter) {
	opened := sync.OnceFunc(func() { close(f.opened) })
	defer opened()
	query := filter.Query()
	// Version 0 starts from the server's cache at once. It may be a little
	// stale, which users detect by the generation.
	query.Set("resourceVersion", "0")
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 5*time.Second) {
		body, err := c.watch(ctx, request{method: http.MethodGet, ref: ref, query: query})
		f.setLive(err == nil)
		opened()
		if err == nil {
			for s := range sightings(body) {
				f.record(s)
			}
			f.setLive(false)
		}
		if Pause(ctx, max(pause, throttledFor(err))) != nil {
			return
		}
	}
}

// watch opens a watch once.
func (c *Client) watch(ctx context.Context, r request) (io.ReadCloser, error) {
	r.query.Set("watch", "true")
	return c.open(ctx, r)
}

func throttledFor(err error) time.Duration {
	if !kube.Is(err, kube.Throttled) {
		return 0
	}
	return askedDelay(err)
}

// A change is one event of a watch.
type change struct {
	Type   watch.EventType `json:"type"`
	Object json.RawMessage `json:"object"`
}

// changes yields the events of a watch until its stream ends, and closes it.
func changes(body io.ReadCloser) iter.Seq[change] {
	return func(yield func(change) bool) {
		defer func() { _ = body.Close() }()
		for stream := json.NewDecoder(body); ; {
			var next change
			if stream.Decode(&next) != nil || !yield(next) {
				return
			}
		}
	}
}

// sightings yields the objects of a watch until it fails or ends.
func sightings(body io.ReadCloser) iter.Seq[Sighting] {
	return func(yield func(Sighting) bool) {
		for event := range changes(body) {
			object, ok := decode(event.Object)
			if !ok || event.Type == watch.Error || !yield(Sighting{Object: object, Deleted: event.Type == watch.Deleted}) {
				return
			}
		}
	}
}

func (f *Feed) record(s Sighting) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.seen[s.Object.GetUID()] = s
	for _, name := range []string{s.Object.GetName(), ""} {
		if waiter := f.waiters[name]; waiter != nil {
			close(waiter)
			delete(f.waiters, name)
		}
	}
}

func (f *Feed) setLive(live bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.live = live; live {
		f.epoch++
	}
}
