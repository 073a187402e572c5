package plan

import (
	"cmp"
	"fmt"
	"reflect"
	"regexp"
	"strings"
)

// builtinDefaults are the values that the API server gives to fields of Kubernetes' own kinds,
// as fmt prints them and by the last two names of their paths.
// A diff does not show one as removed, since it would come back.
var builtinDefaults = map[string]string{
	// Workloads
	"spec.replicas": "1", "spec.progressDeadlineSeconds": "600", "spec.revisionHistoryLimit": "10", "spec.podManagementPolicy": "OrderedReady",
	"strategy.type": "RollingUpdate", "updateStrategy.type": "RollingUpdate",
	"rollingUpdate.maxSurge": "0", "rollingUpdate.maxUnavailable": "1", "rollingUpdate.partition": "0",
	"persistentVolumeClaimRetentionPolicy.whenDeleted": "Retain", "persistentVolumeClaimRetentionPolicy.whenScaled": "Retain",
	"volumeClaimTemplates.apiVersion": "v1", "volumeClaimTemplates.kind": "PersistentVolumeClaim", "status.phase": "Pending", "spec.volumeMode": "Filesystem",
	"spec.backoffLimit": "6", "spec.completions": "1", "spec.parallelism": "1", "spec.completionMode": "NonIndexed", "spec.suspend": "false",
	"spec.manualSelector": "false", "spec.podReplacementPolicy": "TerminatingOrFailed", "onPodConditions.status": "True",
	"spec.concurrencyPolicy": "Allow", "spec.successfulJobsHistoryLimit": "3", "spec.failedJobsHistoryLimit": "1", "spec.minReplicas": "1",
	"scaleUp.selectPolicy": "Max", "scaleUp.stabilizationWindowSeconds": "0", "scaleDown.selectPolicy": "Max",
	"scaleUp.policies": "[map[periodSeconds:15 type:Pods value:4] map[periodSeconds:15 type:Percent value:100]]", "scaleDown.policies": "[map[periodSeconds:15 type:Percent value:100]]",
	"spec.metrics":      "[map[resource:map[name:cpu target:map[averageUtilization:80 type:Utilization]] type:Resource]]",
	"template.metadata": "map[]", "jobTemplate.metadata": "map[]",
	// Pods
	"spec.restartPolicy": "Always", "spec.dnsPolicy": "ClusterFirst", "spec.schedulerName": "default-scheduler", "spec.securityContext": "map[]",
	"spec.terminationGracePeriodSeconds": "30", "spec.enableServiceLinks": "true",
	"containers.terminationMessagePath": "/dev/termination-log", "containers.terminationMessagePolicy": "File", "containers.resources": "map[]",
	"probe.timeoutSeconds": "1", "probe.periodSeconds": "10", "probe.successThreshold": "1", "probe.failureThreshold": "3",
	"httpGet.scheme": "HTTP", "httpGet.path": "/", "grpc.service": "", "fieldRef.apiVersion": "v1", "resourceFieldRef.divisor": "0", "ports.protocol": "TCP",
	"secret.defaultMode": "420", "configMap.defaultMode": "420", "projected.defaultMode": "420", "downwardAPI.defaultMode": "420",
	"hostPath.type": "", "serviceAccountToken.expirationSeconds": "3600",
	// Networking
	"spec.type": "ClusterIP", "spec.sessionAffinity": "None", "spec.internalTrafficPolicy": "Cluster", "spec.externalTrafficPolicy": "Cluster",
	"spec.allocateLoadBalancerNodePorts": "true", "clientIP.timeoutSeconds": "10800", "spec.podSelector": "map[]", "parameters.scope": "Cluster",
	// Extensions of the API
	"webhooks.failurePolicy": "Fail", "webhooks.matchPolicy": "Equivalent", "webhooks.timeoutSeconds": "10", "webhooks.reinvocationPolicy": "Never",
	"webhooks.namespaceSelector": "map[]", "webhooks.objectSelector": "map[]", "rules.scope": "*", "service.port": "443", "conversion.strategy": "None",
	"spec.failurePolicy": "Fail", "match.matchPolicy": "Equivalent", "match.namespaceSelector": "map[]", "match.objectSelector": "map[]",
	// The rest
	"subjects.apiGroup": "rbac.authorization.k8s.io", "roleRef.apiGroup": "rbac.authorization.k8s.io",
	".type": "Opaque", ".reclaimPolicy": "Delete", ".volumeBindingMode": "Immediate", ".preemptionPolicy": "PreemptLowerPriority",
	"spec.attachRequired": "true", "spec.podInfoOnMount": "false", "spec.requiresRepublish": "false", "spec.storageCapacity": "false",
	"spec.seLinuxMount": "false", "spec.fsGroupPolicy": "ReadWriteOnceWithFSType", "spec.volumeLifecycleModes": "[Persistent]",
}

var (
	selectors = regexp.MustCompile(`\[[^\]]*\]`)
	// sameDefaults gives one name to the fields that have one type.
	sameDefaults = map[string]string{
		"initContainers": "containers", "livenessProbe": "probe", "readinessProbe": "probe", "startupProbe": "probe",
		"matchConstraints": "match", "matchResources": "match", "resourceRules": "rules", "excludeResourceRules": "rules",
	}
)

// isDefault reports whether the server would give a value to a field of the map at a path, which has these other fields.
func isDefault(path, name string, value any, siblings map[string]any) bool {
	path = selectors.ReplaceAllString(path, "")
	parent := path[strings.LastIndex(path, ".")+1:]
	field := cmp.Or(sameDefaults[parent], parent) + "." + name
	if strings.HasSuffix(path, ".strategy.rollingUpdate") { // a Deployment's, where the table has those of an updateStrategy
		return value == "25%"
	}
	switch field {
	case "containers.imagePullPolicy":
		return value == pullPolicyOf(text(siblings, "image"))
	case "ports.targetPort":
		return reflect.DeepEqual(value, siblings["port"])
	case "spec.serviceAccount":
		return siblings["serviceAccountName"] != nil
	case "spec.policyTypes":
		return fmt.Sprint(value) == map[bool]string{false: "[Ingress]", true: "[Ingress Egress]"}[len(list(siblings, "egress")) > 0]
	case "names.singular":
		return value == strings.ToLower(text(siblings, "kind"))
	case "names.listKind":
		return value == text(siblings, "kind")+"List"
	}
	spelled, known := builtinDefaults[field]
	return known && spelled == fmt.Sprint(value)
}

func pullPolicyOf(image string) string {
	name, _, pinned := strings.Cut(image[strings.LastIndex(image, "/")+1:], "@")
	if _, tag, _ := strings.Cut(name, ":"); tag == "latest" || tag == "" && !pinned {
		return "Always"
	}
	return "IfNotPresent"
}
