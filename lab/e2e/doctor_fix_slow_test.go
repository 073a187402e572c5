package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// fixChain takes a case of the test of broken links.
func fixChain(name, id string, looks bool) fixCase {
	return fixCase{id: id, looks: looks, setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
		doctorSetUp(t, c, map[string]doctorCase{a.Name: doctorChainCases()[name]})
	}}
}

// fixInstalled breaks an add-on that works.
func fixInstalled(id string, harm func(*testing.T, *lab.Cluster, testaddon.Options)) fixCase {
	return fixCase{id: id, setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) { harm(t, c, repairInstall(t, c, a)) }}
}

// fixEdited applies an add-on with pairs of old and new text replaced in its manifest.
func fixEdited(id string, edits ...string) fixCase {
	return fixCase{id: id, setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) { doctorApply(t, c, a, edits...) }}
}

func fixSlowCases() map[string]fixCase {
	return map[string]fixCase{
		"scaled":   fixChain("scaled", "scaled-to-zero", false),
		"wrongca":  fixChain("wrongca", "ca-mismatch", false),
		"oldca":    fixChain("oldca", "ca-expired", false),
		"deadlock": fixChain("deadlock", "webhook-deadlock", false),
		"crashes":  fixChain("crashes", "crash-loop", true),
		"paused":   fixEdited("rollout-stuck", "  replicas: 1", "  replicas: 1\n  paused: true"),
		"unserved": {id: "stale-managed-fields", setUp: fixOldVersion(`[{"op": "replace", "path": "/spec/versions/1/served", "value": false}]`), then: fixAppliesAgain},
		"noca": fixInstalled("ca-missing", func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			doctorPatch(t, c, kinds.Validating, "", a.Name, `[{"op": "remove", "path": "/webhooks/0/clientConfig/caBundle"}]`)
		}),
		"exempt": fixInstalled("webhook-unfinished", func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			_, err := doctorClient(t, c.Config).Edit(t.Context(), kube.At(kinds.Validating, "", a.Name), func(o *unstructured.Unstructured) (bool, error) {
				return webhook.Exempt(o, "validate."+a.Group, webhook.Exemption{Namespace: "shop"}, c.Version), nil
			})
			labCheck(t, err)
		}),
		"uninstalled": {id: "backend-gone", setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			labCheck(t, c.Apply(t.Context(), []byte(strings.ReplaceAll(repairOrphan, "NAME", a.Name))))
		}},
		"trimmed": {id: "version-missing", then: fixAppliesAgain, setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			repairMoveAlike(t, c, a)
			doctorPatch(t, c, kinds.CRD, "", a.CRD(), `{"status": {"storedVersions": ["v1"]}}`, "status")
			labCheck(t, c.Apply(t.Context(), repairAlike(a, "v1")))
		}},
		"held": {id: "finalizer-orphaned", setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			labCheck(t, c.Apply(t.Context(), doctorNamespace(a.Name), []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: data, namespace: held, finalizers: [gone.invalid/clean]}}`)))
			doctorDelete(t, c, kinds.Namespace, "", a.Name)
		}},
		"leader": fixInstalled("lock-held", func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			labCheck(t, c.Apply(t.Context(), fmt.Appendf(nil, `---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: leader-controller, namespace: %[1]s}, spec: {selector: {matchLabels: {app: controller}},
  template: {metadata: {labels: {app: controller}}, spec: {containers: [{name: main, image: any, args: [--leader-election-namespace=%[1]s]}]}}}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: controller, namespace: %[1]s},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, name: default, namespace: %[1]s}]}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: controller, namespace: %[1]s},
  spec: {holderIdentity: leader-controller-5d7f8c9b4-x2x7z, leaseDurationSeconds: 3600, renewTime: %[2]q}}`, a.Namespace, time.Now().UTC().Format(metav1.RFC3339Micro))))
		}),
		"failed": {id: "run-unfinished", looks: true, setUp: func(t *testing.T, c *lab.Cluster, a testaddon.Options) {
			pod := labFile(t, "pod.yaml", []byte("{apiVersion: v1, kind: Pod, metadata: {name: slow}, spec: {nodeSelector: {absent: node}, containers: [{name: main, image: any}]}}"))
			waitStart(t, c.Kubeconfig, "apply", a.Name, "-f", pod, "--timeout", "10s").exits(1)
		}},
	}
}
