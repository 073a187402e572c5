package manifest

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// dropNulls removes the null fields that are as good as absent, which a server-side
// apply would claim or be refused for. In a custom resource only the schema tells, so
// those stay. So does a null in a list: it holds a position, and among strings it means "".
func dropNulls(o *Object) {
	switch group := o.GroupVersionKind().Group; {
	case group == crdGroup:
		dropSchemaNulls(o.Object, false)
	case isBuiltIn(group):
		dropBuiltInNulls(o.Object)
	default:
		DropNulls(MapAt(o.Object, "metadata"), func(string) bool { return true })
	}
}

// DropNulls removes the null fields that are chosen by their paths, such as "spec.ports[0].name", and returns those paths.
func DropNulls(object map[string]any, chosen func(path string) bool) []string {
	return dropChosenNulls("", object, chosen)
}

func dropChosenNulls(path string, value any, chosen func(path string) bool) (dropped []string) {
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			dropped = append(dropped, dropChosenNulls(path+"["+strconv.Itoa(i)+"]", item, chosen)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			field := strings.TrimPrefix(path+"."+key, ".")
			if v[key] == nil && chosen(field) {
				delete(v, key)
				dropped = append(dropped, field)
			}
			dropped = append(dropped, dropChosenNulls(field, v[key], chosen)...)
		}
	}
	return dropped
}

// dropBuiltInNulls removes every null field, except in the maps that keepLabels takes charge of.
func dropBuiltInNulls(value any) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropBuiltInNulls(item)
		}
	case map[string]any:
		for key, field := range v {
			if field == nil {
				delete(v, key)
			} else if m, ok := field.(map[string]any); !ok || !keepLabels(key, m) {
				dropBuiltInNulls(field)
			}
		}
	}
}

// keepLabels holds on to empty values wherever labels are nested: dropping one
// from a selector would make it select more.
func keepLabels(key string, m map[string]any) bool {
	switch key {
	case "matchLabels", "labels", "annotations", "nodeSelector", "volumeAttributes":
		return len(fillStrings(m)) == 0
	}
	return false
}

// dropSchemaNulls spares the keywords that hold sample data. names is true for
// the map under "properties", whose keys are not keywords.
func dropSchemaNulls(value any, names bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropSchemaNulls(item, false)
		}
	case map[string]any:
		for key, field := range v {
			switch {
			case !names && (key == "default" || key == "example" || key == "enum" && field != nil):
			case field == nil:
				delete(v, key)
			default:
				dropSchemaNulls(field, !names && key == "properties")
			}
		}
	}
}

// dropEmptyMetadata makes an object that was cleaned equal to one written clean.
func dropEmptyMetadata(o *Object) {
	metadata := MapAt(o.Object, "metadata")
	dropIfEmpty(metadata, "labels", "annotations")
	if metadata["namespace"] == "" {
		delete(metadata, "namespace")
	}
	if o.qualifiedKind() == "Namespace" {
		dropIfEmpty(o.Object, "spec")
	}
}

func dropIfEmpty(parent map[string]any, keys ...string) {
	for _, key := range keys {
		if m, ok := parent[key].(map[string]any); ok && len(m) == 0 {
			delete(parent, key)
		}
	}
}
