package remove

import (
	"cmp"
	"context"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A handover gives the nodes of a DaemonSet to its successors in batches: one node, then two, then
// four. A successor that does not work so costs one node, and a large cluster takes few rounds.
type handover struct {
	*earlyDeletion
	size int
	// nodes holds the node of each old pod of the present batch, by the pod's name.
	nodes map[string]string
}

// prepareHandover chooses how the pods of an old DaemonSet go. A successor that adopts them rolls them out by its own strategy.
func (y *earlyDeletion) prepareHandover(ctx context.Context) error {
	successor := slices.IndexFunc(y.task.Step.For, func(id manifest.ID) bool { return plan.AdoptsPods(y.Planner.Item(id).Content(), y.old) })
	if successor < 0 {
		y.cascade.pace = (&handover{earlyDeletion: y, size: 1, nodes: map[string]string{}}).pace
		return nil
	}
	if manifest.StringAt(y.Planner.Item(y.task.Step.For[successor]).Content().Object, "spec", "updateStrategy", "type") == string(appsv1.OnDeleteDaemonSetStrategyType) {
		return nil // it would never replace them, so they go with their owner
	}
	err := y.forgetGeneration(ctx, y.old)
	if kube.Is(err, kube.Forbidden) {
		return nil
	}
	y.cascade.pace = func(context.Context, *unstructured.Unstructured) (bool, *task.Blocker) { return false, nil }
	return err
}

// forgetGeneration prepares the pods of a DaemonSet for adoption. Kubernetes labels each with the generation of
// its template, and another DaemonSet that happens to be at the same generation would take it for up to date.
func (r *Remover) forgetGeneration(ctx context.Context, set *unstructured.Unstructured) error {
	pods, err := observe.Pods(ctx, r.Client, wiring.ReadWorkload(set))
	return cmp.Or(cluster.Each(pods, func(pod corev1.Pod) error {
		return r.Writer.Mark(ctx, kube.At(kinds.Pod, pod.Namespace, pod.Name), pod.UID, map[string]*string{"pod-template-generation": nil}, map[string]*string{})
	}), err)
}

// pace says whether a child of the old DaemonSet is deleted, and returns a blocker until its turn has come.
func (h *handover) pace(ctx context.Context, child *unstructured.Unstructured) (goes bool, _ *task.Blocker) {
	if !wiring.Is(manifest.IDOf(child), kinds.Pod) {
		return len(child.GetOwnerReferences()) == 0, nil
	}
	if _, begun := h.nodes[child.GetName()]; !begun && len(h.nodes) == h.size {
		if b := h.batchReplaced(ctx); b != nil {
			return false, b
		}
		h.task.Advance()
		h.size, h.nodes = 2*h.size, map[string]string{}
	}
	h.nodes[child.GetName()] = manifest.StringAt(child.Object, "spec", "nodeName")
	return true, nil
}

// batchReplaced returns a blocker until the batch's old pods are gone, and the new pods for their nodes are ready.
func (h *handover) batchReplaced(ctx context.Context) *task.Blocker {
	t := h.task
	var pods []corev1.Pod
	for _, id := range t.Step.For {
		found, err := observe.Pods(ctx, h.Client, wiring.ReadWorkload(h.Planner.Item(id).Content()))
		if err != nil {
			return t.Failed(err)
		}
		pods = append(pods, found...)
	}
	for _, name := range slices.Sorted(maps.Keys(h.nodes)) {
		node := h.nodes[name]
		if slices.ContainsFunc(pods, func(pod corev1.Pod) bool { return nodeOf(pod) == node && !plan.PodReady(pod) }) {
			return t.Waiting("the new pod on node " + node + " is not ready")
		}
		old, err := cluster.GetAs[corev1.Pod](ctx, h.Client, kube.At(kinds.Pod, t.Step.ID.Namespace, name))
		if err != nil {
			return t.Failed(err)
		} else if old != nil && !observe.Spent(*old) {
			return t.Waiting("old pod " + name + " is still terminating")
		}
	}
	return nil
}

// nodeOf returns the node that a pod runs on, or to which its DaemonSet has pinned it.
func nodeOf(pod corev1.Pod) string {
	if affinity := pod.Spec.Affinity; pod.Spec.NodeName == "" && affinity != nil && affinity.NodeAffinity != nil {
		for _, term := range ptr.Deref(affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution, corev1.NodeSelector{}).NodeSelectorTerms {
			if len(term.MatchFields) == 1 && len(term.MatchFields[0].Values) == 1 {
				return term.MatchFields[0].Values[0]
			}
		}
	}
	return pod.Spec.NodeName
}
