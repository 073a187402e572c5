// Package cluster is Slipway's only way to the API server: discovery, reads,
// watches, the one write path and the one delete path.
//
// It may import kinds, kube, manifest and memo.
package cluster

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// InFlight is how many requests a client has under way at most. Beyond it the
// API server's CPU is the limit, and more only adds to its queues.
const InFlight = 32

// requestTimeout is above the API server's own minute, so that its error, which
// names a cause, arrives first.
const requestTimeout = 70 * time.Second

// A Client talks to one cluster. It is safe for concurrent use.
type Client struct {
	http      *http.Client
	base      *url.URL
	discovery *discovery.DiscoveryClient
	limiter   *limiter
	versions  *versionCache
	servers   *serverCount
	warn      func(ref kube.Ref, text string)
}

// New returns a client for config, which it does not change. It makes no request.
func New(config *rest.Config) (*Client, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.RateLimiter = -1, nil
	config.WarningHandler = rest.NoWarnings{}
	// A client-wide time-out would cut watches; each request has its own.
	config.Timeout = 0
	if config.UserAgent == "" {
		config.UserAgent = kube.Manager
	}
	rereadToken(config)
	httpClient, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, fmt.Errorf("cannot use the connection settings: %w", err)
	}
	base, _, err := rest.DefaultServerUrlFor(config)
	if err != nil {
		// The parser's error quotes the address, with any password in it.
		return nil, errors.New("cannot use the server address: it is neither a URL nor HOST:PORT")
	}
	disco, err := discovery.NewDiscoveryClientForConfigAndClient(config, httpClient)
	if err != nil {
		return nil, err
	}
	return &Client{http: httpClient, base: base, discovery: disco, limiter: newLimiter(), versions: newVersionCache(), servers: newServerCount(config)}, nil
}
