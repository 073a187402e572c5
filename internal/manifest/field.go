package manifest

// Field returns the field at path without copying it, or the zero value if it is
// missing or of another type.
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
