package redact

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Value is one secret text.
type Value struct {
	// Secret and Path say where it was found, as in stringData.password. They are empty if that was no Secret.
	Secret manifest.ID
	Path   string
	Text   string
}

// IsSecret reports whether an object, which may be nil, is a Secret or was meant to be one.
func IsSecret(object *unstructured.Unstructured) bool {
	if object == nil {
		return false
	}
	kind := object.GetKind()
	return (strings.EqualFold(kind, "Secret") || strings.EqualFold(kind, "Secrets")) && !strings.Contains(object.GroupVersionKind().Group, ".")
}

// publicFields are those of a Secret that hold no value. Any other may be a mistyped or misplaced stringData.
var publicFields = []string{
	"apiVersion", "kind", "type", "immutable",
	"metadata.name", "metadata.generateName", "metadata.namespace", "metadata.labels", "metadata.annotations",
	"metadata.uid", "metadata.resourceVersion", "metadata.generation", "metadata.selfLink", "metadata.creationTimestamp",
	"metadata.deletionTimestamp", "metadata.deletionGracePeriodSeconds", "metadata.finalizers", "metadata.ownerReferences", "metadata.managedFields",
}

// Public reports whether the field of a Secret at a path, such as metadata.labels[a/b], may be shown.
func Public(path string) bool {
	return slices.ContainsFunc(publicFields, func(field string) bool {
		rest, ok := strings.CutPrefix(path, field)
		return ok && (rest == "" || strings.HasPrefix(field, "metadata.") && (rest[0] == '.' || rest[0] == '['))
	})
}

// Values returns what a Secret holds, with what is in an installer's copy of it,
// such as kubectl's last applied configuration. It returns nil for any other object.
func Values(secret *unstructured.Unstructured) []Value {
	if !IsSecret(secret) {
		return nil
	}
	values := appendValues(nil, "", secret.Object)
	annotations := secret.GetAnnotations()
	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		var copied unstructured.Unstructured
		if text := annotations[key]; strings.HasPrefix(text, "{") && json.Unmarshal([]byte(text), &copied.Object) == nil {
			values = append(values, Values(&copied)...)
		}
	}
	id := manifest.IDOf(secret)
	for i := range values {
		values[i].Secret = id
	}
	return values
}

func appendValues(values []Value, path string, field any) []Value {
	switch field := field.(type) {
	case nil:
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(field)) {
			// A map is no label or annotation, so it may be a stringData that was indented too far.
			_, nested := field[key].(map[string]any)
			if inner := strings.TrimPrefix(path+"."+key, "."); nested || !slices.Contains(publicFields, inner) && path != "metadata.labels" && path != "metadata.annotations" {
				values = appendValues(values, inner, field[key])
			}
		}
	case []any:
		for _, item := range field {
			values = appendValues(values, path, item)
		}
	default:
		for _, text := range readings(path, fmt.Sprint(field)) {
			values = append(values, Value{Path: path, Text: text})
		}
	}
	return values
}

// readings returns what a field's text may stand for. Outside data and stringData, nothing says whether it is base64.
func readings(path, text string) []string {
	plain, err := base64.StdEncoding.DecodeString(text)
	switch {
	case text == "":
		return nil
	case err != nil, strings.HasPrefix(path, "stringData."):
		return []string{text}
	case strings.HasPrefix(path, "data.") && printable(string(plain)):
		return []string{string(plain)}
	}
	// What is no text in base64 may be a password that nobody encoded.
	return []string{text, string(plain)}
}

func printable(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r == '\uFFFD' || r < ' ' && r != '\n' && r != '\t' && r != '\r' })
}
