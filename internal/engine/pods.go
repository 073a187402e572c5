package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// pods returns a workload's own pods. A caller who may not list pods sees none.
func (r *run) pods(ctx context.Context, w *wiring.Workload) ([]corev1.Pod, error) {
	pods, err := cluster.ListAs[corev1.Pod](ctx, r.client, kube.In(kinds.Pod, w.ID.Namespace), podFilter(w))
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

// overdue finds a pod whose grace period is long over, as on a node that is lost.
func overdue(pod corev1.Pod) bool {
	return pod.DeletionTimestamp != nil && time.Since(pod.DeletionTimestamp.Time) > 30*time.Second
}

func finished(pod corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

// drain follows a rollout, after which the old pods are those that are terminating.
func (t *task) drain(ctx context.Context) *event.Cause {
	workload := wiring.ReadWorkload(t.step.Item.Content())
	return t.until(ctx, func() *obstacle {
		pods, err := t.pods(ctx, workload)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil || overdue(pod) || finished(pod) })
		if err != nil || len(pods) == 0 {
			return t.hindrance(err)
		}
		return t.awaiting(fmt.Sprintf("old pod %s is still terminating", pods[0].Name))
	})
}

// A podWatch notices a workload whose newest pod runs and does not become ready.
type podWatch struct {
	looked, since time.Time
	pod           types.UID
}

// watchForStall waives the needs on a workload that may be waiting for the very steps that wait for it.
func (w *watcher) watchForStall(ctx context.Context, o *obstacle) {
	if !w.scheduler.mayWaive(w.step.ID) || time.Since(w.watch.looked) < longestPause/2 {
		return
	}
	w.watch.looked = time.Now()
	pods, _ := w.pods(ctx, wiring.ReadWorkload(w.live))
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if observed, _, _ := unstructured.NestedInt64(w.live.Object, "status", "observedGeneration"); len(pods) == 0 || observed > 0 && observed < w.live.GetGeneration() {
		return
	}
	pod := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	crashed, unready := containerTrouble(pod)
	if !unready || pod.UID != w.watch.pod {
		w.watch.pod, w.watch.since = pod.UID, time.Now()
	}
	w.scheduler.waive(w.step.ID, func(_ *plan.Step, need plan.Need) bool {
		return crashed || unready && time.Since(w.watch.since) > cmp.Or(need.Grace, startupTime(pod))
	})
	o.poll = longestPause
}

func containerTrouble(pod corev1.Pod) (crashed, unready bool) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		exited := status.State.Terminated != nil && status.State.Terminated.ExitCode != 0
		crashed = crashed || !status.Ready && (exited || status.LastTerminationState.Terminated != nil)
		unready = unready || !status.Ready && status.State.Running != nil
	}
	return crashed, unready
}

// startupTime is how long a pod's own probes allow it to be unready while all is well.
func startupTime(pod corev1.Pod) time.Duration {
	seconds := int32(5)
	for _, container := range pod.Spec.Containers {
		for _, probe := range []*corev1.Probe{container.ReadinessProbe, container.StartupProbe} {
			if probe != nil {
				seconds = max(seconds, probe.InitialDelaySeconds+2*probe.PeriodSeconds)
			}
		}
	}
	return time.Duration(seconds) * time.Second
}

func podFilter(w *wiring.Workload) kube.Filter {
	if wiring.Is(w.ID, kinds.Pod) {
		return kube.Filter{Fields: "metadata.name=" + w.ID.Name}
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
