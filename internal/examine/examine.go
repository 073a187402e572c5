// Package examine answers the questions that package diagnose asks of a cluster,
// for one stalled step or for the cluster as a whole. It changes nothing: its
// requests are reads, access reviews and dry-runs.
//
// It may import cluster, crd, diagnose, event, inventory, kinds, manifest, ready,
// redact, webhook and wiring.
package examine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// quickTimeout bounds a diagnosis that a run makes while it waits.
const quickTimeout = 5 * time.Second

// Object says why a live object is not ready or, if it is being deleted, what
// holds it. Like the functions beside it, it makes a few requests, does without
// those that it may not make, and returns nil if nothing is wrong yet.
func Object(ctx context.Context, c *cluster.Client, live *unstructured.Unstructured) *diagnose.Finding {
	if live == nil {
		return nil
	}
	return quickCheck(ctx, c, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.Object(s, live) })
}

// Endpoint says why an endpoint of a live registration does not answer. The
// failure is the API server's error, or "" if it was not called.
func Endpoint(ctx context.Context, c *cluster.Client, e wiring.Endpoint, failure string) *diagnose.Finding {
	return quickCheck(ctx, c, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.Endpoint(s, e, failure) })
}

// LooksHealthy reports whether reading shows nothing that keeps an endpoint from
// answering. Unlike Endpoint, it also counts what is still on its way, such as a CA.
func LooksHealthy(ctx context.Context, c *cluster.Client, e wiring.Endpoint) bool {
	ctx, cancel := cluster.Within(ctx, quickTimeout)
	defer cancel()
	finding := runCheck(ctx, newExaminer(c, nil), func(s *diagnose.Snapshot) *diagnose.Finding {
		s.NoRunActive = true
		return diagnose.Endpoint(s, e, "")
	})
	return finding == nil && ctx.Err() == nil
}

// Failure is like Endpoint, for an error of the class WebhookDown or ConversionDown.
func Failure(ctx context.Context, c *cluster.Client, fault kube.Fault) *diagnose.Finding {
	return quickCheck(ctx, c, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.Failure(s, fault) })
}

// Controller says why a workload whose pods are ready does nothing.
func Controller(ctx context.Context, c *cluster.Client, w *wiring.Workload) *diagnose.Finding {
	return quickCheck(ctx, c, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.Controller(s, w) })
}

// NoController says why no controller works on a custom resource.
func NoController(ctx context.Context, c *cluster.Client, ref kube.Ref) *diagnose.Finding {
	return quickCheck(ctx, c, func(s *diagnose.Snapshot) *diagnose.Finding { return diagnose.NoController(s, ref) })
}

// Predict returns what will keep a bundle from working, and what well may.
// Without a client nothing is certain.
func Predict(ctx context.Context, c *cluster.Client, bundle *wiring.World) (certain, likely []event.Cause) {
	forecast := quickCheck(ctx, c, func(s *diagnose.Snapshot) diagnose.Forecast { return diagnose.Predict(s, bundle) })
	return causes(forecast.Certain), causes(forecast.Likely)
}

// PredictReferences is the part of Predict that sends no dry-run and no access review.
func PredictReferences(ctx context.Context, c *cluster.Client, bundle *wiring.World) (certain, likely []event.Cause) {
	x := newExaminer(c, nil)
	x.getObject = c.Find
	forecast := runCheck(ctx, x, func(s *diagnose.Snapshot) diagnose.Forecast { return diagnose.PredictReferences(s, bundle) })
	return causes(forecast.Certain), causes(forecast.Likely)
}

func causes(findings []*diagnose.Finding) []event.Cause {
	var all []event.Cause
	for _, f := range findings {
		all = append(all, f.Cause)
	}
	return all
}

func quickCheck[T any](ctx context.Context, c *cluster.Client, check func(*diagnose.Snapshot) T) T {
	ctx, cancel := cluster.Within(ctx, quickTimeout)
	defer cancel()
	return runCheck(ctx, newExaminer(c, nil), check)
}
