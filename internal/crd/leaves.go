package crd

import (
	"maps"
	"slices"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// A Leaf is the smallest part of an object that a field manager can own.
type Leaf struct {
	Path  fieldpath.Path
	Value any
}

// Leaves splits an object, apart from its metadata, as server-side apply does
// under the version's schema. The order is stable, and the values are not copies.
func (d *Definition) Leaves(version string, object map[string]any) []Leaf {
	content := maps.Clone(object)
	delete(content, "apiVersion")
	delete(content, "kind")
	delete(content, "metadata")
	return fieldLeaves(nil, nil, content, d.shape(version))
}

func fieldLeaves(leaves []Leaf, path fieldpath.Path, o object, s *structural.Structural) []Leaf {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		schema, _ := child(s, name)
		leaves = appendLeaves(leaves, extend(path, fieldpath.PathElement{FieldName: &name}), o[name], schema)
	}
	return leaves
}

func appendLeaves(leaves []Leaf, path fieldpath.Path, v any, s *structural.Structural) []Leaf {
	if o, ok := v.(object); ok && len(o) > 0 && (s == nil || s.XMapType == nil || *s.XMapType != "atomic") {
		return fieldLeaves(leaves, path, o, s)
	}
	list, _ := v.([]any)
	if len(list) == 0 || s == nil || s.XListType == nil || *s.XListType == "atomic" {
		return append(leaves, Leaf{path, v})
	}
	for _, item := range list {
		if fields, ok := item.(object); ok && *s.XListType == "map" {
			leaves = fieldLeaves(leaves, extend(path, itemKey(fields, s.XListMapKeys)), fields, s.Items)
		} else {
			member := value.NewValueInterface(item)
			leaves = append(leaves, Leaf{extend(path, fieldpath.PathElement{Value: &member}), item})
		}
	}
	return leaves
}

func itemKey(item object, names []string) fieldpath.PathElement {
	var key value.FieldList
	for _, name := range names {
		key = append(key, value.Field{Name: name, Value: value.NewValueInterface(item[name])})
	}
	key.Sort()
	return fieldpath.PathElement{Key: &key}
}

func extend(path fieldpath.Path, element fieldpath.PathElement) fieldpath.Path {
	return append(slices.Clip(path), element)
}
