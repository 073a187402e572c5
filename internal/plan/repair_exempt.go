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
func exemptions(f *diagnose.Finding) []offer {
	offers := offersOf(f, func(cure diagnose.Exempt) []offer {
		switch x := cure.Exemption; {
		case cure.Workload.Name != "":
			return ownPods(f, cure)
		case x.Resource == (kinds.Resource{}):
			o := exempt(cure, "the objects in terminating namespace "+x.Namespace)
			if !f.Is(diagnose.BackendGone) {
				o.price = "the objects in " + x.Namespace + " are deleted without asking the webhook, which is only down and might have denied that"
			}
			return []offer{o}
		case f.Is(diagnose.BackendGone, diagnose.WebhookDeadlock) || !cure.Endpoint.FailClosed:
			return nil
		}
		o := exempt(cure, "Kubernetes' own requests")
		o.awaits, o.price = f.Endpoints, "Leases and pods in kube-system and kube-node-lease skip the webhook for up to two minutes. That helps only if the webhook is down because it blocks them"
		return []offer{o}
	})
	if f.Is(diagnose.WebhookDeadlock) {
		offers = append(offers, leaseExemptions(f)...)
	}
	return offers
}

// ownPods exempts a backend from each of its webhooks, of which an error names only the first.
func ownPods(f *diagnose.Finding, cure diagnose.Exempt) (offers []offer) {
	for _, e := range append([]wiring.Endpoint{cure.Endpoint}, f.Endpoints...) {
		if e.Admits() && e.FailClosed && slices.ContainsFunc(e.Groups(), coversBuiltin) {
			cure.Endpoint = e
			o := exempt(cure, "the pods of "+cure.Workload.String())
			o.awaits = []wiring.Endpoint{e}
			offers = append(offers, o)
		}
	}
	return offers
}

func coversBuiltin(group string) bool { return group == "*" || kinds.Builtin(group) }

// leaseExemptions lets the scheduler and the controller manager lead again, without whom no pod comes back.
func leaseExemptions(f *diagnose.Finding) []offer {
	return offersOf(f, func(cure diagnose.Exempt) []offer {
		if cure.Exemption.Resource != kinds.Lease || !cure.Endpoint.FailClosed {
			return nil
		}
		return []offer{exempt(cure, "Kubernetes' own Leases")}
	})
}

// exempt sums up by configuration, since one step makes all the exemptions of one.
func exempt(cure diagnose.Exempt, what string) offer {
	e := cure.Endpoint
	return offer{
		id: e.Owner, action: event.ActionExempt, cure: cure, detail: fmt.Sprint(e.Name, cure.Exemption),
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
