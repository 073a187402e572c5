package write

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// controllerPatience is how long a Deployment's controller is given to see that the marks are gone.
const controllerPatience = 3 * time.Second

var controllerRevisions = kinds.Resource{Group: "apps", Version: "v1", Kind: "ControllerRevision", Plural: "controllerrevisions", Namespaced: true}

// HandOver creates the record of a Helm release.
func (w *Writer) HandOver(ctx context.Context, t *task.Task) *event.Cause {
	ref, record, guard := kube.V1(t.Step.ID), w.planner.HelmRecord(t.Step.ID), w.Guard(t)
	t.Result.Change = event.Create
	return t.Until(ctx, func() *task.Blocker {
		_, err := w.client.CreateAs(ctx, ref, record.Object, claim.ToHelmHook.Manager)
		if !kube.Is(err, kube.Exists) {
			return guard.Failed(ctx, ref, err)
		}
		// The reply to an earlier attempt may have been lost.
		live, err := w.client.Get(ctx, ref)
		if live != nil && manifest.StringAt(live.Object, "data", "release") != manifest.StringAt(record.Object, "data", "release") {
			return task.Fatal(t.Cause("changed-meanwhile", "Helm wrote "+t.Step.ID.String()+" while the run was under way", "let Helm finish, and "+advice.RunAgain.String()))
		}
		return t.Failed(err)
	})
}

// Unmark takes Slipway's label, annotations and field managers off an object, and gives it to the step's next owner.
func (w *Writer) Unmark(ctx context.Context, t *task.Task) *event.Cause {
	id, guard, began := t.Step.ID, w.Guard(t), time.Now()
	resource, _ := w.planner.Snapshot.Catalog.Served(id.GroupKind(), w.planner.Snapshot.Live[id].GroupVersionKind().Version)
	ref := kube.At(resource, id.Namespace, id.Name)
	return t.Until(ctx, func() *task.Blocker {
		live, err := w.client.Get(ctx, ref)
		if marks, shared := w.planner.LeavesShared(id, live); shared {
			_, err = w.MarkUnchanged(ctx, ref, live, marks)
			return guard.Failed(ctx, ref, err)
		} else if t.Step.NextOwner.Manager == "" || live == nil || !w.planner.Releases(id, live) && (live.GetUID() != t.Step.UID || wiring.Label(live, manifest.BundleLabel) != "") {
			return guard.Failed(ctx, ref, err)
		}
		metadata := claim.LetGo(live, w.planner.Bundle.Declared(id), t.Step.NextOwner)
		if metadata == nil {
			return w.unmarkRevisions(ctx, t, live, time.Since(began) < controllerPatience)
		}
		metadata["resourceVersion"] = live.GetResourceVersion()
		if _, err = w.client.Merge(ctx, ref, cluster.Patch{"metadata": metadata}); err == nil || kube.Is(err, kube.Conflict) {
			return task.Again
		}
		return guard.Failed(ctx, ref, err)
	})
}

// unmarkRevisions removes the annotation that Kubernetes has copied to a workload's revisions, from where a rollout undo would put it back.
func (w *Writer) unmarkRevisions(ctx context.Context, t *task.Task, live *unstructured.Unstructured, patient bool) *task.Blocker {
	resource := controllerRevisions
	if wiring.Is(t.Step.ID, kinds.Deployment) {
		if resource = kinds.ReplicaSet; patient && manifest.Field[int64](live.Object, "status", "observedGeneration") < live.GetGeneration() {
			return t.Waiting("its controller has not seen the change yet")
		}
	} else if !wiring.Is(t.Step.ID, kinds.StatefulSet, kinds.DaemonSet) {
		return nil
	}
	revisions, err := w.client.List(ctx, kube.In(resource, live.GetNamespace()), observe.PodFilter(wiring.ReadWorkload(live)))
	for _, revision := range revisions {
		if err == nil && metav1.IsControlledBy(revision, live) && wiring.Annotation(revision, manifest.StateAnnotation) != "" {
			annotations := map[string]*string{manifest.StateAnnotation: nil, manifest.RetainedAnnotation: nil}
			err = w.Mark(ctx, kube.At(resource, revision.GetNamespace(), revision.GetName()), revision.GetUID(), nil, annotations)
		}
	}
	if kube.Is(err, kube.Forbidden) {
		return nil // a tenant often may not change these, and the annotation alone claims nothing
	}
	return t.Failed(err)
}
