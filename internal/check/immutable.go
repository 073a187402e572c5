package check

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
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
		return slices.Concat(b.droppedKey(item, live), b.shrinks(item, live), b.fixedAtCreation(item, live))
	}
	f := fault(b.changesImmutable(item, field, "restore the field, give the object a new name, or delete it just before the release is applied"))
	f = f.riskIf(field == "data" && b.onlyDropsStringData(item, live))
	if refusal := b.asApply(item).ForbidsRecreate(item, live); refusal != nil {
		f.Evidence, f.Fix = []string{refusal.Message}, "restore the field, or give the object a new name"
		return []finding{f.refused()}
	}
	return []finding{f.handled("recreates the object").riskIf(replacedAnyway(item, live))}
}

func (b *Bundle) changesImmutable(item *plan.Item, field, fix string) *event.Cause {
	return b.at(item, field, ImmutableField, "changes "+field+", which is immutable, so the API server rejects the update", fix)
}

// droppedKey finds an immutable Secret that loses a key which an apply would leave in it.
func (b *Bundle) droppedKey(item *plan.Item, live *object) []finding {
	declared := manifest.MapAt(item.Content().Object, "data")
	if !wiring.Is(item.ID, kinds.Secret) || live.Object["immutable"] != true || len(declared) == 0 || item.Content().Object["stringData"] != nil {
		return nil
	}
	for key := range manifest.MapAt(live.Object, "data") {
		if _, kept := declared[key]; !kept {
			return []finding{fault(b.changesImmutable(item, "data", "keep all its keys, or give the object a new name")).handled("leaves the keys that the release drops")}
		}
	}
	return nil
}

// onlyDropsStringData finds a Secret whose keys may merely have left its stringData. Helm and kubectl leave those in its data.
func (b *Bundle) onlyDropsStringData(item *plan.Item, live *object) bool {
	for key, value := range manifest.MapAt(b.Body(item, live).Object, "data") {
		if text, _ := value.(string); text != manifest.StringAt(live.Object, "data", key) {
			return false
		}
	}
	return item.Content().Object["stringData"] != nil
}

// shrinks finds a volume claim that asks for less than it has. To take back an expansion that has not happened is allowed.
func (b *Bundle) shrinks(item *plan.Item, live *object) []finding {
	const field = "spec.resources.requests.storage"
	if !wiring.Is(item.ID, kinds.VolumeClaim) {
		return nil
	}
	size := func(claim *object, path string) *resource.Quantity {
		value, _, _ := unstructured.NestedFieldNoCopy(claim.Object, strings.Split(path, ".")...)
		quantity, _ := resource.ParseQuantity(fmt.Sprint(value)) // it is zero if there is none
		return &quantity
	}
	want, has, capacity := size(item.Content(), field), size(live, field), size(live, "status.capacity.storage")
	if want.IsZero() || want.Cmp(*has) >= 0 || !capacity.IsZero() && want.Cmp(*capacity) > 0 {
		return nil
	}
	f := fault(b.at(item, field, ImmutableField, fmt.Sprintf("shrinks from %s to %s, so the API server rejects the update", has, want), "ask for at least "+has.String()))
	if size(b.Body(item, live), field).Cmp(*has) >= 0 {
		f = f.handled("keeps the claim's size")
	}
	return []finding{f}
}

// fixedFields lists the immutable fields of kinds that an apply neither recreates nor judges.
var fixedFields = map[string][]string{
	"CustomResourceDefinition.apiextensions.k8s.io": {"spec.names.kind"},
	"EndpointSlice.discovery.k8s.io":                {"addressType"},
	"ResourceQuota":                                 {"spec.scopes"},
	"VolumeAttributesClass.storage.k8s.io":          {"driverName", "parameters"},
}

func (b *Bundle) fixedAtCreation(item *plan.Item, live *object) (findings []finding) {
	value := func(o *object, field string) string {
		found, _, _ := unstructured.NestedFieldNoCopy(o.Object, strings.Split(field, ".")...)
		if set, isList := found.([]any); isList || found == nil {
			return fmt.Sprint(slices.SortedFunc(slices.Values(set), func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) }))
		}
		return fmt.Sprint(found)
	}
	for _, field := range fixedFields[item.ID.GroupKind().String()] {
		if value(item.Content(), field) != value(live, field) {
			findings = append(findings, fault(b.changesImmutable(item, field, "restore the field, or give the object a new name")))
		}
	}
	return findings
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
