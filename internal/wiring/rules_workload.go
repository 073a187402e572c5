package wiring

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func needAccount(w *World, add func(Need)) {
	for _, workload := range w.workloads {
		add(structural(workload.ID, Node{workload.Account(), Exists}, "which its pods run as"))
		for _, source := range workload.sources {
			add(structural(workload.ID, Node{source, Exists}, "which gives its pods their permissions"))
		}
	}
}

// needPodInputs waits for nothing where no object explains a Secret: the add-on may make it.
func needPodInputs(w *World, add func(Need)) {
	for _, workload := range w.workloads {
		for _, use := range workload.Uses() {
			add(structural(workload.ID, Node{use.ID, Exists}, "which its pods use"))
			certificate, issued := w.issuers[use.ID]
			if !issued {
				continue
			}
			need := structural(workload.ID, Node{certificate, Ready}, "which issues "+use.ID.String()+" for its pods")
			if use.Optional {
				need.From.State, need.Tier = Ready, Hint
			}
			add(need)
		}
	}
}

// needNamespacePolicies keeps pods from starting under other terms than those declared.
func needNamespacePolicies(w *World, add func(Need)) {
	for _, kind := range []schema.GroupKind{{Kind: "LimitRange"}, {Kind: "ResourceQuota"}, {Group: "networking.k8s.io", Kind: "NetworkPolicy"}} {
		for _, policy := range w.byKind[kind] {
			pods := typed[metav1.LabelSelector](manifest.Field[map[string]any](policy.Object, "spec", "podSelector"))
			for _, workload := range w.pods.candidates(policy.GetNamespace(), pods.MatchLabels) {
				if selects(&pods, workload.Labels) {
					add(preferred(workload.ID, Node{manifest.IDOf(policy), Exists}, "which applies to its pods"))
				}
			}
		}
	}
}

// needWatchedKinds puts CRDs before their controllers, most of which exit when a kind is missing.
func needWatchedKinds(w *World, add func(Need)) {
	for _, definition := range w.Definitions() {
		r := definition.Resource(definition.Storage())
		for _, controller := range slices.Concat(w.Controllers(r), w.relatedWatchers(r)) {
			add(preferred(controller.ID, Node{IDOf(kinds.CRD, "", definition.Name), Ready}, "whose objects it may watch"))
		}
	}
}

// relatedWatchers returns the workloads that may watch a resource only by a wildcard, and whose roles
// name another API group of the same domain. A role that reads everything need not name all of its add-on's kinds.
func (w *World) relatedWatchers(r kinds.Resource) []*Workload {
	_, domain, _ := strings.Cut(r.Group, ".")
	related := func(group string) bool { return !kinds.Builtin(group) && strings.HasSuffix("."+group, "."+domain) }
	return filter(w.workloads, func(c *Workload) bool {
		return strings.Contains(domain, ".") && c.May(r, "", "", "watch") == ByWildcard && c.NamesGroup(related)
	})
}

func preferred(from manifest.ID, to Node, why string) Need {
	need := structural(from, to, why)
	need.Tier = Preferred
	return need
}
