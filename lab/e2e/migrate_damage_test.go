package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func migrateStoreV2(versions []any) []any {
	versions[0].(map[string]any)["storage"], versions[1].(map[string]any)["storage"] = false, true
	return versions
}

func migrateDropV1(versions []any) []any { return versions[1:] }

func TestMigrateRepairsManagedFieldsThatNameAMissingVersion(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-missing"}, nil)
	s.fill(3)
	s.run(migrate.Options{To: "v2"})
	s.editCRD(migrateDropV1)
	change := func(dryRun ...string) error {
		_, err := s.widgets("v2").Apply(t.Context(), "w0", s.addon.Widget("v2", s.name, "w0", 7), metav1.ApplyOptions{FieldManager: "owner", DryRun: dryRun})
		return err
	}
	s.must(lab.Eventually(t.Context(), func(context.Context) error {
		if err := change(metav1.DryRunAll); err == nil || !strings.Contains(err.Error(), "invalid group/version") {
			return fmt.Errorf("the apply is not broken yet: %w", err)
		}
		return nil
	}))
	if report := s.run(migrate.Options{}); report.Rewritten != 3 {
		t.Errorf("the report is %+v", report)
	}
	s.must(change())
}

func TestMigrateRescuesObjectsOfAVersionThatWasTrimmedByHand(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-trimmed"}, nil)
	s.fill(3)
	var both []any
	s.editCRD(func(versions []any) []any {
		both = versions
		return migrateStoreV2(versions)
	})
	_, err := s.client.Merge(t.Context(), s.crdRef().Sub("status"), cluster.Patch{"status": cluster.Patch{"storedVersions": []string{"v2"}}})
	s.must(err)
	s.editCRD(migrateDropV1)
	s.awaitListing("v2", false)
	if cause := s.refusal(s.addon.CRD(), migrate.Options{}, "stored-version-missing"); !strings.Contains(cause.Message, "stored in v1,") {
		t.Errorf("the cause is %+v", cause)
	}

	s.editCRD(func([]any) []any { return both })
	s.awaitListing("v2", true)
	s.run(migrateToV2())
	s.checkStoredOnlyIn("v2")
	s.checkWhole(3)
}

func (s *migrateScene) awaitListing(version string, works bool) {
	s.Helper()
	s.must(lab.Eventually(s.Context(), func(ctx context.Context) error {
		if _, err := s.widgets(version).List(ctx, metav1.ListOptions{Limit: 10}); (err == nil) != works {
			return fmt.Errorf("a list gives %w", err)
		}
		return nil
	}))
}

func TestMigrateIntoAStorageVersionThatIsNotServed(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-unserved"}, nil)
	s.fill(3)
	s.editCRD(func(versions []any) []any {
		versions[1].(map[string]any)["served"] = false
		return versions
	})
	s.run(migrate.Options{To: "v2"})
	s.checkCRD("served [v1], stored [v2], converts true")
	s.checkStoredOnlyIn("v2")

	s.run(migrateToV2())
	s.checkCRD(migrateDone)
	s.checkWhole(3)
}

func TestMigrateNeedsTheWebhookOnlyWhileObjectsDo(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-dead"}, nil)
	s.fill(3)
	s.dropAdmission()
	lift := s.lab.Firewall(lab.Rule{Namespace: s.addon.Namespace, Action: lab.Refuse})
	_, err := migrate.Run(t.Context(), s.client, s.addon.CRD(), migrate.Options{To: "v2"})
	lift()
	if !kube.Is(err, kube.ConversionDown) {
		t.Fatalf("got %v, want the dead webhook as an error that may pass", err)
	}
	s.checkCRD("served [v1 v2], stored [v1], converts true")

	s.awaitListing("v2", true)
	s.run(migrate.Options{To: "v2"})
	defer s.lab.Firewall(lab.Rule{Namespace: s.addon.Namespace, Action: lab.Refuse})()
	s.run(migrateToV2())
	s.checkCRD(migrateDone)
	s.must(lab.Eventually(t.Context(), func(context.Context) error {
		_, err := s.apply(s.addon.Widget("v2", s.name, "w1", 7))
		return err
	}))
}

