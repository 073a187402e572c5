package cluster

import (
	"context"
	"math"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// missChance is the accepted chance that a run of answers leaves out one server.
	missChance = 1e-4
	// longestAgreement is reached with four servers.
	longestAgreement = 32
	censusAge        = time.Minute
)

// A census is what a client knows of the API servers behind its address.
type census struct {
	mu      sync.Mutex
	count   int
	taken   time.Time
	several atomic.Bool
	// hopping returns a client that makes a new connection for each request. A
	// load balancer would keep one connection with one server.
	hopping func() (*http.Client, error)
}

func newCensus(config *rest.Config) *census {
	return &census{hopping: sync.OnceValues(func() (*http.Client, error) {
		config := rest.CopyConfig(config)
		if config.Transport == nil {
			config.NextProtos = []string{"http/1.1"}
		}
		return rest.HTTPClientFor(config)
	})}
}

// Servers counts the API servers by the Leases that they hold from Kubernetes
// 1.26 on, or returns 0 if it cannot tell. Once it has counted several, each of
// the client's probes takes a connection of its own, and may reach any of them.
func (c *Client) Servers(ctx context.Context) int {
	c.census.mu.Lock()
	defer c.census.mu.Unlock()
	if time.Since(c.census.taken) > censusAge {
		leases, err := c.List(ctx, kube.In(kinds.Lease, "kube-system"), kube.Filter{Labels: "apiserver.kubernetes.io/identity=kube-apiserver", MetadataOnly: true})
		if err == nil || kube.Is(err, kube.Forbidden) {
			c.census.count, c.census.taken = len(leases), time.Now()
			c.census.several.Store(len(leases) > 1)
		}
	}
	return c.census.count
}

// Agreement returns how many answers in a row it takes to hear from each of so
// many servers, if requests reach them at random. It is 0 for fewer than two.
func Agreement(servers int) int {
	if servers < 2 {
		return 0
	}
	return min(int(math.Ceil(math.Log(missChance)/math.Log(1-1/float64(servers)))), longestAgreement)
}
