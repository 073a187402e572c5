// Package webhook makes and undoes Slipway's temporary changes to a
// configuration of admission webhooks: limits, probe webhooks and exemptions.
// Each can be recognised on the object, so a later run can finish or undo it.
//
// It is pure: its functions change the object that they are given, and report
// whether they did. It may import manifest, kinds and wiring.
package webhook

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An entry is one webhook of a configuration.
type entry = map[string]any

func nameOf(e entry) string { return manifest.Field[string](e, "name") }

// Entry returns the named webhook of a configuration, not a copy, or nil.
func Entry(config *unstructured.Unstructured, name string) map[string]any {
	for _, e := range wiring.Entries(config) {
		if nameOf(e) == name {
			return e
		}
	}
	return nil
}

// Append adds webhooks to a configuration.
func Append(config *unstructured.Unstructured, entries ...map[string]any) {
	list, _ := config.Object["webhooks"].([]any)
	for _, e := range entries {
		list = append(list, e)
	}
	config.Object["webhooks"] = list
}

// Remove drops the webhooks whose names are chosen.
func Remove(config *unstructured.Unstructured, chosen func(name string) bool) bool {
	return removeItems(config.Object, func(e entry) bool { return chosen(nameOf(e)) }, "webhooks")
}

// Relax lets the named webhooks fail open.
func Relax(config *unstructured.Unstructured, names []string) bool {
	changed := false
	for _, e := range wiring.Entries(config) {
		if slices.Contains(names, nameOf(e)) && e["failurePolicy"] != "Ignore" {
			e["failurePolicy"], changed = "Ignore", true
		}
	}
	return changed
}

// setItems leaves out an empty list, as the API server does.
func setItems(object map[string]any, list []any, path ...string) {
	if len(list) == 0 {
		unstructured.RemoveNestedField(object, path...)
		return
	}
	// It fails only where the server would refuse the object anyway.
	_ = unstructured.SetNestedSlice(object, list, path...)
}

func removeItems(object map[string]any, chosen func(map[string]any) bool, path ...string) bool {
	before := manifest.Field[[]any](object, path...)
	after := slices.DeleteFunc(slices.Clone(before), func(item any) bool {
		m, ok := item.(map[string]any)
		return ok && chosen(m)
	})
	if len(after) == len(before) {
		return false
	}
	setItems(object, after, path...)
	return true
}

func requirement(key, operator string, values ...any) map[string]any {
	r := map[string]any{"key": key, "operator": operator}
	if len(values) > 0 {
		r["values"] = values
	}
	return r
}

func setAnnotation(config *unstructured.Unstructured, key, value string) {
	if value == "" {
		unstructured.RemoveNestedField(config.Object, "metadata", "annotations", key)
		return
	}
	_ = unstructured.SetNestedField(config.Object, value, "metadata", "annotations", key) // metadata is always a map
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:6])
}
