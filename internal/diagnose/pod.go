package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// startUp is how long a pod may take to get ready before that is worth a word.
const startUp = 30 * time.Second

// An unreadyPod comes with its owner. Findings name the owner, which outlives it and is what the user declared.
type unreadyPod struct {
	*corev1.Pod
	owner manifest.ID
}

func podTrouble(s *Snapshot, p unreadyPod) *Finding {
	return first(s, p, unschedulable, containersInTrouble, podEnded, lacksSource, slowToStart)
}

func unschedulable(s *Snapshot, p unreadyPod) *Finding {
	at := slices.IndexFunc(p.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse
	})
	if at < 0 {
		return nil
	}
	message := p.Status.Conditions[at].Message
	if strings.Contains(strings.ToLower(message), "persistentvolumeclaim") {
		if f := among(s, p.uses(kinds.VolumeClaim), unboundClaim); f != nil {
			return f
		}
	}
	fix := "add a node that fits, or relax the pod's node selector, affinity, tolerations or requests"
	if strings.Contains(message, "no nodes available") {
		fix = "add a node to the cluster"
	}
	return found(Unschedulable, p.owner, "the pods of %s cannot be scheduled", p.owner).because(message).fix("%s", fix)
}

func unboundClaim(s *Snapshot, id manifest.ID) *Finding {
	if claim, _ := s.get(id); claim != nil {
		return claimPending(s, claim)
	}
	return nil
}

// uses returns the objects of these kinds without which the pod does not start.
func (p unreadyPod) uses(resources ...kinds.Resource) []manifest.ID {
	var ids []manifest.ID
	for _, use := range (&wiring.Workload{ID: p.owner, Pod: p.Spec}).Uses() {
		if !use.Optional && wiring.Is(use.ID, resources...) {
			ids = append(ids, use.ID)
		}
	}
	return ids
}

// podEnded covers a pod that failed with no container to blame, as after an eviction.
func podEnded(_ *Snapshot, p unreadyPod) *Finding {
	if p.Status.Phase != corev1.PodFailed || !wiring.Is(p.owner, kinds.Pod) {
		return nil
	}
	return found(PodFailed, p.owner, "%s failed: %s", p.owner, cmp.Or(p.Status.Message, p.Status.Reason, "no reason given")).
		fix("fix the cause, then delete the pod so that the next apply creates it again").run(kubectl("delete", p.owner))
}

// lacksSource looks for the object itself, since an event outlives its cause.
func lacksSource(s *Snapshot, p unreadyPod) *Finding {
	if p.Status.Phase != corev1.PodPending || p.Spec.NodeName == "" {
		return nil
	}
	events := s.warnings(p, "FailedMount")
	if len(events) == 0 {
		return nil
	}
	return missingSource(s, p, events[0].Message)
}

// missingSource finds the Secret or ConfigMap that the kubelet complains of. A
// caller who may not read it has the kubelet's word.
func missingSource(s *Snapshot, p unreadyPod, complaint string) *Finding {
	return among(s, p.uses(kinds.Secret, kinds.ConfigMap), func(s *Snapshot, id manifest.ID) *Finding {
		if o, known := s.get(id); o != nil || !known && !strings.Contains(complaint, `"`+id.Name+`" not found`) {
			return nil
		}
		if wiring.Is(id, kinds.ConfigMap) {
			return found(MissingConfigMap, p.owner, "the pods of %s need %s, which does not exist", p.owner, id).
				fix("create it, or correct its name in the pod template")
		}
		if f := first(s, id, secretNotIssued, secretNotMade); f != nil {
			return f.blocks(p.owner, "the pods of %s are waiting for %s", p.owner, id)
		}
		return found(MissingSecret, p.owner, "the pods of %s need %s, which does not exist", p.owner, id).
			fix("create it, start whatever should create it, or correct its name in the pod template")
	})
}

// slowToStart has no end to its patience: nothing tells a slow pod from a stuck one.
func slowToStart(s *Snapshot, p unreadyPod) *Finding {
	if s.age(p) < startUp || p.Status.Phase == corev1.PodFailed {
		return nil
	}
	f := found(NotReady, p.owner, "the pods of %s are not becoming ready", p.owner).
		fix("see why with").run(kubectl("describe", podID(p.Pod)))
	if events := s.warnings(p); len(events) > 0 {
		f.because(events[0].Message)
	}
	for _, status := range p.statuses() {
		if status.State.Running != nil && !status.Ready {
			return f.because(tail(s.log(p.Pod, status.Name, false))...)
		}
	}
	return f
}
