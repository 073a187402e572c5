package ready

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Blank reports whether no controller has left a trace on an object: it has no finalizer, and no
// status apart from an observedGeneration below 1, which some schemas have as a default.
func Blank(object *unstructured.Unstructured) bool {
	status := statusOf(object)
	generation, named := observedGeneration(status)
	return len(object.GetFinalizers()) == 0 && (len(status) == 0 || len(status) == 1 && named && generation < 1)
}

// StatusDue reports whether a blank object should get a status. It should, unless other objects of its
// kind have one, which shows a controller at work, and none of those is like it.
func StatusDue(blank *unstructured.Unstructured, others []*unstructured.Unstructured) bool {
	reporting := slices.DeleteFunc(slices.Clone(others), func(o *unstructured.Unstructured) bool { return !HasConditions(o) })
	return len(reporting) == 0 || slices.ContainsFunc(reporting, func(o *unstructured.Unstructured) bool { return alike(o, blank) })
}

// static reports whether an object's API says that no controller reconciles it. Flux's says so of an OCI HelmRepository.
func static(object *unstructured.Unstructured) bool {
	id := manifest.IDOf(object)
	return id.Group == "source.toolkit.fluxcd.io" && id.Kind == "HelmRepository" && manifest.StringAt(object.Object, "spec", "type") == "oci"
}

// alike reports whether two specs have the same fields, the same booleans and the
// same type. By the API conventions, those choose how a controller treats an object.
func alike(a, b *unstructured.Unstructured) bool {
	one, other := manifest.Field[map[string]any](a.Object, "spec"), manifest.Field[map[string]any](b.Object, "spec")
	return manifest.StringAt(a.Object, "spec", "type") == manifest.StringAt(b.Object, "spec", "type") && maps.EqualFunc(one, other, func(x, y any) bool {
		on, _ := x.(bool)
		alsoOn, _ := y.(bool)
		return on == alsoOn
	})
}
