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
	serverCountAge   = time.Minute
)

// A serverCount is what a client knows of the API servers behind its address.
type serverCount struct {
	mu      sync.Mutex
	count   int
	taken   time.Time
	several atomic.Bool
	// unpooled returns a client that makes a new connection for each request. A
	// load balancer would keep one connection with one server.
	unpooled func() (*http.Client, error)
}

func newServerCount(config *rest.Config) *serverCount {
	return &serverCount{unpooled: sync.OnceValues(func() (*http.Client, error) {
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
	c.servers.mu.Lock()
	defer c.servers.mu.Unlock()
	if time.Since(c.servers.taken) > serverCountAge {
		leases, err := c.List(ctx, kube.In(kinds.Lease, "kube-system"), kube.Filter{Labels: "apiserver.kubernetes.io/identity=kube-apiserver", MetadataOnly: true})
		if err == nil || kube.Is(err, kube.Forbidden) {
			c.servers.count, c.servers.taken = len(leases), time.Now()
			c.servers.several.Store(len(leases) > 1)
		}
	}
	return c.servers.count
}

// Agreement returns how many answers in a row it takes to hear from each of so
// many servers, if requests reach them at random. It is 0 for fewer than two.
func Agreement(servers int) int {
	if servers < 2 {
		return 0
	}
	return min(int(math.Ceil(math.Log(missChance)/math.Log(1-1/float64(servers)))), longestAgreement)
}
