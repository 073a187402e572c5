package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// The accessors here copy nothing and return the zero value for a field that is
// missing or of another type, since the input has not been validated.

func valueAt(m map[string]any, path ...string) any {
	var value any = m
	for _, key := range path {
		value = asMap(value)[key]
	}
	return value
}

// MapAt returns the map at a path, or nil.
func MapAt(m map[string]any, path ...string) map[string]any { return asMap(valueAt(m, path...)) }

func listAt(m map[string]any, path ...string) []any {
	value, _ := valueAt(m, path...).([]any)
	return value
}

// StringAt returns the string at a path, or "".
func StringAt(m map[string]any, path ...string) string {
	value, _ := valueAt(m, path...).(string)
	return value
}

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
	var entries []map[string]any
	for _, item := range listAt(object.Object, "metadata", "managedFields") {
		if entry := asMap(item); entry != nil {
			entries = append(entries, entry)
		}
	}
	return entries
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
