package plan

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func at(object map[string]any, path ...string) any { return manifest.Field[any](object, path...) }

func text(object map[string]any, path ...string) string {
	return manifest.Field[string](object, path...)
}

func child(object map[string]any, path ...string) map[string]any {
	return manifest.Field[map[string]any](object, path...)
}

func list(object map[string]any, path ...string) []any {
	return manifest.Field[[]any](object, path...)
}

// set does nothing where a parent is no map, which the API server will refuse anyway.
func set(object map[string]any, value any, path ...string) {
	_ = unstructured.SetNestedField(object, value, path...)
}

// withOwnMetadata returns a copy whose metadata, labels and annotations can be changed, and that shares the rest.
func withOwnMetadata(object *unstructured.Unstructured) *unstructured.Unstructured {
	content := maps.Clone(object.Object)
	if metadata := maps.Clone(child(content, "metadata")); metadata != nil {
		for _, field := range []string{"labels", "annotations"} {
			if marks := child(metadata, field); marks != nil {
				metadata[field] = maps.Clone(marks)
			}
		}
		content["metadata"] = metadata
	}
	return &unstructured.Unstructured{Object: content}
}

// covers reports whether a live value has everything that was declared. It may
// have more: defaults, and other managers' keys and items.
func covers(declared, live any) bool {
	switch declared := declared.(type) {
	case map[string]any:
		fields, _ := live.(map[string]any)
		for key, value := range declared {
			if !covers(value, fields[key]) {
				return false
			}
		}
		return true
	case []any:
		items, _ := live.([]any)
		found := 0
		for _, item := range items {
			if found < len(declared) && covers(declared[found], item) {
				found++
			}
		}
		return found == len(declared)
	}
	return sameScalar(declared, live)
}

// same is covers in both directions: equal but for zero values and the spelling of numbers.
func same(a, b any) bool { return covers(a, b) && covers(b, a) }

func sameScalar(declared, live any) bool {
	if declared == nil || live == nil {
		return declared == nil || reflect.ValueOf(declared).IsZero() // the server leaves zero values out
	}
	if reflect.DeepEqual(declared, live) {
		return true
	}
	a, ok := quantity(declared)
	b, ok2 := quantity(live)
	// The server rewrites a quantity in its canonical form. Other text that only reads alike has changed.
	_, isText := live.(string)
	return ok && ok2 && a.Cmp(b) == 0 && (!isText || live == a.String())
}

func quantity(value any) (resource.Quantity, bool) {
	switch value := value.(type) {
	case int64:
		return *resource.NewQuantity(value, resource.DecimalSI), true
	case float64:
		return *resource.NewMilliQuantity(int64(value*1000), resource.DecimalSI), value*1000 == float64(int64(value*1000))
	case string:
		if len(value) > 20 {
			break
		}
		q, err := resource.ParseQuantity(value)
		return *resource.NewMilliQuantity(q.MilliValue(), q.Format), err == nil
	}
	return resource.Quantity{}, false
}

// keysOf returns the keys of two maps, sorted.
func keysOf(a, b map[string]any) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

// sortedSet sorts names in place, and returns them without repeats.
func sortedSet[T ~string](names []T) []T {
	slices.Sort(names)
	return slices.Compact(names)
}

func nameOfItem(item any) string {
	fields, _ := item.(map[string]any)
	return text(fields, "name")
}

// texts returns every string inside a value.
func texts(value any) (all []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		for _, field := range value {
			all = append(all, texts(field)...)
		}
	case []any:
		for _, item := range value {
			all = append(all, texts(item)...)
		}
	}
	return all
}
