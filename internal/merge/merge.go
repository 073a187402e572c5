// Package merge finds the fields that a live object has beyond its manifest, and where
// each came from. It builds the manifest's object with any choice of them, which a
// server-side apply cannot: that keeps every field which it did not set itself.
//
// It is pure. It may import claim, kinds and manifest.
package merge

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// An Origin says where a field came from.
type Origin int

// The origins of the fields that a manifest lacks.
const (
	// Server fields have no manager: a default or an admission webhook set them.
	Server Origin = iota
	// Controller fields were set by some program.
	Controller
	// Hand fields were added by a person, with a tool such as kubectl edit.
	Hand
	// Drift is a person's change to a field that was declared, or a field put in its place.
	Drift
	// Essential fields are never removed: addresses, bindings, replicas, CAs, data, and others' labels and annotations.
	Essential
)

// A Field is a part of a live object that its manifest lacks.
type Field struct {
	Origin Origin
	// Managers are those that own some part of it, apart from Slipway.
	Managers []string

	path  fieldpath.Path
	value any
	// index is its place, if it is an item of a list.
	index int
	// applied is true if another manager has declared some part of it in a server-side apply.
	applied bool
}

// String returns the field's path, such as `spec.ports[port=80,protocol="TCP"].name`.
func (f Field) String() string { return strings.TrimPrefix(f.path.String(), ".") }

// In reports whether an object has the field with its live value.
func (f Field) In(object *unstructured.Unstructured) bool {
	return reflect.DeepEqual(lookUp(object.Object, f.path), f.value)
}

// alike reports whether two objects have the same value for the field, or both lack it.
func (f Field) alike(a, b *unstructured.Unstructured) bool {
	return reflect.DeepEqual(lookUp(a.Object, f.path), lookUp(b.Object, f.path))
}

// A Merge is a live object beside the manifest that is to be applied to it.
type Merge struct {
	live, declared *unstructured.Unstructured
	// replicas is the path of the field that holds a workload's size, or "".
	replicas string
	// fields are in the order of the live object.
	fields []Field
	// emptied are the maps and lists that are declared empty or null, and hold what Slipway applied.
	emptied []fieldpath.Path
}

// New compares a live object with its manifest. Earlier is the manifest that
// was applied last; while it is nil, no field is known to be Drift.
// Replicas is the path of the field behind the object's scale subresource, if it has one.
func New(live, declared, earlier *unstructured.Unstructured, replicas ...string) *Merge {
	m := &Merge{live: live, declared: declared, replicas: strings.Join(replicas, ".")}
	root := rootPart(live, declared, earlier)
	for _, name := range slices.Sorted(maps.Keys(live.Object)) {
		switch name {
		case "apiVersion", "kind", "status":
		case "metadata":
			m.walk(root.field(name).field("labels"))
			m.walk(root.field(name).field("annotations"))
		default:
			m.walk(root.field(name))
		}
	}
	return m
}

// From returns the fields that have one of the origins.
func (m *Merge) From(origins ...Origin) []Field {
	return slices.DeleteFunc(slices.Clone(m.fields), func(f Field) bool { return !slices.Contains(origins, f.Origin) })
}

// Empties reports whether the manifest empties a map or a list. An apply would leave a null there.
func (m *Merge) Empties() bool { return len(m.emptied) > 0 }

// With returns the live object as the manifest declares it, with the essential fields and the given
// ones. No manager owns the others any more, so whatever the server puts in their place is a default.
func (m *Merge) With(kept []Field) *unstructured.Unstructured {
	content, removed := runtime.DeepCopyJSON(m.declared.Object), fieldpath.NewSet()
	for _, f := range m.fields {
		if f.Origin == Essential || f.among(kept) {
			insert(content, f.path, runtime.DeepCopyJSONValue(f.value), f.index)
		} else {
			removed.Insert(f.path)
		}
	}
	merged, object := &unstructured.Unstructured{Object: content}, m.live.DeepCopy()
	object.SetLabels(merged.GetLabels())
	object.SetAnnotations(merged.GetAnnotations())
	disown(object, removed, fieldpath.NewSet(m.emptied...))
	content["metadata"] = object.Object["metadata"]
	if status, present := object.Object["status"]; present {
		content["status"] = status
	}
	return merged
}

// Without returns the live object without some of its fields.
func (m *Merge) Without(fields []Field) *unstructured.Unstructured {
	object := m.live.DeepCopy()
	for _, f := range fields {
		remove(object.Object, f.path)
	}
	return object
}

// among reports whether the field is one of some.
func (f Field) among(fields []Field) bool {
	return slices.ContainsFunc(fields, func(other Field) bool { return other.path.Equals(f.path) })
}
