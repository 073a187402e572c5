package manifest

// dropNulls removes fields that are null. To kubectl they are as good as
// absent, but a server-side apply would claim them or be refused. A null in a
// list stays: it holds a position, and in a list of strings it means "".
func dropNulls(o *Object) {
	switch group := o.GroupVersionKind().Group; {
	case group == crdGroup:
		dropSchemaNulls(o.Object, false)
	case isBuiltIn(group):
		dropNullsExcept(o.Object, keepLabels)
	default:
		dropNullsExcept(o.Object, keepHelmValues)
	}
}

// dropNullsExcept leaves alone the maps that keep takes charge of.
func dropNullsExcept(value any, keep func(key string, m map[string]any) bool) {
	switch v := value.(type) {
	case []any:
		for _, item := range v {
			dropNullsExcept(item, keep)
		}
	case map[string]any:
		for key, field := range v {
			if field == nil {
				delete(v, key)
			} else if m, ok := field.(map[string]any); !ok || !keep(key, m) {
				dropNullsExcept(field, keep)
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

// keepHelmValues spares the values in Flux's and Argo CD's resources, where a
// null removes one of the chart's defaults.
func keepHelmValues(key string, _ map[string]any) bool {
	return key == "values" || key == "valuesObject"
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
