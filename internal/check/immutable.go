package check

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type object = unstructured.Unstructured

// unreadObjects says, for each kind, which live objects could not be read although a check depends on them.
func (r *Release) unreadObjects() (gaps []event.Gap) {
	names, reasons := map[string][]manifest.ID{}, map[string]string{}
	for _, b := range r.Bundles {
		for _, item := range b.Bundle.Items {
			why := b.Snapshot.Unreadable[item.ID]
			if why != "" && item.Hook == nil && b.mayExist(item.ID.Namespace) && r.comparesLive(item) {
				names[item.ID.Kind], reasons[item.ID.Kind] = append(names[item.ID.Kind], item.ID), why
			}
		}
	}
	for _, kind := range slices.Sorted(maps.Keys(names)) {
		gaps = append(gaps, event.Gap{What: "compare " + strings.Join(few(names[kind]), ", ") + " with the cluster", Why: reasons[kind]})
	}
	return gaps
}

func (r *Release) comparesLive(item *plan.Item) bool {
	if definition := r.definitionOf(item); definition != nil {
		return readsOldSelf(definition.Object)
	}
	return plan.HasImmutableFields(item.ID) || wiring.Is(item.ID, kinds.CRD, kinds.APIService, kinds.Mutating, kinds.Validating)
}

// readsOldSelf reports whether a part of a CRD has a CEL rule that compares a value with the stored one.
func readsOldSelf(part any) bool {
	switch part := part.(type) {
	case []any:
		return slices.ContainsFunc(part, readsOldSelf)
	case map[string]any:
		rule, _ := part["rule"].(string)
		return strings.Contains(rule, "oldSelf") || slices.ContainsFunc(slices.Collect(maps.Values(part)), readsOldSelf)
	}
	return false
}

// mayExist is false for a namespace of the bundle that the cluster is known to lack.
func (b *Bundle) mayExist(namespace string) bool {
	id := wiring.IDOf(kinds.Namespace, "", namespace)
	return namespace == "" || b.Snapshot.Live[id] != nil || b.Snapshot.Unreadable[id] != ""
}

// immutable finds a change that the API server rejects unless the object is deleted first.
func (b *Bundle) immutable(item *plan.Item) []finding {
	live := b.Live(item.ID)
	if live == nil || item.Hook != nil || item.CreateOnly {
		return nil
	}
	field := b.Immutable(item, live)
	if field == "" {
		return nil
	}
	f := fault(at(b.Planner, item, field, ImmutableField, "changes "+field+", which is immutable, so the API server rejects the update",
		"restore the field, give the object a new name, or delete it just before the release is applied"))
	if refusal := b.asApply(item).ForbidsRecreate(item, live); refusal != nil {
		f.Evidence, f.Fix = []string{refusal.Message}, "restore the field, or give the object a new name"
		return []finding{f.refused()}
	}
	return []finding{f.handled("recreates the object").riskIf(replacedAnyway(item, live))}
}

// replacedAnyway finds an object that its tool is told to recreate, and a Job that goes by itself or that Slipway runs again.
func replacedAnyway(item *plan.Item, live *object) bool {
	const fluxForce = "kustomize.toolkit.fluxcd.io/force"
	declared := item.Content()
	_, expires, _ := unstructured.NestedInt64(live.Object, "spec", "ttlSecondsAfterFinished")
	_, ours := slipwayClaim(live)
	return wiring.Is(item.ID, kinds.Job) && (expires || ours) ||
		strings.EqualFold(wiring.Annotation(declared, fluxForce), "enabled") || strings.EqualFold(wiring.Label(declared, fluxForce), "enabled") ||
		wiring.Annotation(declared, "argocd.argoproj.io/hook") != "" || strings.Contains(wiring.Annotation(declared, "argocd.argoproj.io/sync-options"), "Force=true")
}
