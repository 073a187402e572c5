// Package await waits for rollouts and conditions, and says why one does not come.
package await

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

const (
	stalledPatience = 10 * time.Second
	// ownedDelay is how long a custom resource is waited for before the objects that it owns are read.
	ownedDelay = 3 * time.Second
	// watchTrust is how long a silent watch is believed.
	watchTrust = 30 * time.Second
)

// A Waiter performs the steps that wait for objects. It must be stopped.
type Waiter struct {
	client    *cluster.Client
	planner   *plan.Planner
	writer    *write.Writer
	prober    *probe.Prober
	discovery *observe.Discovery
	// feed returns the one watch on the bundle's objects of a kind in a namespace.
	feed func(kube.Ref) *cluster.Feed
	// kinds holds what was read about the controller of a kind in a namespace.
	kinds memo.Map[kube.Ref, kindEvidence]
	// engines holds the pods of the cluster's policy engines.
	engines memo.Map[struct{}, [][]string]
	owners  examine.Owners
	// Stop ends the watches.
	Stop func()
}

// New returns a waiter for the objects that a writer applies.
func New(ctx context.Context, client *cluster.Client, planner *plan.Planner, writer *write.Writer, prober *probe.Prober, discovery *observe.Discovery) *Waiter {
	ctx, stop := context.WithCancel(ctx)
	var feeds memo.Map[kube.Ref, *cluster.Feed]
	return &Waiter{client: client, planner: planner, writer: writer, prober: prober, discovery: discovery, Stop: stop, feed: func(ref kube.Ref) *cluster.Feed {
		ref.Name = ""
		feed, _ := feeds.Get(ref, memo.Forever, func() (*cluster.Feed, error) {
			return client.Follow(ctx, ref, kube.Filter{Labels: manifest.BundleLabel + "=" + planner.Bundle.Name}), nil
		})
		return feed
	}}
}

// WatchAhead opens the watch for a Job or a pod that is about to be applied, since it may be gone the moment that it finishes.
func (w *Waiter) WatchAhead(t *task.Task) {
	if wiring.Is(t.Step.ID, kinds.Job, kinds.Pod) && t.Step.Writes() && t.Has(event.ActionWait) {
		<-w.feed(kube.In(t.Item.Resource, t.Step.ID.Namespace)).Opened()
	}
}

// A watcher follows one written object.
type watcher struct {
	*Waiter
	task        *task.Task
	ref         kube.Ref
	live        *unstructured.Unstructured
	conditions  []string
	owned       bool
	began, read time.Time
	epoch       int
	unready     unreadyPod
	// written is the object as its apply step left it.
	written *unstructured.Unstructured
	// noStatus is as in its record. Quiet is since when no workload of the bundle has
	// been starting, and examined when the lack of a status was last looked into.
	noStatus        int64
	quiet, examined time.Time
}

// Wait returns once the step's object is ready.
func (w *Waiter) Wait(ctx context.Context, t *task.Task) *event.Cause {
	if t.Item == nil {
		return w.dependency(ctx, t)
	}
	if cause := admissionPolicyLoaded(ctx, t); cause != nil {
		return cause
	}
	applied := w.writer.Applied(t.Step.ID)
	if applied.Object == nil {
		return nil // a Job that finished in an earlier run, or an admission policy
	}
	now := time.Now()
	return (&watcher{
		Waiter: w, task: t, ref: applied.Ref, live: applied.Object, written: applied.Object, noStatus: applied.Record.NoStatus,
		owned: wiring.Label(applied.Object, manifest.BundleLabel) == w.planner.Bundle.Name,
		began: now, read: now, quiet: now, epoch: 1,
	}).wait(ctx)
}

func (w *watcher) wait(ctx context.Context) *event.Cause {
	t := w.task
	cause := t.Until(ctx, func() *task.Blocker {
		var err error
		w.conditions, err = w.prober.Conditions(ctx, w.ref.Resource)
		return t.Failed(err)
	})
	if verdict := w.judge(); cause == nil && verdict.Phase != ready.Ready && !w.static(ctx, verdict) {
		cause = t.Until(ctx, func() *task.Blocker { return w.attempt(ctx) })
	}
	if cause == nil {
		cause = w.loaded(ctx)
	}
	if cause == nil {
		w.qualify()
	}
	return cause
}

