package merge

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
)

// Canonical returns a manifest as the server spells it: a quantity of 0.5 as "500m", and without the empty values
// that its kind does not store. A custom resource, or an object that does not fit its type, is returned as it is.
func Canonical(object *unstructured.Unstructured) *unstructured.Unstructured {
	if object == nil {
		return nil
	}
	typed, err := scheme.Scheme.New(object.GroupVersionKind())
	if object.GroupVersionKind() == apiextensionsv1.SchemeGroupVersion.WithKind("CustomResourceDefinition") {
		typed, err = &apiextensionsv1.CustomResourceDefinition{}, nil
	}
	if err != nil || runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed) != nil {
		return object
	}
	stored, err := runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	if err != nil {
		return object
	}
	content, _ := respelled(object.Object, stored).(map[string]any)
	return &unstructured.Unstructured{Object: content}
}

// respelled returns the declared fields with their stored values. It keeps a field that the Go type lacks: the cluster may be newer.
func respelled(declared, stored any) any {
	switch declared := declared.(type) {
	case map[string]any:
		fields, _ := stored.(map[string]any)
		result := map[string]any{}
		for name, value := range declared {
			if fields[name] != nil {
				result[name] = respelled(value, fields[name])
			} else if !isEmpty(value) {
				result[name] = value
			}
		}
		return result
	case []any:
		items, _ := stored.([]any)
		if len(items) != len(declared) {
			return declared
		}
		for i, item := range declared {
			items[i] = respelled(item, items[i])
		}
		return items
	}
	// Only quantities are spelled anew, and they are stored as text.
	if _, isText := stored.(string); isText {
		return stored
	}
	return declared
}
