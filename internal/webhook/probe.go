package webhook

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// probeSuffix ends the name of each webhook that Slipway adds.
const probeSuffix = ".probe.slipway.dev"

// IsProbeWebhook reports whether a webhook is one that Slipway added.
func IsProbeWebhook(name string) bool { return strings.HasSuffix(name, probeSuffix) }

// A Canary is a fail-closed copy of a webhook that takes only probe objects of
// one resource. It proves a webhook whose own success would prove nothing.
type Canary struct {
	Of       string
	Resource kinds.Resource
}

// Name returns the canary's name in a configuration.
func (c Canary) Name(config manifest.ID) string {
	return "canary-" + digest(config.String()+c.Of) + probeSuffix
}

// ProbeToken returns the value of ProbeLabel that reaches a probe webhook.
func ProbeToken(name string) string { return strings.TrimSuffix(name, probeSuffix) }

// SetProbeWebhooks gives a configuration exactly these canaries, and a sentinel: a
// webhook on probe ConfigMaps that can never answer. Its name depends on the
// webhooks beside it, so a failure that names it shows that the API server has
// loaded them as they are now.
func SetProbeWebhooks(config *unstructured.Unstructured, canaries []Canary) (sentinel string, changed bool) {
	id, before := manifest.IDOf(config), probeWebhookNames(config)
	RemoveProbeWebhooks(config)
	for _, canary := range canaries {
		if original := Entry(config, canary.Of); original != nil {
			Append(config, probeWebhook(canary.Name(id), canary.Resource, original))
		}
	}
	content, _ := json.Marshal(config.Object["webhooks"]) // it was decoded from JSON
	sentinel = "sentinel-" + digest(id.String()+string(content)) + probeSuffix
	Append(config, probeWebhook(sentinel, kinds.ConfigMap, entry{
		"admissionReviewVersions": []any{"v1"}, "timeoutSeconds": int64(1),
		"clientConfig": map[string]any{"service": map[string]any{"namespace": "default", "name": "slipway-sentinel-has-no-service"}},
	}))
	return sentinel, !slices.Equal(before, probeWebhookNames(config))
}

// RemoveProbeWebhooks removes the canaries and the sentinel.
func RemoveProbeWebhooks(config *unstructured.Unstructured) bool {
	return Remove(config, IsProbeWebhook)
}

// Sentinel returns the name of a configuration's sentinel, or "".
func Sentinel(config *unstructured.Unstructured) string {
	for _, name := range probeWebhookNames(config) {
		if strings.HasPrefix(name, "sentinel-") {
			return name
		}
	}
	return ""
}

func probeWebhookNames(config *unstructured.Unstructured) []string {
	var names []string
	for _, e := range wiring.Entries(config) {
		if IsProbeWebhook(nameOf(e)) {
			names = append(names, nameOf(e))
		}
	}
	return names
}

func probeWebhook(name string, r kinds.Resource, original entry) entry {
	e := entry{
		"name": name, "failurePolicy": "Fail", "sideEffects": "None",
		"objectSelector": map[string]any{"matchExpressions": []any{requirement(ProbeLabel, "In", ProbeToken(name))}},
		"rules": []any{map[string]any{
			"operations": []any{"CREATE"}, "apiGroups": []any{r.Group}, "apiVersions": []any{r.Version}, "resources": []any{r.Plural},
		}},
	}
	for _, field := range []string{"clientConfig", "admissionReviewVersions", "timeoutSeconds"} {
		if value, ok := original[field]; ok {
			e[field] = runtime.DeepCopyJSONValue(value)
		}
	}
	return e
}
