package inventory

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway/internal/cluster"
)

// missedRenewals is how many renewals a holder has to miss to count as dead. That
// does not free its lock: whoever wants that still waits for the lease to expire.
const missedRenewals = 3

// A LockWatcher tells the locks of live runs from those that killed runs left.
// Its zero value is ready, and it is safe for concurrent use.
type LockWatcher struct {
	// dead holds the resourceVersion at which each lease stood still, by UID.
	dead sync.Map
}

// LiveHolder names the run that holds a bundle's lock and keeps renewing it, or returns "".
// It watches the lease, since clocks need not agree, and so takes seconds if the lock is held.
func (w *LockWatcher) LiveHolder(ctx context.Context, s *Store, bundle string) (string, error) {
	first, err := asLease(s.client.Get(ctx, s.leaseRef(bundle)))
	if err != nil || holderOf(first) == "" {
		return "", err
	}
	if version, _ := w.dead.Load(first.UID); version == first.ResourceVersion {
		return "", nil
	}
	for start := time.Now(); time.Since(start) < missedRenewals*renewEvery; {
		if err := cluster.Pause(ctx, pollEvery); err != nil {
			return "", err
		}
		now, err := asLease(s.client.Get(ctx, s.leaseRef(bundle)))
		if now == nil || now.ResourceVersion != first.ResourceVersion {
			return printable(holderOf(now)), err
		}
	}
	w.dead.Store(first.UID, first.ResourceVersion)
	return "", nil
}

// ValidNames reports whether a bundle could have this name, and its state in this namespace.
func ValidNames(namespace, bundle string) bool {
	return len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Label(bundle)) == 0
}
