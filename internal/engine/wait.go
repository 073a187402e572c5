package engine

import (
	"cmp"
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	stalledPatience = 10 * time.Second
	// distrust is how long a silent watch is believed.
	distrust = 30 * time.Second
)

// feed returns the one watch on the bundle's objects of a kind in a namespace.
func (r *run) feed(ref kube.Ref) *cluster.Feed {
	ref.Name = ""
	return r.feeds.get(ref, forever, func() *cluster.Feed {
		return r.client.Follow(r.life, ref, kube.Filter{Labels: manifest.BundleLabel + "=" + r.Name})
	})
}

// A watcher follows one written object.
type watcher struct {
	*task
	ref         kube.Ref
	live        *unstructured.Unstructured
	conditions  []string
	owned       bool
	began, read time.Time
	epoch       int
	watch       podWatch
}

func (t *task) wait(ctx context.Context) *event.Cause {
	if t.step.Item == nil {
		return t.waitForOutsider(ctx)
	}
	written := t.applied(t.step.ID)
	if written.object == nil {
		return nil // a Job that finished in an earlier run
	}
	w := &watcher{task: t, ref: written.ref, live: written.object, owned: written.owned, began: time.Now(), read: time.Now(), epoch: 1}
	cause := t.until(ctx, func() *obstacle {
		var err error
		w.conditions, err = t.prober.Conditions(ctx, w.ref.Resource)
		return t.hindrance(err)
	})
	if cause == nil && w.judge().Phase != ready.Ready {
		cause = t.until(ctx, func() *obstacle { return w.attempt(ctx) })
	}
	if cause == nil && ready.Nodeless(w.live) {
		t.warn(*t.because("no-nodes", t.step.ID.String()+" runs no pod, since no node matches it", nodelessFix))
	}
	if hook := t.step.Item.Hook; cause != nil && hook != nil && hook.DeleteOnFailure && ready.Judge(w.live, nil).Phase == ready.Failed {
		_ = t.client.Delete(ctx, w.ref, w.live.GetUID(), metav1.DeletePropagationBackground) // the next run replaces it anyway
	}
	return cause
}

const nodelessFix = "check its nodeSelector, affinity and tolerations against the cluster's nodes"

// judge does not take a DaemonSet without pods for ready where the API server has to call it.
func (w *watcher) judge() ready.Verdict {
	verdict := ready.Judge(w.live, w.conditions)
	if verdict.Phase == ready.Ready && ready.Nodeless(w.live) && w.plan.World.Serves(w.step.ID) {
		return ready.Verdict{Phase: ready.Pending, Message: noNode}
	}
	return verdict
}

const noNode = "no node matches it"

func (w *watcher) attempt(ctx context.Context) *obstacle {
	feed := w.feed(w.ref)
	<-feed.Opened()
	wake := feed.Changed(w.ref.Name)
	gone, err := w.update(ctx, feed)
	if err != nil {
		return w.hindrance(err)
	}
	verdict := w.judge()
	switch {
	case verdict.Phase == ready.Ready && (!gone || wiring.Is(w.step.ID, kinds.Job, kinds.Pod)):
		return nil
	case verdict.Phase == ready.Failed:
		return fatal(w.failure(ctx, verdict))
	case gone:
		return fatal(w.because("deleted-meanwhile", w.step.ID.String()+" was deleted before it was seen to be ready", "find out what deletes it, and run the same command again"))
	case w.bindsLater(ctx):
		return nil
	}
	o := w.unready(verdict)
	o.wake = wake
	w.watchForStall(ctx, o)
	return o
}

