package diagnose

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// podsRefused finds a workload whose controller cannot create its pods.
func podsRefused(s *Snapshot, r rollout) *Finding {
	message := r.refusal(s)
	if message == "" {
		return nil
	}
	refused := found(PodsRefused, r.ID, "the pods of %s cannot be created", r.ID).because(message).fix("%s", refusalFix(message))
	fault := kube.ClassifyText(message)
	if fault.Class != kube.WebhookDown {
		return refused
	}
	f := refused.fix("get webhook %s working again, or exclude these pods in its namespaceSelector or objectSelector", fault.Webhook)
	if e, ok := s.webhookOf(fault); ok {
		if deeper := refusedBy(s, r, e, message); deeper != nil {
			f = deeper
		}
	}
	f.Webhook = fault.Webhook
	return f
}

// refusedBy finds a deadlock where the webhook waits, directly or not, for the pods that it refuses.
func refusedBy(s *Snapshot, r rollout, e wiring.Endpoint, message string) *Finding {
	service, _ := s.get(e.Service)
	if !wiring.Selects(service, r.Workload) && !slices.Contains(s.following, linkOf(e)) {
		return traceReported(s, e, message).blocks(r.ID, "the pods of %s cannot be created", r.ID)
	}
	if running(r.live) {
		return traceReported(s, e, message)
	}
	exemption := webhook.Exemption{Resource: kinds.Pod, Namespace: r.ID.Namespace, Labels: r.Labels}
	f := found(WebhookDeadlock, r.ID, "the pods of %s cannot be created while webhook %s is down, and the webhook cannot start without them", r.ID, e.Name).
		because(message).autoFix(Exempt{Endpoint: e, Exemption: exemption, Workload: r.ID})
	return f.fix("to prevent this, exclude namespace %s in the namespaceSelector of %s. To recover now, let these pods skip the webhook until it is back",
		r.ID.Namespace, e.Owner).runRepair()
}

// refusal returns the latest error in creating a pod, while pods are lacking.
func (r rollout) refusal(s *Snapshot) string {
	switch {
	case r.creator == nil:
		// A Deployment that cannot even create its ReplicaSet says so here.
		if _, words := ready.Condition(r.live, "Progressing"); strings.HasPrefix(words, "Failed to create") {
			return words
		}
		return ""
	case wiring.Is(r.ID, kinds.Pod) || !r.lacksPods():
		return ""
	}
	// The condition keeps the first error, and the events have the latest.
	if events := s.warnings(r.creator, "FailedCreate"); len(events) > 0 && !r.createdSince(lastSeen(events[0]).Unix()) {
		return events[0].Message
	}
	return trueCondition(r.creator, "ReplicaFailure")
}

func (r rollout) lacksPods() bool {
	wanted := number(r.creator, "spec", "replicas")
	if wiring.Is(r.ID, kinds.DaemonSet) {
		wanted = number(r.live, "status", "desiredNumberScheduled")
	}
	if r.Finishes() {
		return number(r.live, "status", "active") == 0
	}
	return int64(len(r.current)) < max(wanted, 1)
}

func (r rollout) createdSince(second int64) bool {
	return len(r.current) > 0 && r.current[0].CreationTimestamp.Unix() >= second
}

func refusalFix(message string) string {
	switch {
	case strings.Contains(message, "violates PodSecurity"):
		return "change the pod's security context, or the namespace's pod-security.kubernetes.io/enforce label"
	case strings.Contains(message, "quota"):
		return "raise the namespace's quota, or change the pod's requests and limits"
	case strings.Contains(message, "service account"), strings.Contains(message, "serviceaccount"):
		return "create the ServiceAccount, or correct serviceAccountName"
	}
	return "change the pod template, or the policy that rejects it"
}
