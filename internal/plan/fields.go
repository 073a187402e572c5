package plan

import (
	"bytes"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// fields are what one entry of managedFields owns of an object, or of a part of it. The zero value owns nothing.
type fields struct {
	// listed is true if the entry names the part itself.
	listed bool
	// within holds what it names inside the part. It is nil if that is nothing, or if the part is owned as one value.
	within *fieldpath.Set
}

// fieldsOf parses an entry of managedFields. One that cannot be read owns nothing. Parsing takes 5 to 100 µs,
// so it stays out of loops, and an object whose resourceVersion is the recorded one is found unchanged without it.
func fieldsOf(entry map[string]any) fields {
	text, _ := json.Marshal(entry["fieldsV1"]) // it was decoded from JSON
	set := fieldpath.NewSet()
	if set.FromJSON(bytes.NewReader(text)) != nil || set.Empty() {
		return fields{}
	}
	return fields{within: set}
}

// ours returns the fields that Slipway's applies own.
func ours(live *unstructured.Unstructured) fields {
	for _, entry := range manifest.ManagedFields(live) {
		if entry["manager"] == kube.Manager && entry["operation"] == "Apply" {
			return fieldsOf(entry)
		}
	}
	return fields{}
}

// A fieldManager is an entry of managedFields.
type fieldManager struct {
	name string
	fields
}

type fieldManagers []fieldManager

// otherManagers returns the field managers of a live object, apart from Slipway's applies.
func otherManagers(live *unstructured.Unstructured) (others fieldManagers) {
	for _, entry := range manifest.ManagedFields(live) {
		if name := text(entry, "manager"); name != kube.Manager {
			others = append(others, fieldManager{name, fieldsOf(entry)})
		}
	}
	return others
}

// of returns the names of those that own a field, or something in it.
func (all fieldManagers) of(path fieldpath.Path) (names []string) {
	for _, m := range all {
		if m.has(path) {
			names = append(names, m.name)
		}
	}
	return names
}

// Tracked reports whether the server knows who manages a live object's fields.
func Tracked(live *unstructured.Unstructured) bool { return len(manifest.ManagedFields(live)) > 0 }

// fieldPath returns the path through the fields of these names.
func fieldPath(names ...string) (path fieldpath.Path) {
	for _, name := range names {
		path = append(path, fieldpath.FieldNameElement(name))
	}
	return path
}

// webhookPath is fieldPath inside one webhook of a configuration.
func webhookPath(webhook string, names ...string) fieldpath.Path {
	return append(fieldpath.MakePathOrDie("webhooks", fieldpath.KeyByFields("name", webhook)), fieldPath(names...)...)
}

// bundleLabelPath is the path of the label that names an object's bundle.
var bundleLabelPath = fieldPath("metadata", "labels", manifest.BundleLabel)

func (f fields) none() bool { return f == fields{} }

// whole reports whether the part is owned as one value.
func (f fields) whole() bool { return f.listed && f.within == nil }

func (f fields) at(path ...fieldpath.PathElement) fields {
	for _, element := range path {
		if f.within == nil {
			return fields{}
		}
		inner, _ := f.within.Children.Get(element)
		f = fields{f.within.Members.Has(element), inner}
	}
	return f
}

// has reports whether a field, or something in it, is owned.
func (f fields) has(path fieldpath.Path) bool { return !f.at(path...).none() }

func (f fields) field(name string) fields { return f.at(fieldpath.FieldNameElement(name)) }

// elements iterates over the fields or items of the part in which something is owned.
func (f fields) elements(yield func(fieldpath.PathElement) bool) {
	if f.within == nil {
		return
	}
	// A loop over the library's All panics if it ends early.
	more := true
	f.within.Members.Iterate(func(element fieldpath.PathElement) { more = more && yield(element) })
	f.within.Children.Iterate(func(element fieldpath.PathElement) { more = more && (f.within.Members.Has(element) || yield(element)) })
}

// item returns the fields of one item of a list.
func (f fields) item(item any) fields {
	for key := range f.elements {
		if selects(key, item) {
			return f.at(key)
		}
	}
	return fields{}
}

// selects reports whether an element stands for an item. A key field that the item lacks has been defaulted.
func selects(element fieldpath.PathElement, item any) bool {
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	values, _ := item.(map[string]any)
	return element.Key != nil && values != nil && !slices.ContainsFunc(*element.Key, func(field value.Field) bool {
		return values[field.Name] != nil && !value.Equals(field.Value, value.NewValueInterface(values[field.Name]))
	})
}

// extract returns the part of a value that is owned, or all of it if nothing is known to be.
func (f fields) extract(value any) any {
	if f.within == nil {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for name, field := range value {
			if sub := f.field(name); !sub.none() {
				part[name] = sub.extract(field)
			}
		}
		return part
	case []any:
		var part []any
		for _, item := range value {
			if sub := f.item(item); !sub.none() {
				part = append(part, sub.extract(item))
			}
		}
		return part
	}
	return value
}

// contested reports whether another manager has taken some part of a declared
// value from Slipway. A part that nobody owns is not contested: older servers
// lose track of fields when a status is written in another version.
func contested(live *unstructured.Unstructured, declared any) bool {
	own := ours(live)
	return slices.ContainsFunc(manifest.ManagedFields(live), func(entry map[string]any) bool { return fieldsOf(entry).takes(declared, own) })
}

func (f fields) takes(declared any, own fields) bool {
	if f.within == nil {
		return f.listed && own.none()
	}
	switch declared := declared.(type) {
	case map[string]any:
		for name, value := range declared {
			if f.field(name).takes(value, own.field(name)) {
				return true
			}
		}
	case []any:
		return slices.ContainsFunc(declared, func(item any) bool { return f.item(item).takes(item, own.item(item)) })
	}
	return false
}

// lost reports whether someone has removed a declared value. For false, 0 or ""
// the live object cannot tell, since the server leaves many such values out: it
// shows in the field being gone from the set as well.
func (f fields) lost(declared, live any) bool {
	items, isList := declared.([]any)
	switch {
	case f.whole(), isList && len(items) == 0:
		return false
	case live == nil:
		return f.none()
	case isList:
		present, _ := live.([]any)
		return slices.ContainsFunc(items, func(item any) bool {
			i := slices.IndexFunc(present, func(other any) bool { return covers(item, other) })
			return i >= 0 && !f.item(item).none() && f.item(item).lost(item, present[i])
		})
	}
	values, _ := declared.(map[string]any)
	present, _ := live.(map[string]any)
	for name, value := range values {
		if f.field(name).lost(value, present[name]) {
			return true
		}
	}
	return false
}

// Seen returns a hash of the values that Slipway owns in a live object. While
// it stays the same nothing has drifted, whatever admission made of the values.
func Seen(live *unstructured.Unstructured) string {
	owned := ours(live)
	if owned.none() {
		return ""
	}
	return hash(owned.extract(live.Object))
}

// Owned returns the part of a live object that Slipway manages, or all of it if the server does not know.
func Owned(live *unstructured.Unstructured) *unstructured.Unstructured {
	content, _ := ours(live).extract(live.Object).(map[string]any)
	owned := withOwnMetadata(&unstructured.Unstructured{Object: content})
	owned.SetGroupVersionKind(live.GroupVersionKind())
	return owned
}

// managed leaves out the parts of an object that have no manager.
func managed(object *unstructured.Unstructured) map[string]any {
	content := withOwnMetadata(object).Object
	delete(content, "apiVersion")
	delete(content, "kind")
	for _, name := range []string{"name", "namespace", "resourceVersion"} {
		unstructured.RemoveNestedField(content, "metadata", name)
	}
	return content
}

// beyond returns the paths, such as "spec.ports[].name", of the owned fields that a declared value lacks.
func (f fields) beyond(path fieldpath.Path, declared any) (paths []string) {
	if f.whole() && declared == nil {
		return []string{claim.Dotted(path)}
	}
	values, _ := declared.(map[string]any)
	items, _ := declared.([]any)
	for element := range f.elements {
		var part any
		if element.FieldName != nil {
			part = values[*element.FieldName]
		} else if i := slices.IndexFunc(items, func(item any) bool { return selects(element, item) }); i >= 0 {
			part = items[i]
		}
		paths = append(paths, f.at(element).beyond(append(path, element), part)...)
	}
	return paths
}
