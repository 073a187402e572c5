package ready

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A PodReport is an entry of a status in which each pod of a controller says what it has loaded.
type PodReport struct {
	Pod string
	// Current is true if the pod has seen the object's latest generation.
	Current bool
	// Error is the first that the pod has met, or "".
	Error string
}

// PodReports returns the entries of a status's lists, other than conditions, that have a name and an observedGeneration.
func PodReports(object *unstructured.Unstructured) (reports []PodReport) {
	status := statusOf(object)
	for _, key := range slices.Sorted(maps.Keys(status)) {
		for _, entry := range manifest.Items[map[string]any](status, key) {
			field := func(name string) string { return manifest.Field[string](entry, name) }
			pod := cmp.Or(field("id"), field("podName"), field("pod"))
			if _, named := observedGeneration(entry); !named || pod == "" {
				continue
			}
			report := PodReport{Pod: pod, Current: !behind(entry, object)}
			for _, failure := range manifest.Items[map[string]any](entry, "errors") {
				report.Error = cmp.Or(report.Error, manifest.Field[string](failure, "message"))
			}
			reports = append(reports, report)
		}
	}
	return reports
}

// HasConditions reports whether an object's status has any.
func HasConditions(object *unstructured.Unstructured) bool {
	return len(manifest.Field[[]any](object.Object, "status", "conditions")) > 0
}
