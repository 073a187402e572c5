package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// meetsConditions reports whether the creation of a workload's pod is sure to meet all the matchConditions of a webhook.
func meetsConditions(config *object, e wiring.Endpoint, workload *object) bool {
	for _, webhook := range wiring.Entries(config) {
		if webhook["name"] == e.Name {
			variables := podCreation(workload)
			return !slices.ContainsFunc(manifest.Items[map[string]any](webhook, "matchConditions"), func(condition map[string]any) bool {
				return !validate.Holds(manifest.Field[string](condition, "expression"), variables)
			})
		}
	}
	return false
}

// podCreation returns what a matchCondition sees when a controller creates a workload's pod.
func podCreation(workload *object) map[string]any {
	type fields = map[string]any
	template := manifest.Field[fields](workload.Object, "spec", "template")
	metadata := fields{"namespace": workload.GetNamespace(), "generateName": workload.GetName() + "-"}
	maps.Copy(metadata, manifest.Field[fields](template, "metadata"))
	controller := strings.Replace(strings.ToLower(workload.GetKind()), "deployment", "replicaset", 1)
	controller = strings.Replace(controller, "daemonset", "daemon-set", 1)
	kind, resource := fields{"group": "", "version": "v1", "kind": "Pod"}, fields{"group": "", "version": "v1", "resource": "pods"}
	return fields{
		"object": fields{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": template["spec"]},
		"request": fields{
			"operation": "CREATE", "namespace": workload.GetNamespace(), "dryRun": false,
			"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource,
			"userInfo": fields{
				"username": "system:serviceaccount:kube-system:" + controller + "-controller",
				"groups":   []any{"system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"},
			},
		},
	}
}
