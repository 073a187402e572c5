package inventory

import (
	"context"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// abandonTimeout bounds the clean-up after an interrupted Lock.
const abandonTimeout = 2 * time.Second

// Lock takes a bundle's lock and keeps it until Release, also after ctx ends.
// It waits while another run holds it, and tells waiting (which may be nil) of
// each such holder. If ctx ends during that wait, the error is of type *Held.
func (s *Store) Lock(ctx context.Context, bundle string, waiting func(holder string)) (*Lock, error) {
	if err := s.checkNames(bundle); err != nil {
		return nil, err
	}
	l := &Lock{store: s, bundle: bundle, ref: s.leaseRef(bundle), identity: newIdentity(s.Agent)}
	holder, err := l.acquire(ctx, waiting)
	if err == nil {
		l.startRenewing(ctx)
		return l, nil
	}
	if ctx.Err() == nil {
		return nil, failed("lock", bundle, err)
	}
	l.abandon(ctx)
	if holder == "" {
		return nil, failed("lock", bundle, err)
	}
	return nil, &Held{Bundle: bundle, Holder: holder, Agent: strings.HasPrefix(holder, agentIdentity), cause: context.Cause(ctx)}
}

// acquire returns the last holder that it waited for.
func (l *Lock) acquire(ctx context.Context, waiting func(string)) (holder string, err error) {
	var watch leaseObserver
	var current *lease
	for {
		if current == nil || watch.expired(current, time.Now()) {
			if err := l.take(ctx, current); !isRace(err) && !kube.Is(err, kube.NotFound) {
				return holder, err
			}
		} else if name := printable(holderOf(current)); name != holder {
			if holder = name; waiting != nil {
				waiting(holder)
			}
		}
		if current, err = l.poll(ctx, watch.last != nil); err != nil {
			return holder, err
		}
		if holderOf(current) == l.identity { // the reply to take was lost
			l.lease = current
			return holder, nil
		}
	}
}

// take creates the lease, or replaces an expired one.
func (l *Lock) take(ctx context.Context, expired *lease) (err error) {
	if expired == nil {
		l.lease, err = asLease(l.store.create(ctx, l.ref, claimed(l.store.metadata(l.bundle, l.ref.Name), l.identity)))
		return err
	}
	return l.store.retryWrite(ctx, l.ref, func() (err error) {
		l.lease, err = asLease(l.store.client.Update(ctx, l.ref, claimed(expired.ObjectMeta, l.identity)))
		return err
	})
}

// poll reads the lease, and waits out an outage as the holder does.
func (l *Lock) poll(ctx context.Context, pause bool) (*lease, error) {
	for ; ; pause = true {
		if pause {
			if err := cluster.Pause(ctx, pollEvery); err != nil {
				return nil, err
			}
		}
		current, err := asLease(l.store.client.Get(ctx, l.ref))
		if !kube.Is(err, kube.Transient) {
			return current, err
		}
	}
}

// abandon undoes a take that was cut off but landed, which would keep the next
// run waiting. If it fails, the lease expires.
func (l *Lock) abandon(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), abandonTimeout)
	defer cancel()
	if current, _ := asLease(l.store.client.GetNow(ctx, l.ref)); holderOf(current) == l.identity {
		_ = l.store.client.DeleteUnchanged(ctx, l.ref, current)
	}
}
