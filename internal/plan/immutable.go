package plan

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A frozen field cannot change once its object exists.
type frozen struct {
	path string
	// changes compares the declared value, which may be nil, with the live one.
	changes func(declared, live any) bool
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
	case declared == nil || declared == "":
		return live == "None"
	}
	return declared != live
}

var selectorField = frozen{"spec.selector", differs}

// recreatable lists the kinds that may be deleted and created again, since
// that loses nothing, with the fields that call for it.
var recreatable = map[string][]frozen{
	"apps/Deployment": {selectorField},
	"apps/DaemonSet":  {selectorField},
	"apps/ReplicaSet": {selectorField},
	"apps/StatefulSet": {
		selectorField, {"spec.serviceName", differs}, {"spec.volumeClaimTemplates", otherItems},
		{"spec.podManagementPolicy", orDefault("OrderedReady")},
	},
	"batch/Job":  {{"spec.template", departs}, {"spec.completions", departs}, {"spec.completionMode", departs}},
	"/Pod":       nil,
	"/Service":   {{"spec.clusterIP", otherAddress}},
	"/ConfigMap": nil,
	"/Secret":    {{"type", orDefault("Opaque")}},

	"rbac.authorization.k8s.io/RoleBinding":        {{"roleRef", otherRole}},
	"rbac.authorization.k8s.io/ClusterRoleBinding": {{"roleRef", otherRole}},
	"networking.k8s.io/IngressClass":               {{"spec.controller", differs}},
	"node.k8s.io/RuntimeClass":                     {{"handler", differs}},
	"scheduling.k8s.io/PriorityClass":              {{"value", differs}, {"preemptionPolicy", orDefault("PreemptLowerPriority")}},
	"storage.k8s.io/CSIDriver":                     {{"spec.attachRequired", departs}, {"spec.volumeLifecycleModes", departs}},
	"storage.k8s.io/StorageClass": {
		{"provisioner", differs}, {"parameters", differs},
		{"reclaimPolicy", orDefault("Delete")}, {"volumeBindingMode", orDefault("Immediate")},
	},
}

// irreplaceable lists the frozen fields of kinds that hold data.
var irreplaceable = map[string][]frozen{
	"/PersistentVolumeClaim": {
		{"spec.accessModes", otherItems}, {"spec.storageClassName", departs}, {"spec.volumeMode", departs},
		{"spec.volumeName", departs}, {"spec.selector", differs},
	},
	"/PersistentVolume": {{"spec.csi", departs}, {"spec.hostPath", departs}, {"spec.local", departs}, {"spec.nfs", departs}, {"spec.volumeMode", departs}},
}

// Recreatable reports whether objects of a kind may be replaced when a field cannot change in place.
func Recreatable(id manifest.ID) bool {
	_, ok := recreatable[id.Group+"/"+id.Kind]
	return ok
}

// Immutable returns the first field that the item changes and that cannot change in place, or "".
func (d *Draft) Immutable(item *Item, live *unstructured.Unstructured) string {
	key := item.ID.Group + "/" + item.ID.Kind
	candidates := recreatable[key]
	switch {
	case live == nil:
		return ""
	case !Recreatable(item.ID):
		candidates = irreplaceable[key]
	case at(live.Object, "immutable") == true:
		candidates = append([]frozen{{"immutable", differs}, {"data", differs}, {"binaryData", differs}}, candidates...)
	}
	if len(candidates) == 0 {
		return ""
	}
	body := d.Body(item, live).Object
	if text(body, "spec", "type") == "ExternalName" {
		return "" // such a Service gives up its address in place
	}
	for _, field := range candidates {
		if path := strings.Split(field.path, "."); field.changes(at(body, path...), at(live.Object, path...)) {
			return field.path
		}
	}
	return ""
}
