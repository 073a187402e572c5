package webhook

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ProbeLabel marks the objects of Slipway's dry-runs. Its value says which
// webhook a probe is meant for.
const ProbeLabel = "slipway.dev/probe"

// limitToken returns the value of ProbeLabel that reaches a configuration's limited webhooks.
func limitToken(config manifest.ID) string { return digest(config.String()) }

// Limit confines the named webhooks to probe objects, so that they can be
// tried fail-closed without failing anyone else.
func Limit(config *unstructured.Unstructured, names []string) {
	for _, e := range wiring.Entries(config) {
		if slices.Contains(names, nameOf(e)) {
			limit := requirement(ProbeLabel, "In", limitToken(manifest.IDOf(config)))
			setItems(e, append(manifest.Field[[]any](e, "objectSelector", "matchExpressions"), limit), "objectSelector", "matchExpressions")
		}
	}
}

// Limited reports whether a webhook takes only probe objects.
func Limited(e wiring.Endpoint) bool {
	return e.ObjectSelector != nil && slices.ContainsFunc(e.ObjectSelector.MatchExpressions,
		func(r metav1.LabelSelectorRequirement) bool { return confines(r.Key, string(r.Operator)) })
}

// confines is false for a requirement by which a webhook's owner keeps probes out.
func confines(key, operator any) bool {
	return key == ProbeLabel && (operator == "In" || operator == "Exists")
}

// Unlimit removes every limit.
func Unlimit(config *unstructured.Unstructured) bool {
	changed := false
	for _, e := range wiring.Entries(config) {
		if !IsProbeWebhook(nameOf(e)) {
			isLimit := func(r map[string]any) bool { return confines(r["key"], r["operator"]) }
			changed = removeItems(e, isLimit, "objectSelector", "matchExpressions") || changed
		}
	}
	return changed
}

// Endpoints returns a configuration's webhooks, without Slipway's probe webhooks.
func Endpoints(config *unstructured.Unstructured) []wiring.Endpoint {
	return slices.DeleteFunc(wiring.Endpoints(config), func(e wiring.Endpoint) bool { return IsProbeWebhook(e.Name) })
}

// Unfinished reports whether a configuration bears a limit, a probe webhook or an exemption.
func Unfinished(config *unstructured.Unstructured) bool {
	return Exempting(config) || slices.ContainsFunc(wiring.Endpoints(config), Limited)
}
