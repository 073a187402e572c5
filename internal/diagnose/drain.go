package diagnose

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var disruptionBudgets = kinds.Guess(policyv1.SchemeGroupVersion.WithKind("PodDisruptionBudget"))

// Drain finds what a node drain would do to the pods behind an endpoint, or they to the drain.
func Drain(s *Snapshot, e wiring.Endpoint) []*Finding {
	b := s.backend(e)
	pods := filter(s.podsBehind(b), podReady)
	if len(pods) == 0 {
		return nil
	}
	findings := []*Finding{evictionBlocked(s, e, pods)}
	if failsClosed := e.Role == wiring.Conversion || e.Admits() && e.FailClosed; failsClosed && !s.uncalled(e) {
		findings = append(findings, notRedundant(s, e, b, pods).blocks(e.Owner, "%s", outage(e)))
	}
	return findings
}

func outage(e wiring.Endpoint) string {
	if e.Role == wiring.Conversion {
		return "during a node drain, requests for " + e.Name + " that need conversion will fail"
	}
	return "during a node drain, requests that " + e.Owner.String() + " matches will fail"
}

// notRedundant finds a webhook that one drain takes down. Its pods are those that are ready.
func notRedundant(s *Snapshot, e wiring.Endpoint, b backend, pods []*corev1.Pod) *Finding {
	workloads, _ := s.behind(b)
	workloads = filter(workloads, running)
	subject, replicas := e.Service, int64(0)
	if len(workloads) == 1 {
		subject = manifest.IDOf(workloads[0])
		replicas = number(workloads[0], "spec", "replicas")
	}
	node := pods[0].Spec.NodeName
	switch {
	// A rolling update of one replica has two pods for a moment.
	case len(pods) == 1 || replicas == 1:
		return found(WebhookSinglePod, subject, "%s serves a fail-closed webhook from only one pod", subject).advisory().suggest(secondPodFix(s, subject, replicas))
	case !slices.ContainsFunc(pods, func(pod *corev1.Pod) bool { return pod.Spec.NodeName != node }):
		return found(WebhookSingleNode, subject, "%s serves a fail-closed webhook, and all its ready pods are on node %s", subject, node).advisory().
			fix("spread the pods over several nodes, with a topologySpreadConstraint or podAntiAffinity on kubernetes.io/hostname")
	}
	return nil
}

// secondPodFix takes the replicas that a workload asks for, which are zero where it has no such field.
func secondPodFix(s *Snapshot, subject manifest.ID, replicas int64) suggestion {
	switch {
	case replicas == 0:
		return suggestion{words: "run a second pod, on another node"}
	case replicas > 1:
		return suggestion{words: "see why its other pods are not ready with", command: kubectl("describe", subject)}
	}
	autoscalers, _ := s.list(kinds.Autoscaler, subject.Namespace, "")
	for _, o := range autoscalers {
		if text(o, "spec", "scaleTargetRef", "kind") == subject.Kind && text(o, "spec", "scaleTargetRef", "name") == subject.Name {
			return suggestion{words: "set minReplicas to 2 in " + manifest.IDOf(o).String()}
		}
	}
	return suggestion{words: "set replicas to 2 in its manifest or chart values; until then", command: kubectl("scale", subject) + " --replicas=2"}
}

// evictionBlocked finds a PodDisruptionBudget under which the API server evicts none of an endpoint's pods.
func evictionBlocked(s *Snapshot, e wiring.Endpoint, pods []*corev1.Pod) *Finding {
	all, _ := s.list(disruptionBudgets, e.Service.Namespace, "")
	return among(s, pods, func(s *Snapshot, pod *corev1.Pod) *Finding {
		// A drain leaves a DaemonSet's pods where they are.
		if controller := metav1.GetControllerOf(pod); controller != nil && controller.Kind == kinds.DaemonSet.Kind {
			return nil
		}
		budgets := filter(all, func(o *object) bool { return budgetSelector(o).Matches(labels.Set(pod.Labels)) })
		if len(budgets) == 0 {
			return nil
		}
		id := manifest.IDOf(budgets[0])
		why, fix := exhausted(s, budgets[0])
		if len(budgets) > 1 {
			why, fix = "the API server evicts no pod that more than one budget selects: "+few(idsOf(budgets)), suggestion{words: "delete all but one of these budgets, or narrow their selectors"}
		}
		if why == "" {
			return nil
		}
		return found(DrainBlocked, id, "%s does not allow the pods behind %s to be evicted", id, e.Service).advisory().because(why).suggest(fix).
			blocks(manifest.ID{Kind: "Node", Name: pod.Spec.NodeName}, "a drain of node %s will hang, and so will a node upgrade", pod.Spec.NodeName)
	})
}

func budgetSelector(budget *object) labels.Selector {
	selector, err := metav1.LabelSelectorAsSelector(as[policyv1.PodDisruptionBudget](budget).Spec.Selector)
	if err != nil {
		return labels.Nothing()
	}
	return selector
}

// exhausted says why a budget allows no eviction, or returns "". It counts the pods itself, since a budget's status lags.
func exhausted(s *Snapshot, live *object) (why string, fix suggestion) {
	budget, id := as[policyv1.PodDisruptionBudget](live), manifest.IDOf(live)
	selected, known := s.list(kinds.Pod, id.Namespace, budgetSelector(live).String())
	pods := livePods(selected)
	total, ready := max(len(pods), int(budget.Status.ExpectedPods)), len(filter(pods, podReady))
	// The API server has validated both values.
	needed, _ := intstr.GetScaledValueFromIntOrPercent(budget.Spec.MinAvailable, total, true)
	if budget.Spec.MaxUnavailable != nil {
		spare, _ := intstr.GetScaledValueFromIntOrPercent(budget.Spec.MaxUnavailable, total, true)
		needed = total - spare
	}
	if !known || ready > needed {
		return "", suggestion{}
	}
	why = fmt.Sprintf("ready pods: %d of %d; the budget requires %d", ready, total, needed)
	if needed < total {
		return why, suggestion{words: "find out why the other pods are not ready with", command: describeSelected(id.Namespace, budgetSelector(live).String())}
	}
	return why, suggestion{words: "let one pod be evicted at a time", command: kubectl("patch", id) + ` --type=merge -p '{"spec":{"minAvailable":null,"maxUnavailable":1}}'`}
}
