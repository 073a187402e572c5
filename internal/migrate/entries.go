package migrate

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// An entry is one item of managedFields, with its fields parsed.
type entry struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

func readEntries(managed []metav1.ManagedFieldsEntry) ([]entry, error) {
	entries := make([]entry, len(managed))
	for i, item := range managed {
		entries[i] = entry{item, fieldpath.NewSet()}
		if item.FieldsV1 == nil {
			continue
		}
		if err := entries[i].fields.FromJSON(item.FieldsV1.GetRawReader()); err != nil {
			return nil, fmt.Errorf("cannot read the fields of manager %q: %w", item.Manager, err)
		}
	}
	return entries, nil
}

func writeEntries(entries []entry) ([]metav1.ManagedFieldsEntry, error) {
	// The API server ignores an empty list; one empty entry clears it.
	managed := make([]metav1.ManagedFieldsEntry, max(1, len(entries)))
	for i, e := range entries {
		fields, err := e.fields.ToJSON()
		if err != nil {
			return nil, fmt.Errorf("cannot write the fields of manager %q: %w", e.Manager, err)
		}
		managed[i] = e.ManagedFieldsEntry
		managed[i].FieldsType, managed[i].FieldsV1 = "FieldsV1", metav1.NewFieldsV1(string(fields))
	}
	return managed, nil
}

// entryVersions say which apiVersions managedFields may name. An entry for a version
// that the CRD lacks breaks every later apply, and one for a version that is
// not served will never be renewed by its manager.
type entryVersions struct {
	served []string
	to     string
}

func (l entryVersions) old(e metav1.ManagedFieldsEntry) bool {
	return !slices.Contains(l.served, e.APIVersion)
}

// stale reports whether relabel has anything to do.
func (l entryVersions) stale(object *unstructured.Unstructured) bool {
	return slices.ContainsFunc(manifest.ManagedFields(object), func(e map[string]any) bool {
		version, _ := e["apiVersion"].(string)
		return !slices.Contains(l.served, version) || e["manager"] == cluster.RewriteManager
	})
}

// relabel moves old entries to the surviving version, and drops those that a
// rewrite left. It merges duplicates, of which the API server would keep only the last.
func (l entryVersions) relabel(entries []entry) []entry {
	var result []entry
	for _, e := range entries {
		if e.Manager == cluster.RewriteManager {
			continue
		}
		if l.old(e.ManagedFieldsEntry) {
			e.APIVersion = l.to
		}
		i := slices.IndexFunc(result, e.duplicates)
		if i < 0 {
			result = append(result, e)
			continue
		}
		result[i].fields = result[i].fields.Union(e.fields)
		if result[i].Time == nil || result[i].Time.Before(e.Time) {
			result[i].Time = e.Time
		}
	}
	return result
}

func (e entry) duplicates(other entry) bool {
	return e.Manager == other.Manager && e.Operation == other.Operation && e.Subresource == other.Subresource && e.APIVersion == other.APIVersion
}
