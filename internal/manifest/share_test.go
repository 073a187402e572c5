package manifest

import (
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
)

// smallValue draws from so few values that two of them often have equal parts.
func smallValue(t *rapid.T, depth int) any {
	switch kind := rapid.IntRange(0, 2).Draw(t, "kind"); {
	case depth > 0 && kind == 0:
		fields := map[string]any{}
		for _, key := range rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b"}), 0, 3).Draw(t, "keys") {
			fields[key] = smallValue(t, depth-1)
		}
		return fields
	case depth > 0 && kind == 1:
		items := make([]any, rapid.IntRange(0, 2).Draw(t, "items"))
		for i := range items {
			items[i] = smallValue(t, depth-1)
		}
		return items
	}
	return rapid.SampledFrom([]any{nil, "1", int64(1), 1.0, true}).Draw(t, "scalar")
}

func withParts(spec, entry any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"spec": spec, "metadata": map[string]any{"managedFields": []any{entry}}}}
}

func TestSharingChangesNoValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var objects, before []*unstructured.Unstructured
		for i := range 3 {
			objects = append(objects, withParts(smallValue(t, 3), smallValue(t, 3)))
			before = append(before, objects[i].DeepCopy())
		}
		Share(objects[0], objects[1], objects[2])
		if diff := cmp.Diff(before, objects); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestEqualPartsAreHeldOnce(t *testing.T) {
	part := func() map[string]any { return map[string]any{"key": []any{"value"}} }
	schema, fields := part(), part()
	live := withParts(map[string]any{"schema": part(), "defaulted": true}, part())
	Share(live, withParts(map[string]any{"schema": schema}, nil), withParts(nil, fields))
	same := func(a, b any) bool { return reflect.ValueOf(a).UnsafePointer() == reflect.ValueOf(b).UnsafePointer() }
	if !same(MapAt(live.Object, "spec", "schema"), schema) || !same(listAt(live.Object, "metadata", "managedFields")[0], fields) {
		t.Error("the live object keeps its own copy of an equal part")
	}
}
