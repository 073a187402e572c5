package plan

import (
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// manager is the field manager of Slipway's applies.
const manager = "slipway"

// fields is a set of fields, as one entry of managedFields lists them: "f:name"
// for a key, "k:{…}" or "v:…" for an item. An empty set is a whole value, and nil is nothing.
// It is walked as it came, since a fieldpath.Set would have to be parsed for each look.
type fields map[string]any

// ours returns the fields that Slipway's applies own.
func ours(live *unstructured.Unstructured) fields {
	for _, entry := range manifest.ManagedFields(live) {
		if entry["manager"] == manager && entry["operation"] == "Apply" {
			return child(entry, "fieldsV1")
		}
	}
	return nil
}

// managersOf returns the other managers of the field at a path of set keys.
func managersOf(live *unstructured.Unstructured, path ...string) []string {
	var names []string
	for _, entry := range manifest.ManagedFields(live) {
		if name := text(entry, "manager"); name != manager && fields(child(entry, "fieldsV1")).has(path...) {
			names = append(names, name)
		}
	}
	return names
}

// Tracked reports whether the server knows who manages a live object's fields.
func Tracked(live *unstructured.Unstructured) bool { return len(manifest.ManagedFields(live)) > 0 }

func (f fields) has(path ...string) bool { return child(f, path...) != nil }

func (f fields) under(key string) fields { return child(f, key) }

// nameKey is the key of the item with this name, in a list that is keyed by name.
func nameKey(name string) string { return `k:{"name":` + strconv.Quote(name) + `}` }

// extract returns the part of a value that the set holds.
func (f fields) extract(value any) any {
	if len(f) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		part := map[string]any{}
		for key := range f {
			if name, ok := strings.CutPrefix(key, "f:"); ok {
				if field, present := value[name]; present {
					part[name] = f.under(key).extract(field)
				}
			}
		}
		return part
	case []any:
		var part []any
		for _, item := range value {
			if sub := f.item(item); sub != nil {
				part = append(part, sub.extract(item))
			}
		}
		return part
	}
	return value
}

// item returns the fields of one item of a list.
func (f fields) item(item any) fields {
	for key := range f {
		if selects(key, item) {
			return f.under(key)
		}
	}
	return nil
}

// selects reports whether a key of a set stands for an item. A field that the item lacks has been defaulted.
func selects(key string, item any) bool {
	element, _ := fieldpath.DeserializePathElement(key) // "." is no element, and selects nothing
	if element.Value != nil {
		return value.Equals(*element.Value, value.NewValueInterface(item))
	}
	values, _ := item.(map[string]any)
	return element.Key != nil && values != nil && !slices.ContainsFunc(*element.Key, func(field value.Field) bool {
		return values[field.Name] != nil && !value.Equals(field.Value, value.NewValueInterface(values[field.Name]))
	})
}

// contested reports whether another manager has taken some part of a declared
// value from Slipway. A part that nobody owns is not contested: older servers
// lose track of fields when a status is written in another version.
func contested(live *unstructured.Unstructured, declared any) bool {
	return slices.ContainsFunc(manifest.ManagedFields(live), func(entry map[string]any) bool {
		return fields(child(entry, "fieldsV1")).takes(declared, ours(live))
	})
}

func (f fields) takes(declared any, own fields) bool {
	if len(f) == 0 {
		return f != nil && own == nil
	}
	switch declared := declared.(type) {
	case map[string]any:
		for name, value := range declared {
			if f.under("f:"+name).takes(value, own.under("f:"+name)) {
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
	case f != nil && len(f) == 0, isList && len(items) == 0:
		return false
	case live == nil:
		return f == nil
	case isList:
		present, _ := live.([]any)
		return slices.ContainsFunc(items, func(item any) bool {
			i := slices.IndexFunc(present, func(other any) bool { return covers(item, other) })
			return i >= 0 && f.item(item) != nil && f.item(item).lost(item, present[i])
		})
	}
	values, _ := declared.(map[string]any)
	present, _ := live.(map[string]any)
	for name, value := range values {
		if f.under("f:"+name).lost(value, present[name]) {
			return true
		}
	}
	return false
}

// Seen returns a hash of the values that Slipway owns in a live object. While
// it stays the same nothing has drifted, whatever admission made of the values.
func Seen(live *unstructured.Unstructured) string {
	owned := ours(live)
	if len(owned) == 0 {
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

// beyond returns the paths, such as "spec.ports[].name", of the fields in the set that a declared value lacks.
func (f fields) beyond(path string, declared any) (paths []string) {
	if len(f) == 0 && declared == nil {
		return []string{strings.TrimPrefix(path, ".")}
	}
	values, _ := declared.(map[string]any)
	items, _ := declared.([]any)
	for key := range f {
		if name, isField := strings.CutPrefix(key, "f:"); isField {
			paths = append(paths, f.under(key).beyond(path+"."+name, values[name])...)
		} else if key != "." {
			var item any
			if i := slices.IndexFunc(items, func(item any) bool { return selects(key, item) }); i >= 0 {
				item = items[i]
			}
			paths = append(paths, f.under(key).beyond(path+"[]", item)...)
		}
	}
	return paths
}
