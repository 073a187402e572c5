package await

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Some objects never get a status, though their kind has a Ready condition. Nothing in an object
// or its CRD says so. A run concludes it once a controller that is at work on the kind has had its time.

const (
	// firstStatusTime is how long a running controller gets to pick an object up. It outlasts the usual leader's lease of 15 s.
	firstStatusTime = 20 * time.Second
	// handoverTime takes its place if the run has restarted the controller, whose lease can take 75 s to pass on.
	handoverTime = 90 * time.Second
	// evidenceAge is how long the steps share what was read about a kind.
	evidenceAge = 10 * time.Second
)

// kindEvidence is what a cluster shows about the controller of a kind.
type kindEvidence struct {
	// objects are the first page of the kind's objects.
	objects []*unstructured.Unstructured
	// down is set if no controller of the kind is at work.
	down *diagnose.Finding
}

var errEnough = errors.New("one page is enough")

// evidence does without what the caller may not read.
func (w *Waiter) evidence(ctx context.Context, ref kube.Ref) (kindEvidence, error) {
	return w.kinds.Get(kube.In(ref.Resource, ref.Namespace), evidenceAge, func() (e kindEvidence, err error) {
		for _, namespace := range []string{"", ref.Namespace} {
			err = w.client.Pages(ctx, kube.In(ref.Resource, namespace), kube.Filter{}, func(page []*unstructured.Unstructured) error {
				e.objects = page
				return errEnough
			})
			if !kube.Is(err, kube.Forbidden) {
				break
			}
		}
		if errors.Is(err, errEnough) || kube.Is(err, kube.Forbidden) {
			err = nil
		}
		e.down = examine.NoController(ctx, w.client, ref)
		return e, err
	})
}

// getsNoStatus reports whether the controller of a blank object's kind works, and passes the object by.
func (w *Waiter) getsNoStatus(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) bool {
	e, err := w.evidence(ctx, ref)
	return err == nil && e.down == nil && !ready.StatusDue(live, e.objects) && examine.Object(ctx, w.client, live) == nil && ctx.Err() == nil
}

// blank reports whether an object waits for its first status, and the user has not said what to wait for.
func (w *Waiter) blank(live *unstructured.Unstructured, verdict ready.Verdict, t *task.Task) bool {
	return verdict.Phase == ready.Untouched && ready.Blank(live) && !w.planner.Health.Has(t.Step.ID)
}

// static reports whether the watcher's object is taken to get no status. An earlier run's conclusion holds for the same generation.
func (w *watcher) static(ctx context.Context, verdict ready.Verdict) bool {
	switch t := w.task; {
	case !w.blank(w.live, verdict, t):
		return false
	case w.noStatus != 0 && w.noStatus == w.live.GetGeneration():
		return true
	case slices.ContainsFunc(w.planner.World.Whole().Workloads(), func(c *wiring.Workload) bool { return t.Running(c.ID, event.ActionWait) }):
		// Any of them may be its controller, or install that.
		w.quiet = time.Now()
		return false
	case time.Since(w.quiet) < w.controllerTime() || time.Since(w.examined) < evidenceAge:
		return false
	}
	w.examined = time.Now()
	return w.getsNoStatus(ctx, w.ref, w.live)
}

func (w *watcher) controllerTime() time.Duration {
	for _, controller := range w.planner.World.Controllers(w.ref.Resource) {
		if step := w.task.FindInPlatform(controller.ID, event.ActionApply); step != nil && step.Writes() && step.Change != event.Create {
			return handoverTime
		}
	}
	return firstStatusTime
}

func noStatusWarning(t *task.Task) *event.Cause {
	return t.Cause("no-status", t.Step.ID.String()+" is unverified: no controller has written a status for it, and some objects never get one",
		"if it should get one, check that its controller is installed and watches its namespace; to say when it is healthy, "+advice.Pass(advice.HealthCheckExprs))
}
