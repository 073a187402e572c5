// Package ready tells from an object's status whether it works.
//
// It is pure. It may import event, kinds, manifest and wiring.
package ready

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Phase is what an object's status amounts to.
type Phase int

// The phases.
const (
	Pending Phase = iota
	Ready
	// Untouched means that no controller has looked at this generation of the object.
	Untouched
	// Stalled means that its controller says that it cannot go on.
	Stalled
	// Unhealthy means that the user's health check says that it has failed.
	Unhealthy
	// Failed is final.
	Failed
	// NoNodes and Outdated are pending too, and only a run can tell them: a DaemonSet that the
	// API server has to call runs no pod, and a status is from before the run's change.
	NoNodes
	Outdated
)

// A Verdict is a phase, and the object's own words for it.
type Verdict struct {
	Phase   Phase
	Message string
}

// reports tells whether objects of a kind can be anything but ready by the built-in rules.
func reports(id manifest.ID) bool {
	return !kinds.Builtin(id.Group) || wiring.RunsPods(id) && id.Kind != "CronJob" || wiring.Is(id, kinds.CRD, kinds.VolumeClaim)
}

// Judge reads an object's status. The conditions are those that its CRD's
// printer columns select; all must be true.
func Judge(object *unstructured.Unstructured, conditions []string) Verdict {
	switch id := manifest.IDOf(object); {
	case object.GetDeletionTimestamp() != nil && !wiring.Is(id, kinds.Job):
		return Verdict{Pending, "it is being deleted"}
	case wiring.Is(id, kinds.Job):
		return judgeJob(object)
	case wiring.Is(id, kinds.Pod):
		return judgePod(object)
	case wiring.Is(id, kinds.CRD):
		return judgeCRD(object)
	case wiring.Is(id, kinds.APIService):
		return judgeCondition(object, "Available")
	case id.Group == "" && id.Kind == "ReplicationController", manifest.StringAt(object.Object, "spec", "updateStrategy", "type") == "OnDelete" && wiring.RunsPods(id):
		return judgeReplicas(object)
	case !reports(id), static(object) && Blank(object):
		return Verdict{Phase: Ready}
	case kinds.Builtin(id.Group):
		return compute(object)
	}
	return judgeCustom(object, conditions)
}

// compute takes a missed progress deadline as pending: what holds the rollout
// up may be fixed by this very run, and the pods say more about it.
func compute(object *unstructured.Unstructured) Verdict {
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return Verdict{Pending, "its status cannot be read: " + err.Error()}
	case result.Status == status.CurrentStatus:
		return Verdict{Phase: Ready}
	}
	if manifest.Field[bool](object.Object, "spec", "paused") {
		if verdict := judgeReplicas(object); verdict.Phase == Ready || number(object, 0, "status", "replicas") == 0 {
			return Verdict{Stalled, "it is paused, so it does not roll out"}
		}
	}
	return Verdict{Pending, cmp.Or(rolloutState(object), result.Message)}
}

// rolloutState says how far a workload's rollout has come, or returns "" if its numbers do not tell.
func rolloutState(workload *unstructured.Unstructured) string {
	field := func(name string) int64 { return number(workload, 0, "status", name) }
	wanted, ready := readyPods(workload)
	updated, running := field("updatedReplicas"), field("replicas")
	switch workload.GetKind() {
	case kinds.DaemonSet.Kind:
		updated, running = field("updatedNumberScheduled"), field("currentNumberScheduled")
	case "ReplicaSet":
		updated = running
	case kinds.Deployment.Kind, kinds.StatefulSet.Kind:
	default:
		return ""
	}
	switch old := running - updated; {
	case field("observedGeneration") < workload.GetGeneration():
		return unobserved
	case old > 0:
		return fmt.Sprintf("the rollout has not finished (pods wanted: %d, new: %d, old: %d, ready: %d)", wanted, updated, old, ready)
	case ready < wanted:
		return podsReady(ready, wanted)
	case running > wanted:
		return fmt.Sprintf("it is scaling down from %d pods to %d", running, wanted)
	}
	return ""
}

const unobserved = "its controller has not seen it yet"

func podsReady(ready, wanted int64) string { return fmt.Sprintf("%d/%d pods are ready", ready, wanted) }

