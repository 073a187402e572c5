package validate

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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

// rulesSince is the first minor release that keeps the CEL rules of a CRD by default.
const rulesSince = 25

var features = []feature{
	{wiring.Registers, ".webhooks.matchConditions", 27, 28},
	{ofKind(kinds.CRD), ".x-kubernetes-validations", 23, rulesSince},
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

// TooOld finds the fields of a built-in object that a version of Kubernetes, which may be nil, is too old for.
func TooOld(u *unstructured.Unstructured, server *version.Version) (problems []Problem) {
	if server == nil {
		return nil
	}
	id := manifest.IDOf(u)
	for _, f := range features {
		if server.Minor() >= f.enabled || !f.kind(id) {
			continue
		}
		path := strings.TrimPrefix(findField("", "", u.Object, f.suffix), ".")
		if path == "" {
			continue
		}
		p := Problem{
			ID: ServerTooOld, Path: path, Fix: "use a release of the add-on that supports this cluster, or upgrade the cluster",
			Predicate: fmt.Sprintf("uses %s, which needs Kubernetes 1.%d, and this is %s", f.suffix[strings.LastIndex(f.suffix, ".")+1:], f.enabled, server),
		}
		if server.Minor() < f.known {
			return append(problems, p)
		}
		p.Doubt = "the API server drops it unless its feature gate is on"
		problems = append(problems, p)
	}
	return problems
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
