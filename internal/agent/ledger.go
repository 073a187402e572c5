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

// A ledger holds a bundle's objects as the engine last left them, and compares
// them with the watches. It fetches only an object whose metadata has changed.
type ledger struct {
	bundle, account string
	client          *cluster.Client
	watches         *watches

	mu      sync.Mutex
	entries map[manifest.ID]*entry
	held    map[scope]*watch
	fights  fights
}

// An entry is one object of a ledger.
type entry struct {
	ref   kube.Ref
	watch *watch
	baseline
	// settled is false from the start of a run until that has dealt with the object.
	settled bool
	// examined is the sighting that drift was last judged for, and drift is nil if there was none.
	examined *sighting
	drift    *drift
}

func newLedger(b *bundle, client *cluster.Client) *ledger {
	return &ledger{
		bundle: b.Name, account: b.Account(), client: client, watches: b.term.watches,
		entries: map[manifest.ID]*entry{}, held: map[scope]*watch{}, fights: fights{},
	}
}

func (l *ledger) recall(ref kube.Ref) *unstructured.Unstructured {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[ref.ID()]
	if e == nil || e.ref != ref {
		return nil
	}
	if now, current := e.watch.look(ref, e.version); !current || now.version != e.version {
		return nil
	}
	return e.object()
}

// settle notes an object as a run left it, and returns the drift that this corrected, or nil.
func (l *ledger) settle(ref kube.Ref, object *unstructured.Unstructured) (corrected *drift) {
	l.mu.Lock()
	defer l.mu.Unlock()
	s, old := l.watches.scopeOf(l.account, ref), l.entries[ref.ID()]
	if l.held[s] == nil {
		l.held[s] = l.watches.hold(s, l)
	}
	e := &entry{ref: ref, watch: l.held[s], settled: true}
	if old != nil && old.ref == ref && old.version == object.GetResourceVersion() {
		e.baseline = old.baseline
	} else {
		e.baseline = baselineOf(object)
	}
	l.entries[ref.ID()] = e
	// The engine leaves some changes to their makers.
	if old == nil || old.drift == nil || old.drift.seen == e.seen && old.drift.uid == e.uid {
		return nil
	}
	l.fights.corrected(ref.ID(), old.drift, time.Now())
	return old.drift
}

func (l *ledger) unsettle() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		e.settled = false
	}
}

// sweep forgets the objects that a run did not settle, and closes the watches that only they needed.
func (l *ledger) sweep() {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.entries, func(_ manifest.ID, e *entry) bool { return !e.settled })
	needed := map[*watch]bool{}
	for _, e := range l.entries {
		needed[e.watch] = true
	}
	for s, w := range l.held {
		if !needed[w] {
			l.watches.release(s, l)
			delete(l.held, s)
		}
	}
}

// inspect returns how soon drift is to be corrected, or the ledger inspected again.
// During a run it leaves changes to registrations alone, since the run makes its own.
func (l *ledger) inspect(ctx context.Context, running bool) (due bool, wait time.Duration) {
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for e, now := range l.changed(running) {
		group.Go(func() error { return l.examine(ctx, e, now) })
	}
	if wait = never; group.Wait() != nil {
		wait = lookTimeout
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for id, e := range l.entries {
		if e.settled && e.drift != nil {
			wait = min(wait, time.Until(l.fights.notBefore(id, e.drift)))
		}
	}
	return wait <= 0, wait
}

func (l *ledger) changed(running bool) map[*entry]sighting {
	l.mu.Lock()
	defer l.mu.Unlock()
	changed := map[*entry]sighting{}
	for id, e := range l.entries {
		switch now, current := e.watch.look(e.ref, e.version); {
		case !e.settled, !current, now.version == e.version, e.examined != nil && now == *e.examined:
		case now.shape != 0 && (e.examined == nil && now.shape == e.shape || e.examined != nil && now.shape == e.examined.shape):
		case running && wiring.Registers(id) && now.version != "":
		default:
			changed[e] = now
		}
	}
	return changed
}

func (l *ledger) examine(ctx context.Context, e *entry, now sighting) error {
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	live, err := l.client.Get(ctx, e.ref)
	if err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if e.examined, e.drift = &now, e.compare(live); e.drift == nil {
		e.baseline, e.examined = baselineOf(live), nil
	}
	return nil
}

// warnings says what the agent has backed off from, and what it cannot watch.
func (l *ledger) warnings() (causes []event.Cause, blind bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	causes = l.fights.warnings(time.Now())
	for s, w := range l.held {
		if err := w.failure(); err != nil {
			blind = true
			causes = append(causes, event.Cause{
				ID: "not-watched", Message: fmt.Sprintf("drift of %s is corrected only at each interval, since they cannot be watched: %v", s.collection.Resource, err),
				Fix: "allow list and watch on them",
			})
		}
	}
	slices.SortFunc(causes, func(a, b event.Cause) int { return cmp.Compare(a.Message, b.Message) })
	return causes, blind
}
