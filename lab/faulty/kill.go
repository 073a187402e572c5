package faulty

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"

	"k8s.io/client-go/rest"
)

// A KillSwitch lets some writes of a client through, and then nothing, as if its process had died.
type KillSwitch struct {
	next http.RoundTripper
	// after is the number of writes that get through.
	after int
	dead  chan struct{}

	mu      sync.Mutex
	writes  []string
	pending sync.WaitGroup
}

// KillAfter returns a copy of config for one client, which dies after some writes. Dry-runs and renewals of a Lease do not count.
func KillAfter(config *rest.Config, writes int) (*rest.Config, *KillSwitch) {
	k := &KillSwitch{after: writes, dead: make(chan struct{})}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { k.next = next; return k })
	return config, k
}

// Dead is closed once the last write has been answered.
func (k *KillSwitch) Dead() <-chan struct{} { return k.dead }

// Writes returns the writes so far. If they are all that the client may make, it waits for their answers.
func (k *KillSwitch) Writes() (writes []string, killed bool) {
	k.mu.Lock()
	writes = slices.Clone(k.writes)
	k.mu.Unlock()
	if killed = len(writes) == k.after; killed {
		k.pending.Wait()
	}
	return writes, killed
}

// RoundTrip sends a request, unless the client is dead.
func (k *KillSwitch) RoundTrip(r *http.Request) (*http.Response, error) {
	renewal := r.Method == http.MethodPut && strings.Contains(r.URL.Path, "/leases/")
	write := r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") && !strings.HasSuffix(r.URL.Path, "reviews")
	k.mu.Lock()
	if len(k.writes) == k.after {
		k.mu.Unlock()
		return nil, errors.New("the process is dead")
	}
	if write && !renewal {
		if k.writes = append(k.writes, r.Method+" "+r.URL.Path); len(k.writes) == k.after {
			defer close(k.dead)
		}
	}
	if write {
		k.pending.Add(1)
		defer k.pending.Done()
	}
	k.mu.Unlock()
	return k.next.RoundTrip(r)
}
