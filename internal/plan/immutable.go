package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An immutableField cannot change once its object exists.
type immutableField struct {
	path string
	// changes compares the declared value, which may be nil, with the live one. Without
	// it, a field changes if it departs from the live one or drops what Slipway applied.
	changes func(declared, live any) bool
}

// completed returns fields that the server completes, so that the live value has more than was declared.
func completed(paths ...string) (all []immutableField) {
	for _, path := range paths {
		all = append(all, immutableField{path: path})
	}
	return all
}

// differs is for fields that the server leaves as they are given.
func differs(declared, live any) bool { return !same(declared, live) }

// departs is for fields that the server completes.
func departs(declared, live any) bool { return !covers(declared, live) }

func orDefault(value string) func(declared, live any) bool {
	return func(declared, live any) bool {
		if declared == nil || declared == "" {
			declared = value
		}
		return live != nil && declared != live
	}
}

func otherItems(declared, live any) bool {
	a, _ := declared.([]any)
	b, _ := live.([]any)
	return len(a) != len(b) || departs(declared, live)
}

// otherRole leaves out the API group, which the server fills in where it is empty.
func otherRole(declared, live any) bool {
	a, _ := declared.(map[string]any)
	b, _ := live.(map[string]any)
	return departs(a["kind"], b["kind"]) || departs(a["name"], b["name"])
}

func otherAddress(declared, live any) bool {
	switch {
	case live == nil || live == "":
		return false
	case declared == nil || declared == "" || declared == int64(0):
		return live == "None"
	}
	return declared != live
}

// otherFirst is for a Service's addresses and their families, of which only the second can come and go.
func otherFirst(declared, live any) bool {
	a, _ := declared.([]any)
	b, _ := live.([]any)
	return len(a) > 0 && len(b) > 0 && otherAddress(a[0], b[0])
}

var selectorField = immutableField{"spec.selector", differs}

// recreatable lists the kinds that may be deleted and created again, since
// that loses nothing, with the fields that call for it.
var recreatable = map[string][]immutableField{
	"apps/Deployment": {selectorField},
	"apps/DaemonSet":  {selectorField},
	"apps/ReplicaSet": {selectorField},
	"apps/StatefulSet": {
		selectorField, {"spec.serviceName", differs}, {"spec.volumeClaimTemplates", otherItems},
		{"spec.podManagementPolicy", orDefault("OrderedReady")},
	},
	"batch/Job": completed(
		"spec.template", "spec.completions", "spec.completionMode", "spec.selector", "spec.podFailurePolicy", "spec.successPolicy",
		"spec.backoffLimitPerIndex", "spec.managedBy",
	),
	"/Pod": completed("spec"),
	"/Service": {
		{"spec.clusterIP", otherAddress}, {"spec.clusterIPs", otherFirst}, {"spec.ipFamilies", otherFirst},
		{"spec.healthCheckNodePort", otherAddress}, {path: "spec.loadBalancerClass"},
	},
	"/ConfigMap": nil,
	"/Secret":    {{"type", orDefault("Opaque")}},

	"rbac.authorization.k8s.io/RoleBinding":        {{"roleRef", otherRole}},
	"rbac.authorization.k8s.io/ClusterRoleBinding": {{"roleRef", otherRole}},
	"networking.k8s.io/IngressClass":               {{"spec.controller", differs}},
	"node.k8s.io/RuntimeClass":                     {{"handler", differs}},
	"scheduling.k8s.io/PriorityClass":              {{"value", differs}, {"preemptionPolicy", orDefault("PreemptLowerPriority")}},
	"storage.k8s.io/CSIDriver":                     completed("spec.attachRequired", "spec.volumeLifecycleModes"),
	"storage.k8s.io/StorageClass": {
		{"provisioner", differs}, {"parameters", differs},
		{"reclaimPolicy", orDefault("Delete")}, {"volumeBindingMode", orDefault("Immediate")},
	},
}

// neverRecreated lists the immutable fields of kinds that hold data.
var neverRecreated = map[string][]immutableField{
	"/PersistentVolumeClaim": {
		{"spec.accessModes", otherItems}, {"spec.storageClassName", departs}, {"spec.volumeMode", departs},
		{"spec.volumeName", departs}, {"spec.selector", differs},
	},
	"/PersistentVolume": {{"spec.csi", departs}, {"spec.hostPath", departs}, {"spec.local", departs}, {"spec.nfs", departs}, {"spec.volumeMode", departs}},
}

// canRecreate reports whether objects of a kind may be replaced when a field cannot change in place.
func canRecreate(id manifest.ID) bool {
	_, ok := recreatable[id.Group+"/"+id.Kind]
	return ok
}

// HasImmutableFields reports whether Immutable knows any field of an object's kind.
func HasImmutableFields(id manifest.ID) bool {
	return canRecreate(id) || neverRecreated[id.Group+"/"+id.Kind] != nil
}