func (s *migrateScene) dropAdmission() {
	s.Helper()
	admission := s.lab.Client.AdmissionregistrationV1()
	s.must(admission.MutatingWebhookConfigurations().Delete(s.Context(), s.name, metav1.DeleteOptions{}))
	s.must(admission.ValidatingWebhookConfigurations().Delete(s.Context(), s.name, metav1.DeleteOptions{}))
}

// migrateKeepsManagers needs an older server: the newest keep managedFields that they cannot update.
func migrateKeepsManagers(t *testing.T, c *lab.Cluster) {
	s := newMigrateScene(t, c, testaddon.Options{Name: "mig-cleared"}, nil)
	s.fill(3)
	s.dropAdmission()
	s.run(migrate.Options{To: "v2"})
	_, err := s.client.Merge(t.Context(), s.crdRef().Sub("status"), cluster.Patch{"status": cluster.Patch{"storedVersions": []string{"v1", "v2"}}})
	s.must(err)
	defer c.Firewall(lab.Rule{Namespace: s.addon.Namespace, Action: lab.Refuse})()
	s.run(migrate.Options{})
	widget, err := s.widgets("v2").Get(t.Context(), "w0", metav1.GetOptions{})
	s.must(err)
	if m := widget.GetManagedFields(); len(m) != 1 || m[0].Manager != "owner" {
		t.Errorf("the managers are %v", m)
	}
}

// migrateOrphan needs an older server: the newest allow an update in a missing namespace.
func migrateOrphan(t *testing.T, c *lab.Cluster) {
	s := newMigrateScene(t, c, testaddon.Options{Name: "mig-orphan"}, nil)
	held := s.addon.Widget("v1", s.name, "held", 1)
	held.SetFinalizers([]string{"example.test/hold"})
	_, err := s.apply(held)
	s.must(err)
	namespaces := s.lab.Client.CoreV1().Namespaces()
	s.must(namespaces.Delete(t.Context(), s.name, metav1.DeleteOptions{}))
	// The common advice for a stuck namespace, which leaves its objects in etcd.
	s.must(lab.Eventually(t.Context(), func(ctx context.Context) error {
		if namespace, err := namespaces.Get(ctx, s.name, metav1.GetOptions{}); err == nil {
			namespace.Spec.Finalizers = nil
			_, _ = namespaces.Finalize(ctx, namespace, metav1.UpdateOptions{}) // The check below says whether it worked.
		}
		_, err := s.widgets("v1").Apply(ctx, "held", held, metav1.ApplyOptions{FieldManager: "owner", DryRun: []string{metav1.DryRunAll}})
		if !kube.Is(err, kube.NamespaceMissing) {
			return fmt.Errorf("the namespace is still known: %w", err)
		}
		return nil
	}))
	if cause := s.refusal(s.addon.CRD(), migrateToV2(), "rewrite-refused"); !strings.Contains(cause.Fix, "namespaces") {
		t.Errorf("the cause is %+v", cause)
	}
	s.checkCRD("served [v1 v2], stored [v1 v2], converts true")
}

func TestMigrateOwnsNoDefaultOfTheNewVersion(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-default"}, func(v1, v2 map[string]any) {
		path := []string{"schema", "openAPIV3Schema", "properties", "spec", "properties", "colour"}
		if err := errors.Join(unstructured.SetNestedField(v1, map[string]any{"type": "string"}, path...),
			unstructured.SetNestedField(v2, map[string]any{"type": "string", "default": "grey"}, path...)); err != nil {
			t.Fatal(err)
		}
	})
	s.fill(3)
	s.run(migrate.Options{To: "v2"})
	widget := s.addon.Widget("v2", s.name, "w0", 0)
	widget.Object["spec"].(map[string]any)["colour"] = "red"
	widget, err := s.apply(widget)
	s.must(err)
	if slices.ContainsFunc(widget.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager != "owner" }) {
		t.Errorf("the managers are %v", widget.GetManagedFields())
	}
}
