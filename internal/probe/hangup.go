package probe

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// proxyTime bounds the requests through the Service proxy that follow a closed connection.
const proxyTime = 3 * time.Second

// serviceURL takes the name, the namespace and the port from the URL at which the API server calls a Service.
var serviceURL = regexp.MustCompile(`^https://([a-z0-9-]+)\.([a-z0-9-]+)\.svc:(\d+)`)

// classify takes the error of a probe apart. Where a webhook closed the connection, it finds out whether a
// server is there at all. If one is, the TLS handshake passed, since a refused certificate has an error
// of its own. The call stays HungUp where the Service proxy cannot be used: for a URL,
// for a Service whose endpoints are not pods, and for a caller who lacks the permission.
func (p *Prober) classify(ctx context.Context, err error) kube.Fault {
	fault := kube.Classify(err)
	service := serviceURL.FindStringSubmatch(fault.URL)
	if fault.Call != kube.HungUp || service == nil {
		return fault
	}
	ctx, cancel := cluster.Within(ctx, proxyTime)
	defer cancel()
	// A handler may panic on every request. Most TLS servers answer plain HTTP with a 400 before any handler runs.
	for _, scheme := range []string{"https", "http"} {
		_, err := p.client.Ask(ctx, fmt.Sprintf("/api/v1/namespaces/%s/services/%s:%s:%s/proxy/", service[2], scheme, service[1], service[3]), nil)
		switch reply := kube.Classify(err); {
		case reply.Class == kube.Forbidden && strings.Contains(reply.Message, "services/proxy"), errors.As(err, new(*url.Error)),
			strings.Contains(reply.Message, "no endpoints available"):
			return fault
		case !strings.Contains(reply.Message, "error trying to reach service"):
			fault.Call = kube.Replied
			return fault
		}
	}
	fault.Call = kube.NotReached
	return fault
}

// hungUp is the answer of a webhook that closed the connection, where it is not known at which point.
func hungUp(fault kube.Fault) Answer {
	return Answer{Unproven, "it closed the connection on a test request; the server may have crashed on it, or be down behind a proxy: " + fault.Message}
}
