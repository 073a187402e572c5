package plan

import (
	"encoding/base64"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Fixed returns a copy of a live object with fixes applied, or nil if the object
// has to go. A fix does nothing to an endpoint or an object that has been replaced since its diagnosis.
func Fixed(live *unstructured.Unstructured, fixes []diagnose.AutoFix) *unstructured.Unstructured {
	fixed := live.DeepCopy()
	for _, fix := range fixes {
		switch c := fix.(type) {
		case diagnose.InjectCA:
			if stillThere(live, c.Endpoint) {
				wiring.ClientConfig(fixed, c.Endpoint)["caBundle"] = base64.StdEncoding.EncodeToString(c.CA)
			}
		case diagnose.Repoint:
			if stillThere(live, c.Endpoint) {
				repointIn(fixed, c)
			}
		case diagnose.Unregister:
			if stillThere(live, c.Endpoint) && !withdraw(fixed, c.Endpoint) {
				return nil
			}
		case diagnose.RemoveFinalizer:
			if live.GetUID() == c.UID && terminating(live) {
				fixed.SetFinalizers(slices.DeleteFunc(fixed.GetFinalizers(), func(name string) bool { return name == c.Finalizer }))
			}
		case diagnose.RestoreVersion:
			addVersion(fixed, c.Version)
		case diagnose.FinishWebhooks:
			webhook.Unlimit(fixed)
			webhook.RemoveProbeWebhooks(fixed)
			webhook.Lift(fixed)
		}
	}
	return fixed
}

// Same reports whether Fixed or Reverted left an object as it was.
func Same(live, changed *unstructured.Unstructured) bool {
	return changed != nil && reflect.DeepEqual(live.Object, changed.Object)
}

func stillThere(live *unstructured.Unstructured, e wiring.Endpoint) bool {
	return slices.ContainsFunc(wiring.Endpoints(live), func(now wiring.Endpoint) bool { return now.Name == e.Name && now.SameTarget(e) })
}

func repointIn(registration *unstructured.Unstructured, c diagnose.Repoint) {
	if wiring.Is(c.From, kinds.Service) {
		child(wiring.ClientConfig(registration, c.Endpoint), "service")["namespace"] = c.To.Namespace
		return
	}
	annotations := child(registration.Object, "metadata", "annotations")
	for key, value := range annotations {
		if strings.Contains(key, "/inject-ca-from") && value == c.From.Namespace+"/"+c.From.Name {
			annotations[key] = c.To.Namespace + "/" + c.To.Name
		}
	}
}

// withdraw removes an endpoint, and reports whether anything is left of its registration.
func withdraw(registration *unstructured.Unstructured, e wiring.Endpoint) bool {
	if e.Role == wiring.Conversion && needsNoConversion(registration) {
		child(registration.Object, "spec")["conversion"] = map[string]any{"strategy": "None"}
	}
	if !e.Admits() {
		return e.Role == wiring.Conversion
	}
	webhook.Remove(registration, func(name string) bool { return name == e.Name })
	return len(webhook.Endpoints(registration)) > 0
}

// addVersion gives the version a schema that keeps every field, since its own is lost.
func addVersion(definition *unstructured.Unstructured, name string) {
	versions := list(definition.Object, "spec", "versions")
	if slices.ContainsFunc(versions, func(v any) bool { return nameOfItem(v) == name }) {
		return
	}
	child(definition.Object, "spec")["versions"] = append(versions, map[string]any{
		"name": name, "served": true, "storage": false, "subresources": map[string]any{"status": map[string]any{}},
		"schema": map[string]any{"openAPIV3Schema": map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
	})
}
