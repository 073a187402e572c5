package await

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Drain follows a rollout, after which the old pods are those that are terminating.
// Once a webhook is seen to fail on its old path, they no longer help it, and its change need not wait for them.
func (w *Waiter) Drain(ctx context.Context, t *task.Task) *event.Cause {
	workload := wiring.ReadWorkload(t.Item.Content())
	watched, attempts := t.Step.OldPaths, 0
	return t.Until(ctx, func() *task.Blocker {
		pods, err := observe.Pods(ctx, w.client, workload)
		pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil || observe.Spent(pod) })
		if err != nil || len(pods) == 0 {
			return t.Failed(err)
		}
		if attempts++; len(watched) > 0 && w.pathIsGone(ctx, watched[attempts%len(watched)]) {
			watched = nil
			t.LetAhead((*plan.Step).LeadsToNewPaths)
		}
		return t.Waiting(fmt.Sprintf("old pod %s is still terminating", pods[0].Name))
	})
}

// pathIsGone reports whether the pods that the API server reaches do not know a webhook's path.
func (w *Waiter) pathIsGone(ctx context.Context, e wiring.Endpoint) bool {
	return kube.ClassifyText(w.prober.Endpoint(ctx, e, nil).Failure).PathNotFound()
}

// An unreadyPod is a workload's newest pod, and since when it has run without becoming ready.
type unreadyPod struct {
	looked, since time.Time
	pod           types.UID
}

// waiveIfUnready waives the needs on a workload that may be waiting for the very steps that wait for it.
func (w *watcher) waiveIfUnready(ctx context.Context, b *task.Blocker) {
	if !w.task.MayWaive(w.task.Step.ID) || time.Since(w.unready.looked) < task.LongestPause/2 {
		return
	}
	w.unready.looked = time.Now()
	pods, _ := observe.Pods(ctx, w.client, wiring.ReadWorkload(w.live))
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	if observed := manifest.Field[int64](w.live.Object, "status", "observedGeneration"); len(pods) == 0 || observed > 0 && observed < w.live.GetGeneration() {
		return
	}
	pod := slices.MaxFunc(pods, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	crashed, unready := containerTrouble(pod)
	if !unready || pod.UID != w.unready.pod {
		w.unready.pod, w.unready.since = pod.UID, time.Now()
	}
	w.task.Waive(w.task.Step.ID, func(_ *plan.Step, need plan.Need) bool {
		return crashed || unready && time.Since(w.unready.since) > cmp.Or(need.Grace, startupTime(pod))
	})
	b.Poll = task.LongestPause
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
