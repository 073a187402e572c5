package claim

import (
	"encoding/base64"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A field is one that an installer manages.
type field struct {
	live    *unstructured.Unstructured
	manager string
	path    string
}

// stays reports whether the field must outlive an apply that does not declare
// it. An apply that does declare it sets it as usual.
func (f field) stays() bool {
	return f.isLifecycle() || f.isAssigned() || f.isPodMark() || f.isKeyMaterial()
}

// Incidental reports whether the field at a path such as "spec.ports[].nodePort"
// is one that the cluster or a tool keeps for itself, and not somebody's setting.
func Incidental(live *unstructured.Unstructured, path string) bool {
	f := field{live: live, path: path}
	return f.isLifecycle() || f.isAssigned() || f.isPodMark() || f.isCA()
}

func (f field) kind() string { return f.live.GroupVersionKind().GroupKind().String() }

// isLifecycle covers what Kubernetes and controllers keep on any object.
func (f field) isLifecycle() bool {
	key, isAnnotation := strings.CutPrefix(f.path, "metadata.annotations.")
	return Within(f.path, "status", "metadata.finalizers", "metadata.ownerReferences") ||
		isAnnotation && hasPrefix(key, "deployment.kubernetes.io/", "deprecated.daemonset.", "pv.kubernetes.io/", "volume.kubernetes.io/")
}

// isAssigned covers values that the cluster chooses when a manifest does not,
// and that it would refuse to unset, or choose differently a second time.
func (f field) isAssigned() bool {
	switch f.kind() {
	case "Service":
		return Within(f.path, "spec.clusterIP", "spec.clusterIPs", "spec.ipFamilies", "spec.healthCheckNodePort", "spec.ports[].nodePort")
	case "PersistentVolumeClaim":
		return Within(f.path, "spec.volumeName", "spec.storageClassName")
	case "PersistentVolume":
		return Within(f.path, "spec.claimRef")
	case "Job.batch":
		return Within(f.path, "spec.selector", "spec.manualSelector", "spec.template.metadata")
	case "Pod":
		return Within(f.path, "spec.nodeName")
	case "Namespace":
		return Within(f.path, "spec")
	case "ServiceAccount":
		return Within(f.path, "secrets")
	case "Secret", "ConfigMap":
		return Within(f.path, "type", "immutable")
	case "ClusterRole.rbac.authorization.k8s.io":
		return Within(f.path, "rules") && f.live.Object["aggregationRule"] != nil
	case "Deployment.apps", "StatefulSet.apps", "DaemonSet.apps", "ReplicaSet.apps":
		// Without its replicas a workload would shrink to one pod.
		return Within(f.path, "spec.replicas", "spec.selector")
	}
	return false
}

// isPodMark covers what tools add to a pod template. To remove it would restart the pods.
func (f field) isPodMark() bool {
	if _, key, ok := strings.Cut(f.path, ".template.metadata.labels."); ok {
		return hasPrefix(key, kappPrefix, "helm.sh/", "applications.argoproj.io/") || key == managedBy.key || key == "heritage" || key == "chart"
	}
	_, key, ok := strings.Cut(f.path, ".template.metadata.annotations.")
	return ok && (strings.HasSuffix(key, "/restartedAt") || hasPrefix(key, kappPrefix, "checksum/"))
}

// isKeyMaterial covers what may have been generated, and then exists nowhere else.
func (f field) isKeyMaterial() bool {
	key, isData := strings.CutPrefix(f.path, "data.")
	switch {
	case isData && f.kind() == "Secret":
		return f.holdsKey(key) || !f.cameFromAFile(key)
	case isData && f.kind() == "ConfigMap":
		return f.manager == beforeFirstApply && !f.cameFromAFile(key)
	}
	return f.isCA()
}

// isCA covers the CA with which the API server calls an endpoint. Some add-ons inject it with kubectl.
func (f field) isCA() bool {
	return Within(f.path, "webhooks[].clientConfig.caBundle", "spec.caBundle", "spec.conversion.webhook.clientConfig.caBundle",
		"spec.conversion.webhookClientConfig.caBundle")
}

func (f field) holdsKey(key string) bool {
	encoded := manifest.StringAt(f.live.Object, "data", key)
	value, _ := base64.StdEncoding.DecodeString(encoded)
	return strings.Contains(string(value), "-----BEGIN ") || slices.Contains([]string{".key", ".crt", ".pem", ".p12", ".jks"}, path.Ext(key))
}

// cameFromAFile is false for what a chart may have rendered at random, and for
// what was typed into kubectl create.
func (f field) cameFromAFile(key string) bool {
	switch f.manager {
	case clientSideApply, serverSideApply, kustomizeController:
		return true
	case beforeFirstApply:
		var applied map[string]any
		return json.Unmarshal([]byte(lastApplied.value(f.live)), &applied) == nil &&
			(manifest.MapAt(applied, "data")[key] != nil || manifest.MapAt(applied, "stringData")[key] != nil)
	}
	return false
}

func hasPrefix(text string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}
