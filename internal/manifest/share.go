package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// Share makes an object that was just read take little memory of its own. Each
// part that equals the declared object's becomes that part, and so does each
// part of its managedFields that equals a sibling's. None may be changed afterwards.
func Share(live, declared, sibling *unstructured.Unstructured) {
	if declared != nil {
		shareFields(live.Object, declared.Object)
	}
	if sibling != nil {
		shareItems(listAt(live.Object, "metadata", "managedFields"), listAt(sibling.Object, "metadata", "managedFields"))
	}
}

// equal shares the parts of value on its way.
func equal(value, model any) bool {
	switch value := value.(type) {
	case map[string]any:
		fields, _ := model.(map[string]any)
		return fields != nil && shareFields(value, fields)
	case []any:
		items, _ := model.([]any)
		return items != nil && shareItems(value, items)
	case string, int64, float64, bool, nil:
		return value == model
	}
	return false
}

func shareFields(fields, model map[string]any) (all bool) {
	all = len(fields) == len(model)
	for key, other := range model {
		if value, present := fields[key]; present && equal(value, other) {
			// To overwrite a key of a map that is full makes it grow.
			delete(fields, key)
			fields[key] = other
		} else {
			all = false
		}
	}
	return all
}

func shareItems(items, model []any) (all bool) {
	all = len(items) == len(model)
	for i := range min(len(items), len(model)) {
		if equal(items[i], model[i]) {
			items[i] = model[i]
		} else {
			all = false
		}
	}
	return all
}
