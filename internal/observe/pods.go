package observe

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Pods returns a workload's own pods. A caller who may not list pods sees none.
func Pods(ctx context.Context, client *cluster.Client, w *wiring.Workload) ([]corev1.Pod, error) {
	pods, err := cluster.ListAs[corev1.Pod](ctx, client, kube.In(kinds.Pod, w.ID.Namespace), PodFilter(w))
	if kube.Is(err, kube.Forbidden) {
		return nil, nil
	}
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return !belongs(&pod, w.ID) }), err
}

// belongs goes by names, since the owners in between may be gone. A ReplicaSet's is its Deployment's and a hash.
func belongs(pod *corev1.Pod, workload manifest.ID) bool {
	owner := metav1.GetControllerOf(pod)
	switch {
	case wiring.Is(workload, kinds.Pod):
		return pod.Name == workload.Name
	case owner == nil:
		return false
	case wiring.Is(workload, kinds.Deployment):
		return owner.Kind == kinds.ReplicaSet.Kind && owner.Name[:max(strings.LastIndex(owner.Name, "-"), 0)] == workload.Name
	}
	return owner.Kind == workload.Kind && owner.Name == workload.Name
}

// Spent reports whether a pod has finished, or its grace period is long over, as on a node that is lost.
func Spent(pod corev1.Pod) bool {
	overdue := pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > 30*time.Second
	return overdue || pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// PodFilter selects what a workload makes.
func PodFilter(w *wiring.Workload) kube.Filter {
	if wiring.Is(w.ID, kinds.Pod) {
		return kube.Named(w.ID.Name)
	}
	selector := w.Selector
	if selector == nil {
		selector = &metav1.LabelSelector{MatchLabels: w.Labels}
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return kube.Filter{}
	}
	return kube.Filter{Labels: parsed.String()}
}
