package diagnose

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const revisionAnnotation = "deployment.kubernetes.io/revision"

// A rollout is a live workload and its pods.
type rollout struct {
	*wiring.Workload
	live *object
	// creator creates the pods: the workload itself, or a Deployment's current ReplicaSet.
	creator      *object
	current, old []*corev1.Pod
}

// workloadTrouble looks only at the current revision: the faults of an older one are being replaced.
func workloadTrouble(s *Snapshot, live *object) *Finding {
	if seen, ok, _ := unstructured.NestedInt64(live.Object, "status", "observedGeneration"); ok && seen < live.GetGeneration() {
		return nil
	}
	r := rollout{Workload: wiring.ReadWorkload(live), live: live, creator: live}
	if trueCondition(live, "Complete") != "" || r.ID.Kind == "CronJob" {
		return nil
	}
	pods, _ := s.pods(r.Workload)
	if wiring.Is(r.ID, kinds.Deployment) {
		r.creator = currentReplicaSet(s, r)
	}
	for _, pod := range pods {
		if r.isCurrent(pod) {
			r.current = append(r.current, pod)
		} else {
			r.old = append(r.old, pod)
		}
	}
	return first(s, r, jobFailed, podsRefused, podsInTrouble, rolloutPaused, oldPodInTheWay)
}

func currentReplicaSet(s *Snapshot, r rollout) *object {
	sets, _ := s.list(kinds.ReplicaSet, r.ID.Namespace, metav1.FormatLabelSelector(r.Selector))
	for _, set := range sets {
		if metav1.IsControlledBy(set, r.live) && wiring.Annotation(set, revisionAnnotation) == wiring.Annotation(r.live, revisionAnnotation) {
			return set
		}
	}
	return nil
}

func (r rollout) isCurrent(pod *corev1.Pod) bool {
	switch {
	case wiring.Is(r.ID, kinds.Pod):
		return true
	case r.creator == nil || !metav1.IsControlledBy(pod, r.creator):
		return false
	case wiring.Is(r.ID, kinds.StatefulSet):
		return pod.Labels[appsv1.StatefulSetRevisionLabel] == text(r.live, "status", "updateRevision")
	case wiring.Is(r.ID, kinds.DaemonSet):
		return pod.Labels["pod-template-generation"] == wiring.Annotation(r.live, appsv1.DeprecatedTemplateGeneration)
	}
	return true
}

func podReady(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func jobFailed(s *Snapshot, r rollout) *Finding {
	reason := trueCondition(r.live, "Failed")
	if !wiring.Is(r.ID, kinds.Job) || reason == "" {
		return nil
	}
	f := found(JobFailed, r.ID, "%s failed: %s", r.ID, reason).fix("fix the cause, then delete the Job so that the next apply creates it again").run(kubectl("delete", r.ID))
	if pod := podsInTrouble(s, r); pod != nil {
		f.because(pod.Message).because(pod.Evidence...)
	}
	return f
}

// maxPods bounds the requests for a workload with many pods, which mostly fail alike.
const maxPods = 3

// podsInTrouble passes over the evicted pods of a workload that replaces them.
func podsInTrouble(s *Snapshot, r rollout) *Finding {
	unready := filter(r.current, func(pod *corev1.Pod) bool {
		replaced := pod.Status.Phase == corev1.PodFailed && !r.Finishes() && !wiring.Is(r.ID, kinds.Pod)
		return !podReady(pod) && pod.Status.Phase != corev1.PodSucceeded && !replaced
	})
	return among(s, unready[:min(len(unready), maxPods)], func(s *Snapshot, pod *corev1.Pod) *Finding {
		return podTrouble(s, unreadyPod{pod, r.ID})
	})
}

func rolloutPaused(_ *Snapshot, r rollout) *Finding {
	if status, _ := ready.Condition(r.live, "Progressing"); status != "Unknown" || !as[appsv1.Deployment](r.live).Spec.Paused {
		return nil
	}
	if r.creator != nil && len(r.old) == 0 {
		return nil
	}
	return found(RolloutStuck, r.ID, "%s is paused", r.ID).fix("resume it with").run(kubectl("rollout resume", r.ID))
}

// oldPodInTheWay finds a StatefulSet that waits for a broken pod to get ready before it will replace it.
func oldPodInTheWay(s *Snapshot, r rollout) *Finding {
	if !wiring.Is(r.ID, kinds.StatefulSet) {
		return nil
	}
	return among(s, r.old, func(s *Snapshot, pod *corev1.Pod) *Finding {
		if podReady(pod) || podTrouble(s, unreadyPod{pod, r.ID}) == nil {
			return nil
		}
		return found(RolloutStuck, r.ID, "the rollout of %s is stuck: it will not replace the old pod %s, because that pod is not ready", r.ID, pod.Name).
			fix("delete the pod with").run(kubectl("delete", podID(pod)))
	})
}

func hasZeroReplicas(workload *object) bool {
	replicas, ok, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	return ok && replicas == 0
}

// scaledToZero is no trouble for the workload itself, only for what needs it.
func scaledToZero(_ *Snapshot, live *object) *Finding {
	if !hasZeroReplicas(live) {
		return nil
	}
	id := manifest.IDOf(live)
	return found(ScaledToZero, id, "%s is scaled to zero", id).fix("scale it up with").run(kubectl("scale", id) + " --replicas=1")
}

// running reports whether a workload has a pod that is ready, or is a Job that succeeded.
func running(live *object) bool {
	return number(live, "status", "readyReplicas")+number(live, "status", "numberReady") > 0 || trueCondition(live, "Complete") != ""
}

// workloadDown says why a workload that something needs has no pod at work.
func workloadDown(s *Snapshot, live *object) *Finding {
	if running(live) {
		return nil
	}
	return first(s, live, scaledToZero, workloadTrouble)
}
