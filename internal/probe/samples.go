package probe

import (
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/slipway-k8s/slipway/internal/kinds"
)

// The pod meets the restricted Pod Security Standard and any quota's demand
// for limits, so that built-in admission lets it through to the webhooks.
const (
	podSpec = `"automountServiceAccountToken": false,
		"securityContext": {"runAsNonRoot": true, "seccompProfile": {"type": "RuntimeDefault"}},
		"containers": [{"name": "probe", "image": "registry.k8s.io/pause:3.10",
			"resources": {"limits": {"cpu": "100m", "memory": "64Mi"}},
			"securityContext": {"allowPrivilegeEscalation": false, "capabilities": {"drop": ["ALL"]}}}]`
	controllerSample = `{"spec": {"selector": {"matchLabels": {"app": "slipway-probe"}},
		"template": {"metadata": {"labels": {"app": "slipway-probe"}}, "spec": {` + podSpec + `}}}}`
	jobSample = `{"spec": {"template": {"spec": {"restartPolicy": "Never", ` + podSpec + `}}}}`
)

// builtinSamples holds a valid object for the kinds that webhooks commonly match.
var builtinSamples = map[string]string{
	"v1 ConfigMap": `{}`, "v1 Secret": `{}`, "v1 ServiceAccount": `{}`, "v1 Namespace": `{}`,
	"v1 Pod":                   `{"spec": {` + podSpec + `}}`,
	"v1 Service":               `{"spec": {"clusterIP": "None", "ports": [{"port": 80}]}}`,
	"v1 PersistentVolumeClaim": `{"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}}`,
	"apps/v1 Deployment":       controllerSample, "apps/v1 DaemonSet": controllerSample,
	"apps/v1 StatefulSet": controllerSample, "apps/v1 ReplicaSet": controllerSample,
	"batch/v1 Job":                       jobSample,
	"batch/v1 CronJob":                   `{"spec": {"schedule": "0 0 1 1 *", "jobTemplate": ` + jobSample + `}}`,
	"coordination.k8s.io/v1 Lease":       `{}`,
	"networking.k8s.io/v1 NetworkPolicy": `{"spec": {"podSelector": {}}}`,
	"networking.k8s.io/v1 Ingress":       `{"spec": {"defaultBackend": {"service": {"name": "slipway-probe", "port": {"number": 80}}}}}`,
	"rbac.authorization.k8s.io/v1 Role":  `{}`, "rbac.authorization.k8s.io/v1 ClusterRole": `{}`,
}

// builtinSample returns nil for a kind that has no sample.
func builtinSample(r kinds.Resource) map[string]any {
	var content map[string]any
	if json.Unmarshal([]byte(builtinSamples[r.GroupVersion().String()+" "+r.Kind]), &content) != nil {
		return nil
	}
	return content
}
