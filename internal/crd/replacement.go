package crd

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Replacement returns live with desired's whole spec, to be written with an
// update before desired is applied, or nil if the apply is enough. Both must
// have the same apiVersion. An injected caBundle stays.
//
// It is needed where v1beta1 is or was in use. Server-side apply cannot move a
// schema from the top of such a spec into its versions, loses defaults between
// the two forms, and leaves the old default of preserveUnknownFields in force.
func Replacement(desired, live *unstructured.Unstructured) *unstructured.Unstructured {
	beta := desired.GetAPIVersion() == apiV1beta1
	wasBeta := manifest.Field[bool](live.Object, "spec", "preserveUnknownFields") ||
		slices.ContainsFunc(live.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.APIVersion == apiV1beta1 })
	if !beta && !wasBeta {
		return nil
	}
	path := []string{"spec", "conversion", "webhook", "clientConfig"}
	if beta {
		path = []string{"spec", "conversion", "webhookClientConfig"}
	}
	replacement := live.DeepCopy()
	replacement.Object["spec"] = runtime.DeepCopyJSONValue(desired.Object["spec"])
	config, injected := manifest.Field[object](replacement.Object, path...), manifest.Field[object](live.Object, path...)["caBundle"]
	if config != nil && config["caBundle"] == nil && injected != nil {
		config["caBundle"] = injected
	}
	return replacement
}
