package plan

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// exemptions returns the ways in which a finding is helped by letting some requests pass its dead webhooks.
func exemptions(f *diagnose.Finding) []candidate {
	candidates := candidatesOf(f, func(fix diagnose.Exempt) []candidate {
		switch x := fix.Exemption; {
		case fix.Workload.Name != "":
			return ownPods(f, fix)
		case x.Resource == (kinds.Resource{}):
			o := exempt(fix, "the objects in terminating namespace "+x.Namespace)
			if !f.Is(diagnose.BackendGone) {
				o.risk = "the objects in " + x.Namespace + " are deleted without asking the webhook, which is only down and might have denied that"
			}
			return []candidate{o}
		case f.Is(diagnose.BackendGone, diagnose.WebhookDeadlock) || !fix.Endpoint.FailClosed:
			return nil
		}
		o := exempt(fix, "Kubernetes' own requests")
		o.awaits, o.risk = f.Endpoints, "Leases and pods in kube-system and kube-node-lease skip the webhook for up to two minutes. That helps only if the webhook is down because it blocks them"
		return []candidate{o}
	})
	if f.Is(diagnose.WebhookDeadlock) {
		candidates = append(candidates, leaseExemptions(f)...)
	}
	return candidates
}

// ownPods exempts a backend from each of its webhooks, of which an error names only the first.
func ownPods(f *diagnose.Finding, fix diagnose.Exempt) (candidates []candidate) {
	for _, e := range append([]wiring.Endpoint{fix.Endpoint}, f.Endpoints...) {
		if e.Admits() && e.FailClosed && slices.ContainsFunc(e.Groups(), coversBuiltin) {
			fix.Endpoint = e
			o := exempt(fix, "the pods of "+fix.Workload.String())
			o.awaits = []wiring.Endpoint{e}
			candidates = append(candidates, o)
		}
	}
	return candidates
}

func coversBuiltin(group string) bool { return group == "*" || kinds.Builtin(group) }

// leaseExemptions lets the scheduler and the controller manager lead again, without whom no pod comes back.
func leaseExemptions(f *diagnose.Finding) []candidate {
	return candidatesOf(f, func(fix diagnose.Exempt) []candidate {
		if fix.Exemption.Resource != kinds.Lease || !fix.Endpoint.FailClosed {
			return nil
		}
		return []candidate{exempt(fix, "Kubernetes' own Leases")}
	})
}

// exempt sums up by configuration, since one step makes all the exemptions of one.
func exempt(fix diagnose.Exempt, what string) candidate {
	e := fix.Endpoint
	return candidate{
		id: e.Owner, action: event.ActionExempt, fix: fix, detail: fmt.Sprint(e.Name, fix.Exemption),
		summary: fmt.Sprintf("let %s skip %s until the repair ends", what, e.Owner),
	}
}

// BackendExemptions returns what a workload needs to start behind a dead webhook:
// its pods, its ReplicaSets, the workload itself, and what its account writes.
func BackendExemptions(live *unstructured.Unstructured) []webhook.Exemption {
	w := wiring.ReadWorkload(live)
	pods := PodExemption(w)
	sets := pods
	sets.Resource = kinds.ReplicaSet
	return []webhook.Exemption{
		pods, sets,
		{Resource: kinds.Guess(live.GroupVersionKind()), Namespace: w.ID.Namespace, Name: w.ID.Name},
		{User: "system:serviceaccount:" + w.ID.Namespace + ":" + w.Account().Name},
	}
}

// PodExemption matches the pods of a workload.
func PodExemption(w *wiring.Workload) webhook.Exemption {
	pods := webhook.Exemption{Resource: kinds.Pod, Namespace: w.ID.Namespace, Labels: w.Labels}
	if w.Selector != nil && len(w.Selector.MatchLabels) > 0 {
		pods.Labels = w.Selector.MatchLabels
	}
	if keys := slices.Sorted(maps.Keys(pods.Labels)); len(keys) > 0 {
		pods.Mark = keys[0] + "=" + pods.Labels[keys[0]]
	}
	return pods
}
