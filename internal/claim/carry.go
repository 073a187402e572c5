package claim

import (
	"maps"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Carry returns declared with the labels that kapp put into the immutable parts
// of a live workload, or declared itself if there are none. It changes neither.
//
// Every apply to the workload needs it, not only the first: an apply replaces a
// selector as a whole, whoever manages its labels. A selector that differs in
// more than those labels has really changed, and nothing is carried.
func Carry(live, declared *unstructured.Unstructured) *unstructured.Unstructured {
	if live == nil || live.GroupVersionKind().Group != "apps" {
		return declared
	}
	added := kappLabels(manifest.MapAt(live.Object, "spec", "selector", "matchLabels"))
	claims := manifest.Maps(live.Object, "spec", "volumeClaimTemplates")
	if len(added) == 0 && (len(claims) == 0 || len(kappLabels(manifest.MapAt(claims[0], "metadata", "labels"))) == 0) {
		return declared
	}
	carried := declared.DeepCopy()
	addLabels(carried.Object, added, "spec", "selector", "matchLabels")
	if !reflect.DeepEqual(manifest.MapAt(carried.Object, "spec", "selector"), manifest.MapAt(live.Object, "spec", "selector")) {
		return declared
	}
	addLabels(carried.Object, added, "spec", "template", "metadata", "labels")
	for i, template := range manifest.Maps(carried.Object, "spec", "volumeClaimTemplates") {
		if i < len(claims) {
			addLabels(template, kappLabels(manifest.MapAt(claims[i], "metadata", "labels")), "metadata", "labels")
		}
	}
	return carried
}

func kappLabels(labels map[string]any) map[string]any {
	labels = maps.Clone(labels)
	maps.DeleteFunc(labels, func(key string, _ any) bool { return !strings.HasPrefix(key, kappPrefix) })
	return labels
}

func addLabels(object, labels map[string]any, path ...string) {
	for key, value := range labels {
		// It fails only on a malformed manifest, which the API server then refuses.
		_ = unstructured.SetNestedField(object, value, append(path, key)...)
	}
}
