package certmanager

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Installation is the cert-manager that a cluster has.
type Installation struct {
	// Installed is true if any part is there, working or not, beyond CRDs that no tool claims.
	Installed bool
	// Version and Namespace are empty where they cannot be told.
	Version, Namespace string
	// ManagedBy is such as "Helm release cert-manager/cert-manager". It is empty if no tool claims it.
	ManagedBy string
}

// A Status says whether cert-manager's API answers.
type Status struct {
	Installation
	// Answers is true when the API server gets answers from cert-manager's webhooks.
	Answers bool
	// Cause says why it does not.
	Cause *slipway.Cause
}

// Check asks the API server, with dry-runs, whether cert-manager's objects can
// be created, and traces a failure to its cause. It changes nothing. That
// cert-manager is absent or broken is no error.
func Check(ctx context.Context, config *rest.Config) (*Status, error) {
	c, err := cluster.New(config)
	if err != nil {
		return nil, err
	}
	status, err := check(ctx, c)
	advice.FromContext(ctx).Fill(status)
	return status, err
}

func check(ctx context.Context, c *cluster.Client) (*Status, error) {
	in, err := findInstalled(ctx, c)
	if err != nil {
		return nil, err
	}
	status := &Status{Installation: in.describe(), Cause: in.missing()}
	if status.Cause == nil {
		if status.Cause, err = in.probe(ctx, c); err != nil {
			return nil, err
		}
	}
	status.Answers = status.Cause == nil
	return status, nil
}

// missing comes before any probe, since the API server accepts anything while no webhook is registered.
func (in *installed) missing() *slipway.Cause {
	fix := "apply its release again with " + cmp.Or(in.describe().ManagedBy, "the tool that installed it")
	switch {
	case !in.exists():
		return &slipway.Cause{ID: "not-installed", Message: "cert-manager is not installed", Fix: "run " + advice.Slipway.Quoted("install cert-manager")}
	case in.definition == nil:
		return &slipway.Cause{ID: "crds-missing", Message: "cert-manager's CRDs are not installed", Fix: fix + "; its chart needs crds.enabled=true"}
	case len(in.registrations) == 0:
		return &slipway.Cause{ID: "webhook-unregistered", Message: "cert-manager's webhook is not registered", Fix: fix}
	}
	return nil
}

func (in *installed) probe(ctx context.Context, c *cluster.Client) (*slipway.Cause, error) {
	catalog, err := c.Discover(ctx, "", group)
	if err != nil {
		return nil, err
	}
	world := wiring.New(append(slices.Clip(in.registrations), in.definition), catalog, nil)
	prober := probe.NewProber(c, world, metav1.NamespaceDefault, nil)
	for range probe.Successes {
		for _, e := range world.Endpoints() {
			if !ownWebhook(e) {
				continue
			}
			answer := prober.Once(ctx, e)
			// The API server also accepts a probe while it has yet to load a new registration.
			if answer.Proof == probe.Answered && e.Injected && len(e.CA) == 0 {
				answer = probe.Answer{Proof: probe.Unproven, Failure: "its caBundle is not injected yet"}
			}
			if answer.Proof != probe.Answered {
				return explain(ctx, c, e, answer), context.Cause(ctx)
			}
		}
	}
	return nil, nil
}

func explain(ctx context.Context, c *cluster.Client, e wiring.Endpoint, answer probe.Answer) *slipway.Cause {
	cause := &slipway.Cause{ID: "unverified", Message: "Slipway could not confirm with a dry run that the " + e.String() + " works", Evidence: []string{answer.Failure}, Fix: advice.Slipway.Quoted("doctor") + " checks the whole cluster"}
	failure := ""
	if answer.Proof == probe.Down {
		cause.ID, cause.Message, failure = "webhook-down", "the "+e.String()+" does not answer", answer.Failure
	}
	if finding := examine.Endpoint(ctx, c, e, failure); finding != nil {
		advice.FromContext(ctx).Fill(&finding.Cause)
		return &finding.Cause
	}
	return cause
}

const checkInterval = time.Second

// await returns once the API answers. When the time is up, it returns the last status with the error.
func await(ctx context.Context, c *cluster.Client, onEvent func(slipway.Event)) (*Status, error) {
	var last *Status
	for {
		status, err := check(ctx, c)
		switch {
		case err == nil && status.Answers:
			return status, nil
		case ctx.Err() != nil && last != nil:
			return last, fmt.Errorf("%w: %s (%w)", slipway.ErrNotConverged, last.Cause, context.Cause(ctx))
		case err != nil && (last == nil || !kube.Is(err, kube.Transient)):
			return last, err
		case err == nil:
			if onEvent != nil && (last == nil || last.Cause.Message != status.Cause.Message) {
				onEvent(slipway.Event{Time: time.Now(), Type: slipway.EventWaiting, Message: "waiting for cert-manager's API", Cause: status.Cause})
			}
			last = status
		}
		_ = cluster.Pause(ctx, checkInterval) // the next check reports that the time is up
	}
}
