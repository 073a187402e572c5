package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// platformManager extends every namespaceSelector on AKS.
const platformManager = "admissionsenforcer"

// webhooks leaves to the add-on and the platform what they rewrite. It also
// applies dropped webhooks as they stand: an apply cannot remove an entry that
// an injector co-owns, so an edit does that afterwards.
func (t *bodyBuilder) webhooks() {
	if !wiring.Registers(t.item.ID) {
		return
	}
	t.edit()
	for _, e := range wiring.Endpoints(t.item.Content()) {
		if entry := webhook.Entry(t.body, e.Name); entry != nil {
			t.webhookCA(e, entry)
			t.startingValues(e, entry)
		}
	}
	for _, name := range Dropped(t.item, t.live) {
		webhook.Append(t.body, runtime.DeepCopyJSON(webhook.Entry(t.live, name)))
	}
}

func (t *bodyBuilder) webhookCA(e wiring.Endpoint, entry map[string]any) {
	current, _ := named(wiring.Endpoints(t.live), e.Name)
	switch path := wiring.CAPath(t.body, e); {
	case t.declaresCA(e, current):
	case t.keepsCA(e, current) && t.onlyOurs(caField(t.body, e)):
		set(entry, at(webhook.Entry(t.live, e.Name), path...), path...)
	default:
		unstructured.RemoveNestedField(entry, path...)
	}
}

// startingValues cedes only changes that an add-on is known to make. Any other
// is drift, above all one from Fail to Ignore.
func (t *bodyBuilder) startingValues(e wiring.Endpoint, entry map[string]any) {
	current := webhook.Entry(t.live, e.Name)
	rewriters := func(field string) []string {
		own, others := t.managers(webhookPath(e.Name, field))
		if own {
			return nil
		}
		return slices.DeleteFunc(others, func(name string) bool { return !isProgram(name) })
	}
	if rules, isList := entry["rules"].([]any); isList && len(rules) == 0 {
		delete(entry, "rules")
	}
	if !e.FailClosed && current["failurePolicy"] == "Fail" && len(rewriters("failurePolicy")) > 0 {
		delete(entry, "failurePolicy")
	}
	if t.staysOpen(e) {
		entry["failurePolicy"] = "Ignore"
	}
	// A selector is one value, so a change to the manifest has to replace it whole.
	extenders := rewriters("namespaceSelector")
	extended := slices.Contains(extenders, platformManager) || len(extenders) > 0 && t.patchesItself(e)
	if extended && t.AppliedAsDeclared(t.item, t.live) && extends(child(entry, "namespaceSelector"), child(current, "namespaceSelector")) {
		delete(entry, "namespaceSelector")
	}
}

// extends reports whether a live selector has every declared term, in any order.
func extends(declared, live map[string]any) bool {
	return covers(declared["matchLabels"], live["matchLabels"]) &&
		!slices.ContainsFunc(list(declared, "matchExpressions"), func(term any) bool { return !covers([]any{term}, live["matchExpressions"]) })
}

// patchesItself reports whether an endpoint's backend may change its registration.
func (p *Planner) patchesItself(e wiring.Endpoint) bool {
	backends := p.World.Backends(e)
	return slices.ContainsFunc(p.World.Patchers(e), func(w *wiring.Workload) bool { return slices.Contains(backends, w) })
}

// Dropped returns the webhooks that Slipway applied to a live configuration and that the item no longer declares.
func Dropped(item *Item, live *unstructured.Unstructured) []string {
	var names []string
	for _, e := range webhook.Endpoints(live) {
		if webhook.Entry(item.Content(), e.Name) == nil && ours(live).has(webhookPath(e.Name)) {
			names = append(names, e.Name)
		}
	}
	return names
}
