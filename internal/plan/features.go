package plan

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A feature is a field that Kubernetes gained after 1.21. A server before the
// minor version known refuses it, and one before enabled drops it unless a
// feature gate is on.
type feature struct {
	kind func(manifest.ID) bool
	// suffix is the end of the field's path, without list indexes.
	suffix         string
	known, enabled uint
}

func ofKind(resources ...kinds.Resource) func(manifest.ID) bool {
	return func(id manifest.ID) bool { return wiring.Is(id, resources...) }
}

var features = []feature{
	{wiring.Registers, ".webhooks.matchConditions", 27, 28},
	{ofKind(kinds.CRD), ".x-kubernetes-validations", 23, 25},
	{ofKind(kinds.CRD), ".x-kubernetes-validations.messageExpression", 27, 27},
	{ofKind(kinds.CRD), ".x-kubernetes-validations.fieldPath", 28, 28},
	{ofKind(kinds.CRD), ".x-kubernetes-validations.reason", 28, 28},
	{ofKind(kinds.CRD), ".x-kubernetes-validations.optionalOldSelf", 29, 30},
	{ofKind(kinds.CRD), ".spec.versions.selectableFields", 30, 31},
	{wiring.RunsPods, ".spec.initContainers.restartPolicy", 28, 29},
	{wiring.RunsPods, ".spec.os", 23, 24},
	{wiring.RunsPods, ".spec.hostUsers", 25, 33},
	{wiring.RunsPods, ".spec.schedulingGates", 26, 27},
	{wiring.RunsPods, ".spec.resourceClaims", 26, 34},
	{wiring.RunsPods, ".spec.volumes.image", 31, 35},
	{wiring.RunsPods, "Probe.grpc", 23, 24},
	{wiring.RunsPods, ".lifecycle.preStop.sleep", 29, 30},
	{wiring.RunsPods, ".securityContext.appArmorProfile", 30, 30},
	{wiring.RunsPods, ".topologySpreadConstraints.matchLabelKeys", 25, 27},
	{ofKind(kinds.Job), ".spec.podFailurePolicy", 25, 26},
	{ofKind(kinds.StatefulSet), ".spec.persistentVolumeClaimRetentionPolicy", 23, 27},
	{ofKind(kinds.Service), ".spec.trafficDistribution", 30, 31},
	{func(id manifest.ID) bool { return id.Group == "batch" }, ".spec.timeZone", 24, 25},
	{func(id manifest.ID) bool { return id.Group == "policy" }, ".spec.unhealthyPodEvictionPolicy", 26, 27},
}

// checkFeatures finds the fields that the server is too old for.
func (p *builder) checkFeatures(item *Item) {
	server := p.Snapshot.Version
	if server == nil || item.Unknown {
		return
	}
	for _, f := range features {
		if !f.kind(item.ID) || server.AtLeast(version.MajorMinor(1, f.enabled)) {
			continue
		}
		path := findField("", "", item.Unstructured.Object, f.suffix)
		if path == "" {
			continue
		}
		cause := AtField(p.cause("server-too-old", item.ID,
			fmt.Sprintf("uses %s, which needs Kubernetes 1.%d, and this is %s", f.suffix[strings.LastIndex(f.suffix, ".")+1:], f.enabled, server),
			"use a release of the add-on that supports this cluster, or upgrade the cluster"), item, path)
		if server.AtLeast(version.MajorMinor(1, f.known)) {
			p.warn(cause)
		} else {
			p.refuse(cause)
			return
		}
	}
}

// findField returns the least path of a field whose path without indexes ends in suffix, or "".
func findField(path, plain string, value any, suffix string) string {
	if strings.HasSuffix(plain, suffix) {
		return path
	}
	found := ""
	keep := func(candidate string) {
		if candidate != "" && (found == "" || candidate < found) {
			found = candidate
		}
	}
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			keep(findField(path+"."+key, plain+"."+key, field, suffix))
		}
	case []any:
		for i, element := range value {
			keep(findField(fmt.Sprintf("%s[%d]", path, i), plain, element, suffix))
		}
	}
	return found
}
