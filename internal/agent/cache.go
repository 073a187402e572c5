package agent

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// lookTimeout keeps an object behind a hanging webhook from delaying the correction of the others.
const lookTimeout = 3 * time.Second

// An objectCache holds a bundle's objects as the engine last left them, and compares
// them with the watches. It fetches only an object whose metadata has changed.
type objectCache struct {
	bundle, account string
	client          *cluster.Client
	watches         *watches

	mu        sync.Mutex
	entries   map[manifest.ID]*entry
	held      map[scope]*watch
	conflicts conflicts
}

// An entry is one object of a cache.
type entry struct {
	ref   kube.Ref
	watch *watch
	baseline
	// visited is false from the start of a run until that has dealt with the object.
	visited bool
	// examined is the metadata that drift was last judged for, and drift is nil if there was none.
	examined *observed
	drift    *drift
}

func newObjectCache(b *bundle, client *cluster.Client) *objectCache {
	return &objectCache{
		bundle: b.Name, account: b.Account(), client: client, watches: b.leader.watches,
		entries: map[manifest.ID]*entry{}, held: map[scope]*watch{}, conflicts: conflicts{},
	}
}

func (c *objectCache) cached(ref kube.Ref) *unstructured.Unstructured {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.entries[ref.ID()]
	if e == nil || e.ref != ref {
		return nil
	}
	if now, current := e.watch.look(ref, e.version); !current || now.version != e.version {
		return nil
	}
	return e.object()
}

// record notes an object as a run left it, and returns the drift that this corrected, or nil.
func (c *objectCache) record(ref kube.Ref, object *unstructured.Unstructured) (corrected *drift) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s, old := c.watches.scopeOf(c.account, ref), c.entries[ref.ID()]
	if c.held[s] == nil {
		c.held[s] = c.watches.hold(s, c)
	}
	e := &entry{ref: ref, watch: c.held[s], visited: true}
	if old != nil && old.ref == ref && old.version == object.GetResourceVersion() {
		e.baseline = old.baseline
	} else {
		e.baseline = baselineOf(object)
	}
	c.entries[ref.ID()] = e
	// The engine leaves some changes to their makers.
	if old == nil || old.drift == nil || old.drift.seen == e.seen && old.drift.uid == e.uid {
		return nil
	}
	c.conflicts.corrected(ref.ID(), old.drift, time.Now())
	return old.drift
}

func (c *objectCache) startRun() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, e := range c.entries {
		e.visited = false
	}
}

// forgetUnvisited forgets the objects that a run did not visit, and closes the watches that only they needed.
func (c *objectCache) forgetUnvisited() {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.entries, func(_ manifest.ID, e *entry) bool { return !e.visited })
	needed := map[*watch]bool{}
	for _, e := range c.entries {
		needed[e.watch] = true
	}
	for s, w := range c.held {
		if !needed[w] {
			c.watches.release(s, c)
			delete(c.held, s)
		}
	}
}

// inspect returns how soon drift is to be corrected, or the cache inspected again.
// During a run it leaves changes to registrations alone, since the run makes its own.
func (c *objectCache) inspect(ctx context.Context, running bool) (due bool, wait time.Duration) {
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for e, now := range c.changed(running) {
		group.Go(func() error { return c.examine(ctx, e, now) })
	}
	if wait = never; group.Wait() != nil {
		wait = lookTimeout
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for id, e := range c.entries {
		if e.visited && e.drift != nil {
			wait = min(wait, time.Until(c.conflicts.notBefore(id, e.drift)))
		}
	}
	return wait <= 0, wait
}

func (c *objectCache) changed(running bool) map[*entry]observed {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := map[*entry]observed{}
	for id, e := range c.entries {
		switch now, current := e.watch.look(e.ref, e.version); {
		case !e.visited, !current, now.version == e.version, e.examined != nil && now == *e.examined:
		case now.shape != 0 && (e.examined == nil && now.shape == e.shape || e.examined != nil && now.shape == e.examined.shape):
		case running && wiring.Registers(id) && now.version != "":
		default:
			changed[e] = now
		}
	}
	return changed
}

func (c *objectCache) examine(ctx context.Context, e *entry, now observed) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	live, err := c.client.Get(ctx, e.ref)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.examined, e.drift = &now, e.compare(live); e.drift == nil {
		e.baseline, e.examined = baselineOf(live), nil
	}
	return nil
}

// warnings says what the agent has backed off from, and what it cannot watch.
func (c *objectCache) warnings() (causes []event.Cause, unwatched bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	causes = c.conflicts.warnings(time.Now())
	for s, w := range c.held {
		if err := w.failure(); err != nil {
			unwatched = true
			causes = append(causes, event.Cause{
				ID: "not-watched", Message: fmt.Sprintf("the agent cannot watch %s, so it corrects their drift only once per interval: %v", s.collection.Resource, err),
				Fix: "grant the agent, or the bundle's serviceAccount, list and watch on them",
			})
		}
	}
	slices.SortFunc(causes, func(a, b event.Cause) int { return cmp.Compare(a.Message, b.Message) })
	return causes, unwatched
}
