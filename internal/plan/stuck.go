package plan

import (
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A StatefulSet's controller replaces no pod while one is not ready, even if the new
// revision is what would fix that one. The rules in this file find such a pod.

// startGrace is the least time that a pod which shows no failure gets to become ready.
const startGrace = 30 * time.Second

// MayHaveStuckPods reports whether an item is a StatefulSet that the run changes, or whose rollout is held up.
func (p *Planner) MayHaveStuckPods(item *Item) bool {
	if !wiring.Is(item.ID, kinds.StatefulSet) {
		return false
	}
	live := p.Live(item.ID)
	if live == nil {
		return p.orphanedReplicas(item) > 0
	}
	status := func(field string) int64 { return manifest.Field[int64](live.Object, "status", field) }
	return p.Decide(item, live) != event.Unchanged || max(status("readyReplicas"), status("updatedReplicas")) < status("replicas")
}

// addReplacements lists the pods of a StatefulSet that are not ready, and that the run leaves on an old revision.
func (p *builder) addReplacements(item *Item) {
	for _, pod := range p.Snapshot.Pods[item.ID] {
		id := wiring.IDOf(kinds.Pod, pod.Namespace, pod.Name)
		switch {
		case PodReady(pod) || pod.DeletionTimestamp != nil || !p.outdates(item, pod):
		case !rollsOut(item, pod):
			p.warn(p.cause("pod-not-replaced", item.ID, "has a pod that is not ready, "+pod.Name+", and its updateStrategy keeps that pod on its old revision",
				"to replace it, lower the partition or, under OnDelete, run: "+advice.Kubectl.Command("delete pod -n "+pod.Namespace+" "+pod.Name)))
		default:
			step := p.add(id, event.ActionReplace, "delete "+id.String()+" if it is still stuck on an old revision, so that "+item.ID.String()+" replaces it")
			step.Change, step.UID, step.For = event.Delete, pod.UID, []manifest.ID{item.ID}
			step.need(p.writing(item.ID), wiring.Phase, item.ID.String()+" at its new revision")
			step.need(p.Step(id, event.ActionDelete), wiring.Phase, "to know whether "+item.ID.String()+" adopts it")
			p.Step(item.ID, event.ActionWait).need(step, wiring.Phase, id.String()+" replaced, which holds up the rollout")
		}
	}
}

// outdates reports whether a pod may be on another revision than its StatefulSet, once that is written.
func (p *builder) outdates(item *Item, pod corev1.Pod) bool {
	live := p.Live(item.ID)
	if live == nil || revisionOf(pod) != text(live.Object, "status", "updateRevision") {
		return true
	}
	taken, _ := TakenOver(live)
	applied, _ := ours(taken).extract(live.Object).(map[string]any)
	return p.changes(item.ID) && !same(at(item.Unstructured.Object, "spec", "template"), at(applied, "spec", "template"))
}

// rollsOut reports whether a StatefulSet's strategy has its controller update a pod.
func rollsOut(item *Item, pod corev1.Pod) bool {
	spec := child(item.Unstructured.Object, "spec")
	ordinal, _ := strconv.ParseInt(strings.TrimPrefix(pod.Name, item.ID.Name+"-"), 10, 64)
	partition := manifest.Field[int64](spec, "updateStrategy", "rollingUpdate", "partition")
	return text(spec, "updateStrategy", "type") != string(appsv1.OnDeleteStatefulSetStrategyType) &&
		(partition == 0 || ordinal >= manifest.Field[int64](spec, "ordinals", "start")+partition)
}

func revisionOf(pod corev1.Pod) string { return pod.Labels[appsv1.StatefulSetRevisionLabel] }

// PodReady reports whether a pod is ready.
func PodReady(pod corev1.Pod) bool { return readiness(pod).Status == corev1.ConditionTrue }

func readiness(pod corev1.Pod) corev1.PodCondition {
	if i := slices.IndexFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodReady }); i >= 0 {
		return pod.Status.Conditions[i]
	}
	return corev1.PodCondition{LastTransitionTime: pod.CreationTimestamp}
}

// A PodVerdict says what becomes of a pod that a plan lists as stuck.
type PodVerdict int

// The verdicts.
const (
	// PodStays is for a pod that is ready, or on the new revision.
	PodStays PodVerdict = iota
	// PodUndecided is for one that may only be starting, or whose controller has yet to see the new revision.
	PodUndecided
	PodStuck
)

// JudgePod is asked just before the deletion, with the pod and its StatefulSet as they are then.
func JudgePod(pod corev1.Pod, set *unstructured.Unstructured, now time.Time) PodVerdict {
	switch revision := revisionOf(pod); {
	case PodReady(pod):
		return PodStays
	case manifest.Field[int64](set.Object, "status", "observedGeneration") < set.GetGeneration():
		return PodUndecided
	case revision == text(set.Object, "status", "updateRevision"):
		return PodStays
	case revision != text(set.Object, "status", "currentRevision"), failing(pod): // the first is of a rollout that never finished
		return PodStuck
	case now.Sub(readiness(pod).LastTransitionTime.Time) > startAllowance(pod):
		return PodStuck
	}
	return PodUndecided
}

// failing reports whether a pod cannot be scheduled, or has a container that cannot be started or has crashed.
func failing(pod corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool { return c.Reason == corev1.PodReasonUnschedulable }) ||
		slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(s corev1.ContainerStatus) bool {
			waiting, exited := s.State.Waiting, s.State.Terminated
			return exited != nil && exited.ExitCode != 0 || waiting != nil && !slices.Contains([]string{"", "ContainerCreating", "PodInitializing"}, waiting.Reason)
		})
}

// startAllowance is how long a pod's own probes let it take to start, as a database that replays its log may.
func startAllowance(pod corev1.Pod) time.Duration {
	var seconds int32
	for _, container := range pod.Spec.Containers {
		for _, probe := range []*corev1.Probe{container.StartupProbe, container.ReadinessProbe} {
			if probe != nil {
				seconds = max(seconds, probe.InitialDelaySeconds+probe.FailureThreshold*probe.PeriodSeconds)
			}
		}
	}
	return max(startGrace, time.Duration(seconds)*time.Second)
}