// update takes the object from the watch, and from the server whenever the watch may have missed something.
func (w *watcher) update(ctx context.Context, feed *cluster.Feed) (gone bool, err error) {
	sighting, seen := feed.Last(w.live.GetUID())
	if seen && sighting.Object.GetGeneration() >= w.live.GetGeneration() {
		w.live = sighting.Object
	}
	if w.judge().Phase == ready.Ready && (!sighting.Deleted || wiring.RunsPods(w.step.ID)) {
		return sighting.Deleted, nil
	}
	watching, epoch := feed.Live()
	if watching && w.owned && epoch == w.epoch && !sighting.Deleted && time.Since(w.read) < distrust {
		return false, nil
	}
	live, err := w.client.Get(ctx, w.ref)
	if err != nil {
		return false, err
	}
	w.read, w.epoch = time.Now(), epoch
	if live == nil || live.GetUID() != w.live.GetUID() {
		// A Job may have finished and expired while the watch was broken.
		if !sighting.Deleted && wiring.Is(w.step.ID, kinds.Job, kinds.Pod) {
			w.live = cmp.Or(w.client.LastState(ctx, w.ref, w.live), w.live)
		}
		return true, nil
	}
	w.live = live
	return false, nil
}

func (w *watcher) failure(ctx context.Context, verdict ready.Verdict) *event.Cause {
	if finding := examine.Object(ctx, w.client, w.live); finding != nil {
		return w.plan.Locate(new(finding.Cause))
	}
	return w.because("job-failed", w.step.ID.String()+" failed: "+verdict.Message, "correct what made it fail; the same command then runs it again")
}

func (w *watcher) unready(verdict ready.Verdict) *obstacle {
	o, id, live := w.awaiting(verdict.Message), w.step.ID, w.live
	exemption := "pass --no-wait-for " + id.Kind + "/" + id.Name + " to go on without it"
	switch {
	case verdict.Message == noNode:
		o.cause, o.ordinary = w.because("no-nodes", id.String()+" runs no pod, since "+noNode, nodelessFix), false
	case verdict.Phase == ready.Stalled:
		o.cause, o.ordinary, o.patience = w.because("stalled", id.String()+" is stalled: "+verdict.Message, "correct it, or "+exemption), false, stalledPatience
	case verdict.Phase == ready.Untouched:
		o.cause = w.because("untouched", id.String()+" is not ready: "+verdict.Message, "check that its controller runs and is meant to pick it up, or "+exemption)
		o.patience, o.diagnose = leasePatience, w.idleController
	case kinds.Builtin(id.Group) && !wiring.Is(id, kinds.CRD):
		o.diagnose = func(ctx context.Context) *diagnose.Finding {
			finding := examine.Object(ctx, w.client, live)
			if finding != nil && finding.ID == string(diagnose.MissingSecret) {
				w.callSuppliers(id, w.began)
			}
			if finding != nil && finding.Webhook != "" && wiring.RunsPods(id) && w.freePods(ctx, live, finding.Webhook) {
				return nil
			}
			return finding
		}
	}
	return o
}

// idleController asks why the likely controllers of an object do nothing.
func (w *watcher) idleController(ctx context.Context) *diagnose.Finding {
	for _, controller := range w.plan.World.Controllers(w.ref.Resource) {
		if !w.scheduler.succeeded(w.plan.Step(controller.ID, event.ActionWait)) {
			continue
		}
		look := w.shared("controller "+controller.ID.String(), func(ctx context.Context) *diagnose.Finding { return examine.Controller(ctx, w.client, controller) })
		if finding := look(ctx); finding != nil {
			return finding
		}
	}
	return nil
}

// bindsLater finds a claim that gets its volume only when a pod uses it. The pod's own wait covers it.
func (w *watcher) bindsLater(ctx context.Context) bool {
	name, _, _ := unstructured.NestedString(w.live.Object, "spec", "storageClassName")
	if !wiring.Is(w.step.ID, kinds.VolumeClaim) || name == "" {
		return false
	}
	classes := kinds.Resource{Group: "storage.k8s.io", Version: "v1", Kind: "StorageClass", Plural: "storageclasses"}
	class, _ := w.client.Get(ctx, kube.At(classes, "", name))
	return class != nil && class.Object["volumeBindingMode"] == "WaitForFirstConsumer"
}
