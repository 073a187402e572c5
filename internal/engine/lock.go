package engine

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/write"
)

// locked does work under the bundles' locks, and tells it whether it had to wait for one.
// It takes the locks in the order of their names, so that two platforms cannot each wait for the other.
func (rs runs) locked(ctx context.Context, work func(ctx context.Context, queued bool) error) error {
	queued := false
	locked := func(ctx context.Context) error { return work(ctx, queued) }
	for _, r := range slices.SortedFunc(slices.Values(rs), func(a, b *run) int { return cmp.Compare(b.Name, a.Name) }) {
		inner := locked
		locked = func(ctx context.Context) error { return r.holding(ctx, func() { queued = true }, inner) }
	}
	rs.setMembers()
	return locked(ctx)
}

// setMembers tells the bypass which webhooks are the bundles'.
func (rs runs) setMembers() {
	members := plan.Members{}
	for _, r := range rs {
		for id, declared := range plan.MembersOf(r.bundle, r.stored.Records) {
			members[id] = members[id] || declared
		}
	}
	rs[0].bypass.SetMembers(members)
}

// holding does work under one bundle's lock, and ends its context if that is lost.
func (r *run) holding(ctx context.Context, queued func(), work func(context.Context) error) error {
	lock, err := r.stored.store.Lock(ctx, r.Name, func(holder string) {
		queued()
		r.events.Emit(event.Event{Type: event.Waiting, Message: "waiting for the bundle's lock, which " + holder + " holds"})
	})
	if err != nil {
		return err
	}
	defer func() {
		if err := cluster.Cleanup(ctx, lock.Release); err != nil {
			r.events.Warn(event.Cause{ID: "lock-kept", Message: "the lock could not be released, and expires by itself: " + err.Error()})
		}
	}()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		select {
		case <-lock.Lost():
			cancel(task.ErrLockLost)
		case <-ctx.Done():
		}
	}()
	return work(ctx)
}

// A stateRetry gets the writes of the lock and the inventory past a dead webhook of the bundle, and waits out what may clear.
type stateRetry struct {
	client *cluster.Client
	bundle string
	bypass *write.Bypass
	events *task.Events

	findings memo.Map[struct{}, *diagnose.Finding]
	// mentioned holds the IDs of the causes that have been told.
	mentioned sync.Map
	mu        sync.Mutex
	// since and last span the current series of refused writes.
	since, last time.Time
}

// failingFor returns for how long writes have been failing. A hanging webhook spaces them out.
func (s *stateRetry) failingFor() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.last) > 35*time.Second {
		s.since = time.Now()
	}
	s.last = time.Now()
	return time.Since(s.since)
}

func (s *stateRetry) retry(ctx context.Context, ref kube.Ref, err error) bool {
	fault, waited := kube.Classify(err), s.failingFor()
	cause, patience := &event.Cause{ID: "state-refused", Message: "cannot write Slipway's state: " + fault.Message}, task.CachePatience
	switch fault.Class {
	case kube.WebhookDown:
		x := webhook.Exemption{Resource: ref.Resource, Namespace: ref.Namespace, Name: ref.Name, Mark: inventory.StateLabel}
		if ref.Name == "" {
			x.Labels = map[string]string{inventory.StateLabel: s.bundle}
		}
		if waited >= write.DeadAfter && s.bypass.Exempt(ctx, fault.Webhook, x) {
			return cluster.Pause(ctx, 100*time.Millisecond) == nil
		}
		if patience = task.LeasePatience; waited < 2*write.DeadAfter {
			break
		}
		if finding, _ := s.findings.Get(struct{}{}, 2*time.Second, func() (*diagnose.Finding, error) { return examine.Failure(ctx, s.client, fault), nil }); finding != nil {
			cause, patience = &finding.Cause, max(finding.Patience, 5*write.DeadAfter)
		}
	case kube.NamespaceTerminating:
		patience = task.Forever
	case kube.Transient, kube.Throttled:
		patience = task.LeasePatience
	}
	if _, mentioned := s.mentioned.LoadOrStore(cause.ID, true); !mentioned {
		s.events.Emit(event.Event{Type: event.Waiting, Message: "waiting to write Slipway's state", Cause: cause})
	}
	return waited < patience && cluster.Pause(ctx, 250*time.Millisecond) == nil
}
