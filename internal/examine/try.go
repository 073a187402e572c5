package examine

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// callTimeout is many times what a connection within a cluster takes.
const callTimeout = 3 * time.Second

// attempt returns how a request ended. That the caller lacks the right, or that
// time ran out, is also an error, as it leaves the question open.
func attempt(ctx context.Context, request func(context.Context) error) (kube.Fault, error) {
	ctx, cancel := cluster.Within(ctx, callTimeout)
	defer cancel()
	err := request(ctx)
	fault := kube.Classify(err)
	if fault.Class == kube.Forbidden || fault.Class == kube.Unauthorized || errors.Is(err, context.DeadlineExceeded) {
		return fault, err
	}
	return fault, nil
}

func (x *examiner) tryCreate(ctx context.Context, ref kube.Ref) (kube.Fault, error) {
	return attempt(ctx, func(ctx context.Context) error { return probe.DryRunEmpty(ctx, x.client, ref) })
}

func (x *examiner) tryRelease(ctx context.Context, ref kube.Ref) (kube.Fault, error) {
	return attempt(ctx, func(ctx context.Context) error {
		_, err := x.client.DryMerge(ctx, ref, cluster.Patch{"metadata": map[string]any{"finalizers": nil}})
		return err
	})
}

// tryRead first asks for a label that nothing has. The server answers that from
// its cache, which it can fill only if every object is readable. Only if it
// cannot are the objects themselves fetched, for the error that says why.
func (x *examiner) tryRead(ctx context.Context, ref kube.Ref) (kube.Fault, error) {
	x.reads <- struct{}{}
	defer func() { <-x.reads }()
	collection := path.Join(kube.GroupPath(ref.Group, ref.Version), ref.Plural)
	fault, err := attempt(ctx, func(ctx context.Context) error {
		_, err := x.client.Ask(ctx, collection, url.Values{"labelSelector": {webhook.ProbeLabel}, "resourceVersion": {"0"}})
		return err
	})
	if fault.Class != kube.Transient {
		return fault, err
	}
	return attempt(ctx, func(ctx context.Context) error { return x.client.Scan(ctx, ref) })
}

// proxyGet takes any reply of the server, even an error, as proof that it can be reached.
func (x *examiner) proxyGet(ctx context.Context, q diagnose.ProxyGet) (diagnose.Call, error) {
	if !wiring.ValidName(q.Service.Namespace) || !wiring.ValidName(q.Service.Name) {
		return diagnose.Call{}, nil
	}
	timely, done := cluster.Within(ctx, callTimeout)
	defer done()
	// The request outlives that limit, by what allowForLoad grants.
	limited, cancel := context.WithCancel(context.WithoutCancel(timely))
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	defer context.AfterFunc(timely, func() { x.allowForLoad(limited); cancel() })()
	_, err := x.client.Ask(limited, fmt.Sprintf("/api/v1/namespaces/%s/services/https:%s:%d/proxy/", q.Service.Namespace, q.Service.Name, q.Port), nil)
	switch fault := kube.Classify(err); {
	case ctx.Err() != nil:
		return diagnose.Call{}, context.Cause(ctx)
	case err != nil && limited.Err() != nil:
		return diagnose.Call{Outcome: diagnose.Hung, Message: fmt.Sprintf("a GET through the API server's Service proxy got no response within %s", callTimeout)}, nil
	case fault.Class == kube.Forbidden && strings.Contains(fault.Message, "services/proxy"):
		return diagnose.Call{}, err
	case strings.Contains(fault.Message, "tls: certificate required"), strings.Contains(fault.Message, "tls: bad certificate"):
		// The server wants the client certificate that only real calls have.
		return diagnose.Call{Outcome: diagnose.Answered}, nil
	case strings.Contains(fault.Message, "error trying to reach service"), strings.Contains(fault.Message, "no endpoints available"):
		return diagnose.Call{Outcome: diagnose.Failed, Message: fault.Message}, nil
	case errors.As(err, new(*url.Error)):
		return diagnose.Call{}, err // not even the API server was reached
	}
	return diagnose.Call{Outcome: diagnose.Answered}, nil
}

// allowForLoad waits for many times what the API server takes over a trivial
// request, so that a server that is slow itself does not pass for a firewall.
func (x *examiner) allowForLoad(ctx context.Context) {
	start := time.Now()
	// Only the time counts, and an early end is the caller's to notice.
	_, _ = x.client.Ask(ctx, "/version", nil)
	_ = cluster.Pause(ctx, min(20*time.Since(start), 4*callTimeout))
}
