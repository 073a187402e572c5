package diagnose

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A podGate is a Service with fail-closed webhooks on the creation of pods.
type podGate struct {
	service  manifest.ID
	webhooks []wiring.Endpoint
	// pod names one of the pods behind it, and labels are that pod's.
	pod    string
	labels labels.Set
}

// ColdStart finds webhooks that must admit each other's pods, so that none can start once all are down.
// Where that has already happened, the finding is a webhook deadlock.
func ColdStart(s *Snapshot) (findings []*Finding) {
	gates := podGates(s)
	for _, g := range gates {
		cycle := filter(gates, func(other *podGate) bool { return g.reaches(s, gates, other) && other.reaches(s, gates, g) })
		if len(cycle) > 1 && cycle[0] == g {
			findings = append(findings, webhookCycle(s, cycle))
		}
	}
	return findings
}

// podGates returns those that have a pod, sorted.
func podGates(s *Snapshot) (gates []*podGate) {
	all, _ := ask(s, Registered{})
	for _, e := range all {
		if !e.FailClosed || !e.Covers(kinds.Pod, &kinds.Catalog{}, admission.Create) {
			continue
		}
		pods := s.podsBehind(s.backend(e))
		if len(pods) == 0 {
			continue
		}
		// Two Services of the same pods are one gate.
		at := slices.IndexFunc(gates, func(g *podGate) bool { return g.service.Namespace == e.Service.Namespace && g.pod == pods[0].Name })
		if at < 0 {
			at, gates = len(gates), append(gates, &podGate{service: e.Service, pod: pods[0].Name, labels: pods[0].Labels})
		}
		gates[at].webhooks = append(gates[at].webhooks, e)
	}
	slices.SortFunc(gates, func(a, b *podGate) int { return a.service.Compare(b.service) })
	return gates
}

// admitting returns the webhooks of g that the pods of another gate have to pass.
func (g *podGate) admitting(s *Snapshot, other *podGate) []wiring.Endpoint {
	return filter(g.webhooks, func(e wiring.Endpoint) bool {
		return other != g && s.matches(e, admission.Create, kinds.Pod, other.service.Namespace, other.labels)
	})
}

// reaches reports whether the pods of target wait for g, directly or through other gates.
func (g *podGate) reaches(s *Snapshot, gates []*podGate, target *podGate) bool {
	reached := []*podGate{g}
	for i := 0; i < len(reached); i++ {
		for _, next := range gates {
			if !slices.Contains(reached, next) && len(reached[i].admitting(s, next)) > 0 {
				reached = append(reached, next)
			}
		}
	}
	return slices.Contains(reached, target)
}

func webhookCycle(s *Snapshot, cycle []*podGate) *Finding {
	var services []manifest.ID
	var namespaces []string
	for _, g := range cycle {
		services, namespaces = append(services, g.service), union(namespaces, g.service.Namespace)
	}
	f := found(WebhookCycle, services[0], "the fail-closed webhooks behind %s must admit each other's pods", few(services)).
		blocks(services[0], "if their pods are all down at once, as after a cluster restart, none of them can be created again")
	var configurations []manifest.ID
	for _, g := range cycle {
		for _, other := range cycle {
			for _, e := range g.admitting(s, other) {
				configurations = union(configurations, e.Owner)
				f.because(e.String() + " matches the pods behind " + other.service.String())
			}
		}
	}
	return f.fix("exclude the webhooks' own namespaces (%s) in the namespaceSelector of %s", few(namespaces), few(configurations))
}