// qualify says what a wait that has succeeded has not shown.
func (w *watcher) qualify() {
	switch t, leftOver := w.task, w.leftOverWarning(); {
	case ready.Nodeless(w.live):
		t.Warn(t.Cause("no-nodes", t.Step.ID.String()+" runs no pods, because "+noNode, nodelessFix))
	case w.blank(w.live, w.judge(), t):
		t.Result.Unverified, t.Result.Message, t.Result.NoStatus = true, "it has no status", w.live.GetGeneration()
		if w.noStatus != t.Result.NoStatus {
			t.Warn(noStatusWarning(t))
		}
	case leftOver != nil:
		t.Result.Unverified, t.Result.Message = true, noReaction
		t.Warn(leftOver)
	}
}

const nodelessFix = "check its nodeSelector, affinity and tolerations against the cluster's nodes"

// judge adds two rules to the verdict on the object's status. A DaemonSet without pods is not ready where the
// API server has to call it, and a status from before the change counts only once the controller has had time to react.
func (w *watcher) judge() ready.Verdict {
	verdict := w.planner.Health.Judge(w.live, w.conditions)
	if verdict.Phase == ready.Ready && time.Since(w.began) < reactionTime && w.leftOver() {
		return ready.Verdict{Phase: ready.Outdated, Message: noReaction}
	}
	if verdict.Phase == ready.Ready && ready.Nodeless(w.live) && w.planner.World.Serves(w.task.Step.ID) {
		return ready.Verdict{Phase: ready.NoNodes, Message: noNode}
	}
	return verdict
}

const noNode = "no node matches it"

func (w *watcher) attempt(ctx context.Context) *task.Blocker {
	feed := w.feed(w.ref)
	<-feed.Opened()
	wake := feed.Changed(w.ref.Name)
	gone, err := w.update(ctx, feed)
	if err != nil {
		return w.task.Failed(err)
	}
	verdict := w.judge()
	switch {
	case verdict.Phase == ready.Ready && (!gone || wiring.Is(w.task.Step.ID, kinds.Job, kinds.Pod)):
		return nil
	case verdict.Phase == ready.Failed:
		return task.Fatal(w.failure(ctx, verdict))
	case gone:
		return task.Fatal(w.task.Cause("deleted-meanwhile", w.task.Step.ID.String()+" was deleted before it was seen to be ready", "find out what deletes it, and "+advice.RunAgain.String()))
	case w.bindsLater(ctx), w.static(ctx, verdict):
		return nil
	}
	b := w.blocker(verdict)
	b.Wake = wake
	w.waiveIfUnready(ctx, b)
	return b
}

// update takes the object from the watch, and from the server whenever the watch may have missed something.
func (w *watcher) update(ctx context.Context, feed *cluster.Feed) (gone bool, err error) {
	sighting, seen := feed.Last(w.live.GetUID())
	if seen && sighting.Object.GetGeneration() >= w.live.GetGeneration() {
		w.live = sighting.Object
	}
	if w.judge().Phase == ready.Ready && (!sighting.Deleted || wiring.RunsPods(w.task.Step.ID)) {
		return sighting.Deleted, nil
	}
	watching, epoch := feed.Live()
	if watching && w.owned && epoch == w.epoch && !sighting.Deleted && time.Since(w.read) < watchTrust {
		return false, nil
	}
	live, err := w.client.Get(ctx, w.ref)
	if err != nil {
		return false, err
	}
	w.read, w.epoch = time.Now(), epoch
	if live == nil || live.GetUID() != w.live.GetUID() {
		// A Job may have finished and expired while the watch was broken.
		if !sighting.Deleted && wiring.Is(w.task.Step.ID, kinds.Job, kinds.Pod) {
			w.live = cmp.Or(w.client.LastState(ctx, w.ref, w.live), w.live)
		}
		return true, nil
	}
	w.live = live
	return false, nil
}

func (w *watcher) failure(ctx context.Context, verdict ready.Verdict) *event.Cause {
	if finding := examine.Object(ctx, w.client, w.live); finding != nil {
		return w.planner.Locate(new(finding.Cause))
	}
	return w.task.Cause("job-failed", w.task.Step.ID.String()+" failed: "+verdict.Message, "correct what made it fail; the same command then runs it again")
}

