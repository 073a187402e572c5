package migrate

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

func TestRelabellingMergesTwinsAndKeepsOtherEntriesApart(t *testing.T) {
	type list = []metav1.ManagedFieldsEntry
	l := entryVersions{served: []string{"g/v2", "g/v3"}, to: "g/v2"}
	before := fromYAML[list](t, `
- {manager: a, operation: Update, apiVersion: g/v1, time: "2024-01-01T00:00:00Z", fieldsType: FieldsV1, fieldsV1: {"f:x": {}}}
- {manager: a, operation: Update, apiVersion: g/v2, time: "2024-02-02T00:00:00Z", fieldsType: FieldsV1, fieldsV1: {"f:y": {}}}
- {manager: a, operation: Update, apiVersion: g/v3, fieldsType: FieldsV1, fieldsV1: {"f:z": {}}}
- {manager: a, operation: Update, apiVersion: g/v1, subresource: status, fieldsType: FieldsV1, fieldsV1: {"f:status": {}}}
- {manager: a, operation: Apply, apiVersion: g/v0, fieldsType: FieldsV1, fieldsV1: {"f:w": {}}}
- {manager: slipway-migrate, operation: Update, apiVersion: g/v2, fieldsType: FieldsV1, fieldsV1: {"f:default": {}}}`)
	want := fromYAML[list](t, `
- {manager: a, operation: Update, apiVersion: g/v2, time: "2024-02-02T00:00:00Z", fieldsType: FieldsV1, fieldsV1: {"f:x": {}, "f:y": {}}}
- {manager: a, operation: Update, apiVersion: g/v3, fieldsType: FieldsV1, fieldsV1: {"f:z": {}}}
- {manager: a, operation: Update, apiVersion: g/v2, subresource: status, fieldsType: FieldsV1, fieldsV1: {"f:status": {}}}
- {manager: a, operation: Apply, apiVersion: g/v2, fieldsType: FieldsV1, fieldsV1: {"f:w": {}}}`)
	entries, err := readEntries(before)
	if err != nil {
		t.Fatal(err)
	}
	got, err := writeEntries(l.relabel(entries))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if !l.stale(managedBy(before)) || l.stale(managedBy(got)) {
		t.Errorf("stale before: %t, and after: %t", l.stale(managedBy(before)), l.stale(managedBy(got)))
	}
}

func managedBy(entries []metav1.ManagedFieldsEntry) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	object.SetManagedFields(entries)
	return object
}
