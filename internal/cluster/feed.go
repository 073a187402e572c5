package cluster

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// watchDelay is how long a watch may take to open, and to send its first
// object, before a feed's users do without it. Some proxies hold a stream back.
const watchDelay = 2 * time.Second

// A Feed follows a collection through one watch, and remembers the last state
// of each object, also of those that were deleted. It never reports an error:
// while it is not Live, its users have to ask the server themselves.
type Feed struct {
	started time.Time
	opened  chan struct{}

	mu      sync.Mutex
	live    bool
	epoch   int
	seen    map[types.UID]Observed
	waiters map[string]chan struct{}
}

// Observed is the last state in which a feed saw an object.
type Observed struct {
	Object  *unstructured.Unstructured
	Deleted bool
}

// Follow starts a feed, which runs until ctx ends.
func (c *Client) Follow(ctx context.Context, ref kube.Ref, filter kube.Filter) *Feed {
	f := &Feed{started: time.Now(), opened: make(chan struct{}), seen: map[types.UID]Observed{}, waiters: map[string]chan struct{}{}}
	opened := sync.OnceFunc(func() { close(f.opened) })
	time.AfterFunc(watchDelay, opened)
	go func() {
		defer opened()
		c.listAndWatch(ctx, ref, filter, watchHandlers{
			// A watch from version 0 needs no list: it starts with what the server's
			// cache holds. That may be a little stale, which users detect by the generation.
			list:   func(context.Context) (string, error) { return "0", nil },
			opened: func() { f.setLive(true); opened() },
			lost:   func(error) { f.setLive(false); opened() },
			changed: func(object any, deleted bool) {
				f.record(Observed{Object: object.(*unstructured.Unstructured), Deleted: deleted})
			},
		})
	}()
	return f
}

// Opened is closed once the first attempt to watch has succeeded, failed or taken too long.
func (f *Feed) Opened() <-chan struct{} { return f.opened }

// Live reports whether the watch is open and delivers. The epoch grows each time
// it opens; a deletion between two epochs may have been missed.
func (f *Feed) Live() (live bool, epoch int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.live && (len(f.seen) > 0 || time.Since(f.started) < watchDelay), f.epoch
}

// Last returns the last state of the object with this UID.
func (f *Feed) Last(uid types.UID) (Observed, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	last, ok := f.seen[uid]
	return last, ok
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

func (f *Feed) record(s Observed) {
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
