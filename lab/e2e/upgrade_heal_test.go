package e2e

import (
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// removeBackend deletes the add-on's Deployment and Service, and waits until its pods are gone.
func (s *upgradeScene) removeBackend() {
	s.t.Helper()
	client, addon := s.cluster.Client, s.addon
	labCheck(s.t, client.AppsV1().Deployments(addon.Namespace).Delete(s.t.Context(), addon.Name, metav1.DeleteOptions{}))
	labCheck(s.t, client.CoreV1().Services(addon.Namespace).Delete(s.t.Context(), addon.Name, metav1.DeleteOptions{}))
	labAwaitNoPods(s.t, s.cluster, s.addon.Namespace)
}

// withDeadConversion leaves release 2 without a backend, and with Widgets stored in both versions.
func (s *upgradeScene) withDeadConversion() {
	s.t.Helper()
	s.move(s.addon.At(1).Manifest(s.addon.Widget("v1", s.users, "declared", 1)))
	s.write("owner", "v1", "old", 7)
	s.move(s.addon.At(2).Manifest(s.addon.Widget("v1", s.users, "declared", 1)))
	s.write("owner", "v2", "new", 8)
	s.removeBackend()
}

func (s *upgradeScene) healsWith(manifest func(...*unstructured.Unstructured) []byte) {
	s.t.Helper()
	s.move(manifest(s.addon.Widget("v2", s.users, "declared", 2), s.addon.Widget("v2", s.users, "added", 3)))
	s.whole("owner", "v2", "new", 8)
	for name, want := range map[string]int64{"declared": 2, "added": 3, "old": 7} {
		if got, _ := testaddon.Size(s.get(s.addon.Widgets("v2"), s.users, name)); got != want {
			s.t.Errorf("%s has the size %d, want %d", name, got, want)
		}
	}
}

func TestUpgradeHealsADeadConversionWebhookInOneRun(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.withDeadConversion()
	s.healsWith(s.addon.At(2).Manifest)
}

func TestUpgradeHealsADeadConversionWebhookAfterTheCacheIsLost(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, fresh(t, lab.Options{}), testaddon.Options{})
	s.withDeadConversion()
	labCheck(t, s.cluster.RestartAPIServer(t.Context()))
	s.healsWith(func(extra ...*unstructured.Unstructured) []byte {
		// The new schema calls for a check, which has to wait for the fix.
		objects := s.addon.At(2).Objects()
		for _, version := range upgradeFind(objects, "CustomResourceDefinition", "").Object["spec"].(map[string]any)["versions"].([]any) {
			labCheck(t, unstructured.SetNestedField(version.(map[string]any), int64(20), "schema", "openAPIV3Schema", "properties", "spec", "properties", "tier", "maxLength"))
		}
		return testaddon.YAML(append(objects, extra...)...)
	})
}

// Release 3 cannot convert, so only release 2's pods can bring the objects over.
func TestUpgradePastADeadConversionWebhookLosesNothing(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.withDeadConversion()
	s.healsWith(s.addon.At(3).Manifest)
	s.whole("owner", "v2", "old", 7)
	s.storesOnly(s.addon.CRD(), "v2")
}

func TestUpgradeToANewVersionHealsADeadBackend(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.move(s.addon.Manifest(s.addon.Widget("v1", s.users, "declared", 1)))
	s.write("owner", "v1", "old", 7)
	s.removeBackend()
	s.move(s.addon.At(2).Manifest(s.addon.Widget("v2", s.users, "declared", 2)))
	s.whole("owner", "v1", "old", 7)
}
