package wiring

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// CAPath returns where an object keeps the caBundle of one of its endpoints. For an admission
// webhook the path starts at that webhook's entry, and otherwise at the object.
func CAPath(object *unstructured.Unstructured, e Endpoint) []string {
	switch {
	case e.Admits():
		return []string{"clientConfig", "caBundle"}
	case e.Role == Aggregated:
		return []string{"spec", "caBundle"}
	case object.GroupVersionKind().Version == "v1beta1":
		return []string{"spec", "conversion", "webhookClientConfig", "caBundle"}
	}
	return []string{"spec", "conversion", "webhook", "clientConfig", "caBundle"}
}

// ClientConfig returns the part of an object that holds an endpoint's Service and caBundle, not a copy. It is nil if there is none.
func ClientConfig(object *unstructured.Unstructured, e Endpoint) map[string]any {
	start, path := object.Object, CAPath(object, e)
	if e.Admits() {
		entries := Entries(object)
		i := slices.IndexFunc(entries, func(entry map[string]any) bool { return entry["name"] == e.Name })
		if i < 0 {
			return nil
		}
		start = entries[i]
	}
	return manifest.MapAt(start, path[:len(path)-1]...)
}
