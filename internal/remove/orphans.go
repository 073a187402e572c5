package remove

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// replaced returns a blocker until each Service of a recreated workload has a ready pod that is not the orphan's.
func (r *Remover) replaced(ctx context.Context, t *task.Task) *task.Blocker {
	parent := r.Planner.Parent(t.Step.ID)
	switch {
	case parent == nil:
		return nil
	case !plan.Overlaps(parent):
		return r.makesRoom(ctx, t, parent)
	case !t.Succeeded(parent.ID, event.ActionWait):
		return nil
	}
	pods, err := observe.Pods(ctx, r.Client, wiring.ReadWorkload(parent.Content()))
	if err != nil || len(pods) == 0 {
		return t.Failed(err)
	}
	for _, service := range r.Planner.Services(parent) {
		found, err := observe.EndpointSlices(ctx, r.Client, service)
		if kube.Is(err, kube.Forbidden) {
			return nil
		}
		if err != nil {
			return t.Failed(err)
		}
		if !slices.ContainsFunc(found, func(slice discoveryv1.EndpointSlice) bool { return leadsTo(slice, pods) }) {
			b := t.Waiting(service.String() + " has no endpoint among the new pods yet")
			b.Patience, b.Cause = task.LeasePatience, r.Planner.Cause("no-new-endpoint", service, service.String()+" sends no traffic to the new pods of "+parent.ID.String()+", so the old ones stay",
				"compare its selector and ports in the cluster with those pods")
			return b
		}
	}
	return nil
}

// makesRoom holds back the deletion of an orphan that is in the way of its
// successor: for good if it is about to be adopted, and if it is a pod that
// works, until those that went before it have been replaced.
func (r *Remover) makesRoom(ctx context.Context, t *task.Task, parent *plan.Item) *task.Blocker {
	workload := wiring.ReadWorkload(parent.Content())
	resource, _ := plan.ChildResource(parent.ID)
	orphan, err := r.Client.Get(ctx, kube.At(resource, t.Step.ID.Namespace, t.Step.ID.Name))
	if orphan == nil || orphan.GetDeletionTimestamp() != nil {
		return t.Failed(err)
	}
	if selector, err := metav1.LabelSelectorAsSelector(workload.Selector); err == nil && selector.Matches(labels.Set(orphan.GetLabels())) {
		return t.Waiting(parent.ID.String() + " has not adopted it yet")
	}
	if resource != kinds.Pod || ready.Judge(orphan, nil).Phase != ready.Ready {
		return nil
	}
	live, err := r.Client.Get(ctx, parent.Ref())
	if live == nil {
		return t.Failed(err)
	}
	count := func(path ...string) int64 { return manifest.Field[int64](live.Object, path...) }
	if count("status", "readyReplicas")+count("status", "numberReady") < min(int64(t.Step.Position), count("spec", "replicas")+count("status", "desiredNumberScheduled")) {
		return t.Waiting("the new pods of " + parent.ID.String() + " that replace earlier ones are not ready")
	}
	return nil
}

func leadsTo(slice discoveryv1.EndpointSlice, pods []corev1.Pod) bool {
	return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool {
		return ptr.Deref(e.Conditions.Ready, true) && e.TargetRef != nil &&
			slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return pod.UID == e.TargetRef.UID })
	})
}