func (w *watcher) blocker(verdict ready.Verdict) *task.Blocker {
	b, id, live := w.task.Waiting(verdict.Message), w.task.Step.ID, w.live
	exemption := w.task.OrSkip(advice.Pass(""))
	switch {
	case verdict.Phase == ready.NoNodes:
		b.Cause, b.Expected = w.task.Cause("no-nodes", id.String()+" runs no pods, because "+noNode, nodelessFix), false
	case verdict.Phase == ready.Stalled && wiring.Is(id, kinds.Deployment):
		resume := advice.Kubectl.Quoted("rollout resume deployment/" + id.Name + " -n " + id.Namespace)
		fix := "resume it with " + resume + ", and remove any spec.paused from its manifest" + exemption
		b.Cause, b.Expected, b.Patience = w.task.Cause("stalled", id.String()+" is paused, so it does not roll out", fix), false, stalledPatience
	case verdict.Phase == ready.Stalled:
		b.Cause, b.Expected, b.Patience = w.task.Cause("stalled", id.String()+" is stalled: "+verdict.Message, "correct it"+exemption), false, stalledPatience
	case verdict.Phase == ready.Outdated:
		b.Poll = max(reactionTime-time.Since(w.began), task.FirstPause)
	case verdict.Phase == ready.Unhealthy:
		b.Cause = w.task.Cause(string(diagnose.Unhealthy), id.String()+" is not healthy: "+verdict.Message, "correct the object or its health check"+exemption)
		// A failure from before the change may be the very one that the change fixes.
		if b.Expected, b.Patience = false, reactionTime; w.leftOver() {
			b.Expected, b.Patience = true, stalledPatience
		}
	case verdict.Phase == ready.Untouched && !wiring.RunsPods(id):
		b.Cause = w.task.Cause("untouched", id.String()+" is not ready: "+verdict.Message,
			"check that its controller runs and is meant to pick it up; if it never gets a status, "+advice.Pass(advice.HealthCheckExprs)+" to say when it is healthy"+exemption)
		b.Patience, b.Diagnose = task.LeasePatience, w.idleController
	case kinds.Builtin(id.Group) && !wiring.Is(id, kinds.CRD):
		b.Diagnose = func(ctx context.Context) *diagnose.Finding {
			finding := examine.Object(ctx, w.client, live)
			if finding != nil && finding.ID == string(diagnose.MissingSecret) {
				w.task.StartSuppliers(id, w.began)
			}
			if finding != nil && finding.Webhook != "" && wiring.RunsPods(id) && w.writer.ExemptPods(ctx, w.task, live, finding.Webhook) {
				return nil
			}
			return finding
		}
	case !kinds.Builtin(id.Group) && time.Since(w.began) > ownedDelay && w.task.HintsMet():
		// While something that it relies on is not ready, the cause is more likely to lie there.
		b.Diagnose = func(ctx context.Context) *diagnose.Finding { return w.owners.Trouble(ctx, w.client, live) }
	}
	return b
}

// idleController asks why the likely controllers of an object do nothing.
func (w *watcher) idleController(ctx context.Context) *diagnose.Finding {
	for _, controller := range w.planner.World.Controllers(w.ref.Resource) {
		if !w.task.Succeeded(controller.ID, event.ActionWait) {
			continue
		}
		look := w.task.Shared("controller "+controller.ID.String(), func(ctx context.Context) *diagnose.Finding { return examine.Controller(ctx, w.client, controller) })
		if finding := look(ctx); finding != nil {
			return finding
		}
	}
	return nil
}

// bindsLater finds a claim that gets its volume only when a pod uses it. The pod's own wait covers it.
func (w *watcher) bindsLater(ctx context.Context) bool {
	name := manifest.StringAt(w.live.Object, "spec", "storageClassName")
	if !wiring.Is(w.task.Step.ID, kinds.VolumeClaim) || name == "" || w.planner.Health.Has(w.task.Step.ID) {
		return false
	}
	class, _ := w.client.Get(ctx, kube.At(kinds.StorageClass, "", name))
	return class != nil && class.Object["volumeBindingMode"] == "WaitForFirstConsumer"
}