func readyPods(workload *unstructured.Unstructured) (wanted, ready int64) {
	if workload.GetKind() == kinds.DaemonSet.Kind {
		return number(workload, 0, "status", "desiredNumberScheduled"), number(workload, 0, "status", "numberReady")
	}
	return number(workload, 1, "spec", "replicas"), number(workload, 0, "status", "readyReplicas")
}

// judgeReplicas is for workloads that never replace their pods by themselves.
// kstatus calls some of those current with no pod at all, and others never.
func judgeReplicas(workload *unstructured.Unstructured) Verdict {
	wanted, ready := readyPods(workload)
	switch {
	case number(workload, 0, "status", "observedGeneration") < workload.GetGeneration():
		return Verdict{Pending, unobserved}
	case ready < wanted:
		return Verdict{Pending, podsReady(ready, wanted)}
	}
	return Verdict{Phase: Ready}
}

// Nodeless reports whether a DaemonSet has rolled out only in that no node takes its pods.
func Nodeless(workload *unstructured.Unstructured) bool {
	return wiring.Is(manifest.IDOf(workload), kinds.DaemonSet) && number(workload, 0, "status", "desiredNumberScheduled") == 0
}

func number(object *unstructured.Unstructured, fallback int64, path ...string) int64 {
	if n, ok, _ := unstructured.NestedInt64(object.Object, path...); ok {
		return n
	}
	return fallback
}

// judgeJob differs from kstatus, which is content once a Job has started. A
// suspended Job is as it was declared, but what follows a hook relies on its work.
func judgeJob(job *unstructured.Unstructured) Verdict {
	suspended := manifest.Field[bool](job.Object, "spec", "suspend")
	switch failed := conditionOf(job, "Failed"); {
	case failed.status == "True":
		return Verdict{Failed, failed.words()}
	case conditionOf(job, "Complete").status == "True", suspended && wiring.HookOf(job) == nil:
		return Verdict{Phase: Ready}
	case suspended:
		return Verdict{Pending, "it is suspended"}
	}
	return Verdict{Pending, "it has not finished"}
}

// judgePod differs from kstatus, which calls a failed pod current, and a ready one too though it is meant to finish.
func judgePod(pod *unstructured.Unstructured) Verdict {
	phase, restart := manifest.StringAt(pod.Object, "status", "phase"), manifest.StringAt(pod.Object, "spec", "restartPolicy")
	switch {
	case phase == "Failed":
		return Verdict{Failed, "it failed"}
	case phase == "Succeeded":
		return Verdict{Phase: Ready}
	case wiring.HookOf(pod) != nil && restart != "Always":
		return Verdict{Pending, "it has not finished"}
	}
	if verdict := judgeCondition(pod, "Ready"); verdict.Phase != Untouched {
		return verdict
	}
	return Verdict{Pending, "it has not started"}
}

func judgeCRD(definition *unstructured.Unstructured) Verdict {
	if names := conditionOf(definition, "NamesAccepted"); names.status == "False" {
		return Verdict{Stalled, names.words()}
	}
	if conditionOf(definition, "Established").status != "True" {
		return Verdict{Pending, "it is not established"}
	}
	return Verdict{Phase: Ready}
}

func judgeCustom(object *unstructured.Unstructured, conditions []string) Verdict {
	if behind(statusOf(object), object) {
		return Verdict{Untouched, unseen}
	}
	if stalled := conditionOf(object, "Stalled"); stalled.status == "True" {
		return stalled.stall()
	}
	// By the API conventions, Succeeded is to what runs once as Ready is to what keeps running.
	if succeeded := conditionOf(object, "Succeeded"); succeeded.status == "False" && slices.Contains(conditions, "Succeeded") {
		return succeeded.stall()
	}
	if conditionOf(object, "Ready").status != "" && !slices.Contains(conditions, "Ready") {
		conditions = append(slices.Clip(conditions), "Ready")
	}
	for _, kind := range conditions {
		if verdict := judgeCondition(object, kind); verdict.Phase != Ready {
			return verdict
		}
	}
	if reconciling := conditionOf(object, "Reconciling"); reconciling.status == "True" {
		return Verdict{Pending, reconciling.words()}
	}
	return Verdict{Phase: Ready}
}
