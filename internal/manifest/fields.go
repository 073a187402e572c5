package manifest

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// The accessors here copy nothing and return the zero value for a field that is
// missing or of another type, since the input has not been validated.

// Field returns the field at path.
func Field[T any](content map[string]any, path ...string) T {
	var value any = content
	for _, key := range path {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	typed, _ := value.(T)
	return typed
}

// Items returns the list at path. An item of another type becomes the zero value.
func Items[T any](content map[string]any, path ...string) []T {
	var list []T
	for _, item := range Field[[]any](content, path...) {
		typed, _ := item.(T)
		list = append(list, typed)
	}
	return list
}

// Maps returns the items of the list at path that are maps.
func Maps(content map[string]any, path ...string) []map[string]any {
	return slices.DeleteFunc(Items[map[string]any](content, path...), func(m map[string]any) bool { return m == nil })
}

// MapAt returns the map at a path, or nil.
func MapAt(m map[string]any, path ...string) map[string]any { return Field[map[string]any](m, path...) }

func listAt(m map[string]any, path ...string) []any { return Field[[]any](m, path...) }

// StringAt returns the string at a path, or "".
func StringAt(m map[string]any, path ...string) string { return Field[string](m, path...) }

func asMap(value any) map[string]any {
	m, _ := value.(map[string]any)
	return m
}

// ManagedFields returns the entries themselves, where GetManagedFields converts
// and copies each. The object may be nil.
func ManagedFields(object *unstructured.Unstructured) []map[string]any {
	if object == nil {
		return nil
	}
	return Maps(object.Object, "metadata", "managedFields")
}

func deleteKeys(m map[string]any, keys ...string) {
	for _, key := range keys {
		delete(m, key)
	}
}

// typeName describes a value without quoting it.
func typeName(value any) string {
	switch value.(type) {
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case []any:
		return "a list"
	case map[string]any:
		return "a map"
	}
	return "a string"
}
