package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// The files named repair_* break a cluster with plain client calls, and run the real command on it.

func repairStart(t testing.TB, c *lab.Cluster, args ...string) *waitProcess {
	t.Helper()
	return waitStart(t, c.Kubeconfig, append([]string{"repair"}, args...)...)
}

// repairBackup returns the one file that a repair has written and named, which only its owner may read.
func repairBackup(t testing.TB, p *waitProcess) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(p.state, "slipway", "*"))
	if err != nil || len(files) != 1 {
		t.Fatalf("the repair wrote %v: %v", files, err)
	}
	labCheck(t, p.lacks(files))
	info, err := os.Stat(files[0])
	labCheck(t, err)
	if info.Mode().Perm() != 0o600 {
		t.Errorf("the backup has mode %s", info.Mode())
	}
	return files[0]
}

func repairGone(t testing.TB, c *lab.Cluster, r kinds.Resource, names ...string) {
	t.Helper()
	for _, name := range names {
		labEventually(t, func(ctx context.Context) error {
			if _, err := doctorGet(ctx, c, r, "", name); !apierrors.IsNotFound(err) {
				return fmt.Errorf("%s %s is not gone: %w", r.Kind, name, err)
			}
			return nil
		})
	}
}

func repairKeeps(t testing.TB, c *lab.Cluster, r kinds.Resource, names ...string) {
	t.Helper()
	for _, name := range names {
		live, err := doctorGet(t.Context(), c, r, "", name)
		labCheck(t, err)
		if webhook.Unfinished(live) {
			t.Errorf("%s %s is left with temporary changes: %v", r.Kind, name, live.Object)
		}
	}
}

// repairInstall installs an add-on whose keys are fixed, so that nothing but a repair heals it.
func repairInstall(t testing.TB, c *lab.Cluster, addon testaddon.Options) testaddon.Options {
	t.Helper()
	addon = addon.Complete()
	addon.Keys = doctorKeys(t, addon, pki.Subject{})
	labInstall(t, c, addon)
	return addon
}

// repairWhole checks that a user's Widget still has its size.
func repairWhole(t testing.TB, c *lab.Cluster, addon testaddon.Options, namespace, name string, want int64) {
	t.Helper()
	labEventually(t, func(ctx context.Context) error {
		live, err := c.Dynamic.Resource(addon.Widgets("v1")).Namespace(namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if size, _ := testaddon.Size(live); size != want {
			return fmt.Errorf("Widget %s has the spec %v, want the size %d", name, live.Object["spec"], want)
		}
		return nil
	})
}

// repairCatchAll returns a fail-closed webhook on writes in some namespaces, served by an add-on.
func repairCatchAll(addon testaddon.Options, operations, namespaces string) []byte {
	return fmt.Appendf(nil, `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s-runtime}, webhooks: [{
  name: all.%[2]s, admissionReviewVersions: [v1], sideEffects: None, failurePolicy: Fail,
  clientConfig: {service: {namespace: %[3]s, name: %[1]s, path: /guard}},
  namespaceSelector: {matchExpressions: [{key: kubernetes.io/metadata.name, operator: In, values: [%[4]s]}]},
  rules: [{apiGroups: ["", apps, coordination.k8s.io], apiVersions: [v1], operations: [%[5]s],
  resources: [secrets, leases, configmaps, services, deployments, namespaces]},
  {apiGroups: [%[2]s], apiVersions: [v1], operations: [UPDATE], resources: [widgets]}]}]}`, addon.Name, addon.Group, addon.Namespace, namespaces, operations)
}