// Immutable returns the first field that the item changes and that cannot change in place, or "".
func (p *Planner) Immutable(item *Item, live *unstructured.Unstructured) string {
	key := item.ID.Group + "/" + item.ID.Kind
	candidates := recreatable[key]
	switch {
	case live == nil:
		return ""
	case !canRecreate(item.ID):
		candidates = neverRecreated[key]
	case at(live.Object, "immutable") == true:
		candidates = append(completed("immutable", "data", "binaryData"), candidates...)
	}
	if len(candidates) == 0 {
		return ""
	}
	body := p.Body(item, live)
	for _, field := range candidates {
		if !changesInPlace(field.path, body, live) && p.changesImmutable(field, item, body, live) {
			return field.path
		}
	}
	return ""
}

func (p *Planner) changesImmutable(field immutableField, item *Item, body, live *unstructured.Unstructured) bool {
	path := strings.Split(field.path, ".")
	want, is := at(immutablePart(item.ID, body.Object), path...), at(live.Object, path...)
	created := p.Snapshot.Created[item.ID]
	switch {
	case field.changes != nil && (field.changes(want, is) || created == nil):
		return field.changes(want, is)
	case field.changes == nil && departs(want, is), field.path == "immutable" && want == false:
		return true
	}
	var applied any
	taken, _ := TakenOver(live)
	if owned := ours(taken); !owned.none() {
		content, _ := owned.extract(live.Object).(map[string]any)
		applied = at(immutablePart(item.ID, content), path...)
	}
	if created == nil {
		// After a takeover Slipway also manages the defaults that another tool's pods were given.
		return drops(applied, want, nil, !wiring.RunsPods(item.ID) || p.owns(item.ID, live))
	}
	// The server fills some fields in only while others are absent, as a Job's completions without its parallelism.
	fresh := at(created.Object, path...)
	refilled := want == nil && (is == nil) != (fresh == nil) && len(otherManagers(live).of(fieldPath(path...))) == 0
	return refilled || drops(applied, want, fresh, true)
}

// HasImmutableDefaults reports whether an item is to be written over a live object whose immutable fields hold
// defaults. Only what the server would create then tells a field that was dropped from one of those.
func (p *Planner) HasImmutableDefaults(item *Item) bool {
	if !wiring.Is(item.ID, kinds.Job, kinds.Pod, kinds.StatefulSet) {
		return false
	}
	live := p.Live(item.ID)
	if live == nil || wiring.Is(item.ID, kinds.StatefulSet) && len(list(live.Object, "spec", "volumeClaimTemplates")) == 0 {
		return false
	}
	change := p.Decide(item, live)
	return change == event.Update || change == event.Adopt
}

// changesInPlace finds the immutable fields that a Service gains or loses with its type.
func changesInPlace(path string, body, live *unstructured.Unstructured) bool {
	was, is := text(live.Object, "spec", "type"), text(body.Object, "spec", "type")
	return is == "ExternalName" || path == "spec.loadBalancerClass" && (was != loadBalancer || is != loadBalancer)
}

// immutablePart leaves out the fields of a Pod's spec that can change.
func immutablePart(id manifest.ID, object map[string]any) map[string]any {
	if !wiring.Is(id, kinds.Pod) {
		return object
	}
	spec := runtime.DeepCopyJSON(child(object, "spec"))
	for _, name := range []string{"tolerations", "activeDeadlineSeconds", "schedulingGates"} {
		delete(spec, name)
	}
	for _, container := range slices.Concat(manifest.Items[map[string]any](spec, "containers"), manifest.Items[map[string]any](spec, "initContainers")) {
		delete(container, "image")
	}
	return map[string]any{"spec": spec}
}

// drops reports whether a declared value lacks an item of what was applied before or, if exact, any key that
// the server would not create as it is. It passes over the two defaults that the server adds inside atomic values.
func drops(applied, declared, created any, exact bool) bool {
	switch applied := applied.(type) {
	case nil:
		return false
	case map[string]any:
		fields, _ := declared.(map[string]any)
		fresh, _ := created.(map[string]any)
		_, isSelector := applied["fieldPath"]
		for key, value := range applied {
			defaulted := isSelector && key == "apiVersion" || key == "divisor" && value == "0"
			// This also finds a map with nothing but empty maps in it.
			gone := fresh != nil && value != nil && fields[key] == nil && fresh[key] == nil
			if !defaulted && (gone || drops(value, fields[key], fresh[key], exact)) {
				return true
			}
		}
		return false
	case []any:
		items, _ := declared.([]any)
		fresh, _ := created.([]any)
		for i, item := range applied {
			if i >= len(items) && !covers([]any{item}, created) || i < len(items) && drops(item, items[i], nth(fresh, i), exact) {
				return true
			}
		}
		return false
	}
	return exact && declared == nil && !same(applied, created)
}

func nth(items []any, i int) any {
	if i < len(items) {
		return items[i]
	}
	return nil
}
