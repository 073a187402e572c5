package agent

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/lockfile"
)

// busyRuns and busyReads count only those at work: one that waits gives up its place.
const (
	busyRuns  = 4
	busyReads = 4
)

// A leader is one replica's time as leader. It starts from nothing but the file and the cluster.
type leader struct {
	*agent
	ctx           context.Context
	workers       sync.WaitGroup
	statusWriter  *statusWriter
	watches       *watches
	doctor        doctor
	running, read semaphore
	goodFile      signal
	orderCache    orderCache
	// platform holds the ID that the bundles' inventories record, once a run has asked for it.
	platform struct {
		sync.Mutex
		id string
	}

	// mu also guards the shared parts of the bundles and the repositories.
	mu           sync.Mutex
	bundles      map[string]*bundle
	repositories map[address]*repository
	requests     map[string]statusstore.Request
	// pins is the file's slipway.lock, or nil. It is no part of a bundle's entry, so that a new one restarts none.
	pins *lockfile.Lock
	// invalid is true while the file cannot be used.
	invalid bool
}

// lead returns when ctx has ended and every run has stopped.
func (a *agent) lead(ctx context.Context) {
	stored := a.loadRecord(ctx)
	// A standby does not follow a file in Git.
	if a.File.Git != "" {
		if saved := a.savedSettings(ctx); saved != nil && !reflect.DeepEqual(saved, a.settings.Load()) {
			a.adopt(saved)
		}
	}
	t := &leader{
		agent: a, ctx: ctx, statusWriter: newStatusWriter(a, stored), requests: stored.Requests, doctor: doctor{due: newSignal()},
		running: make(semaphore, busyRuns), read: make(semaphore, busyReads), goodFile: newSignal(),
		bundles: map[string]*bundle{}, repositories: map[address]*repository{},
	}
	// Who may not watch the whole cluster watches each namespace.
	everywhere, _ := a.client.May(ctx, "watch", kube.In(everything, ""))
	t.watches = &watches{ctx: ctx, everywhere: everywhere, notify: t.wake, open: map[scope]*watch{}}
	a.leader.Store(t)
	defer a.leader.Store(nil)
	t.workers.Go(func() { t.statusWriter.keepWriting(ctx) })
	t.workers.Go(func() { t.statusWriter.keepRecording(ctx) })
	t.workers.Go(t.saveFile)
	t.workers.Go(t.followPushes)
	t.followWiring()
	for a.reloaded.raise(); a.reloaded.await(ctx, never); {
		t.configure()
	}
	t.workers.Wait()
}

// configure puts the latest settings and requests into effect.
func (t *leader) configure() {
	t.mu.Lock()
	s := t.settings.Load()
	gone := t.replaceBundles(s)
	t.mu.Unlock()
	t.statusWriter.postSettings(s)
	t.goodFile.raise()
	t.nudge(nil)
	t.forgetDeleted(gone)
}

// replaceBundles starts, replaces and stops bundles in one step, so that none runs without knowing
// of the others. It returns those that have left the file. The caller holds the lock.
func (t *leader) replaceBundles(s *settings) (gone []string) {
	before, newPins := t.bundles, !reflect.DeepEqual(t.pins, s.Lock)
	t.bundles, t.pins, t.invalid = make(map[string]*bundle, len(s.Bundles)), s.Lock, s.problems != nil
	for _, spec := range s.Bundles {
		spec.Lock = nil
		if old := before[spec.Name]; old != nil && reflect.DeepEqual(old.entry, spec) && old.request == t.requests[spec.Name] {
			t.bundles[spec.Name] = old
			if old.wake.raise(); newPins {
				old.fresh = true
				old.ask()
			}
		} else {
			t.bundles[spec.Name] = t.start(spec, old)
		}
	}
	for name, old := range before {
		if t.bundles[name] == nil {
			old.stop()
		}
	}
	t.syncRepositories()
	for _, known := range t.statusWriter.record().Bundles {
		if t.bundles[known.Name] == nil {
			t.statusWriter.post(event.Sync{Name: known.Name, State: event.SyncRemoved})
			gone = append(gone, known.Name)
		}
	}
	return gone
}

func (t *leader) forgetDeleted(names []string) {
	ctx, cancel := context.WithTimeout(t.ctx, 5*time.Second)
	defer cancel()
	for _, name := range names {
		t.metrics.forget(name)
		if _, err := t.library.History(ctx, name); errors.Is(err, slipway.ErrNotFound) {
			t.statusWriter.erase(name)
		}
	}
}

// start replaces old, which may be nil, once its run has let go of the lock.
func (t *leader) start(spec config.Bundle, old *bundle) *bundle {
	ctx, stop := context.WithCancel(t.ctx)
	b := newBundle(t, spec, stop)
	if old != nil {
		old.stop()
		b.outline = old.outline
	}
	// Only the request is new. What a source last yielded stays known if it cannot be read now.
	if old != nil && reflect.DeepEqual(old.entry, spec) && old.desired != nil && !old.pending() {
		b.desired = old.desired
	}
	t.workers.Go(func() { b.keepReading(ctx) })
	t.workers.Go(func() {
		defer close(b.stopped)
		if old != nil {
			<-old.stopped
		}
		b.keepRunning(ctx)
	})
	return b
}

// refresh asks every source for news.
func (t *leader) refresh() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.repositories {
		r.ask()
	}
	for _, b := range t.bundles {
		if b.polls() || b.desired != nil && b.desired.unread {
			b.ask()
		}
	}
}

// awaitSources waits until every source that was asked has answered, and reports
// whether they all have. It does not wait for one that is known to fail.
func (t *leader) awaitSources(ctx context.Context, limit time.Duration) bool {
	for deadline := time.Now().Add(limit); t.sourcesPending(); {
		if time.Now().After(deadline) || cluster.Pause(ctx, 10*time.Millisecond) != nil {
			return false
		}
	}
	return true
}

func (t *leader) sourcesPending() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, r := range t.repositories {
		if r.pending() && r.err == nil {
			return true
		}
	}
	for _, b := range t.bundles {
		if b.pending() && (b.desired == nil || !b.desired.unknown || b.fresh) {
			return true
		}
	}
	return false
}

// nudge tells the other bundles that what they were missing may be there now.
func (t *leader) nudge(from *bundle) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range t.bundles {
		if b != from {
			b.nudged.Store(true)
			b.wake.raise()
		}
	}
}

// apisChanged also has charts rendered again, since they may ask what the cluster serves.
func (t *leader) apisChanged() {
	t.mu.Lock()
	for _, b := range t.bundles {
		b.newAPIs.Store(true)
	}
	t.mu.Unlock()
	t.nudge(nil)
}

func (t *leader) wake(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if b := t.bundles[name]; b != nil {
		b.wake.raise()
	}
}
