package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/internal/widget"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// risk runs a migration that must stop for the cause id, with exactly this evidence.
func (s *migrateScene) risk(o migrate.Options, id string, evidence ...string) *migrate.Risk {
	s.Helper()
	_, err := migrate.Run(s.Context(), s.client, s.addon.CRD(), o)
	risk, ok := errors.AsType[*migrate.Risk](err)
	if !ok {
		s.Fatalf("got %v, want the risk %s", err, id)
	} else if risk.Cause.ID != id || !slices.Equal(risk.Cause.Evidence, evidence) {
		s.Fatalf("got %+v, want %s with %q", risk.Cause, id, evidence)
	}
	return risk
}

// fillAsIs is fill with nothing left for the mutating webhook to do. The API server
// would convert its patch back to v1, and a flawed webhook would take its toll at once.
func (s *migrateScene) fillAsIs(n int) {
	s.Helper()
	s.each(n, func(name string, i int64) error {
		object := s.addon.Widget("v1", s.name, name, i)
		object.Object["spec"].(map[string]any)["tier"] = testaddon.DefaultTier
		_, err := s.apply(object)
		return err
	})
}

// lossIn returns the conversion-loss with which an object of a result failed.
func lossIn(t *testing.T, result *slipway.Result) *slipway.Cause {
	t.Helper()
	for _, object := range result.Objects {
		if object.Cause != nil && object.Cause.ID == "conversion-loss" {
			return object.Cause
		}
	}
	t.Fatalf("no loss is reported:\n%s", troubleIn(result))
	return nil
}

func wantBackupOf(t *testing.T, path string, texts ...string) {
	t.Helper()
	saved, err := os.ReadFile(path)
	labCheck(t, err)
	for _, text := range texts {
		if !strings.Contains(string(saved), text) {
			t.Errorf("the backup lacks %q:\n%.2000s", text, saved)
		}
	}
}

func TestMigrateFindsTheOneObjectThatLosesAField(t *testing.T) {
	t.Parallel()
	n := 60
	if *sweep {
		n = 2000
	}
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-one", Flaw: widget.DropsSize}, nil)
	s.fillAsIs(n)
	before := s.liveCRD()
	client, err := slipway.New(s.lab.Config, slipway.Options{})
	s.must(err)
	options := slipway.MigrateOptions{To: "v2", Remove: []string{"v1"}}
	result, err := client.Migrate(t.Context(), []string{s.addon.CRD()}, options)
	cause := lossIn(t, result)
	if err == nil || !slices.Equal(cause.Evidence, []string{"spec.size is dropped in loss-one/w13"}) ||
		!strings.Contains(cause.Message, fmt.Sprint("1 of its ", n)) || !strings.Contains(cause.Fix, "AcceptDataLoss") {
		t.Errorf("got %v and %+v", err, cause)
	}
	if s.checkStoredOnlyIn("v1"); s.liveCRD().GetGeneration() != before.GetGeneration() {
		t.Error("the CRD was changed")
	}

	options.AcceptDataLoss, options.Backup = true, filepath.Join(t.TempDir(), "backup.yaml")
	result, err = client.Migrate(t.Context(), []string{s.addon.CRD()}, options)
	s.must(err)
	if s.checkStoredOnlyIn("v2"); upgradeCause(result.Warnings, "conversion-loss") == nil {
		t.Errorf("the warnings are %+v", result.Warnings)
	}
	wantBackupOf(t, result.Backup, s.addon.Group+"/v1", "size: 13\n", "size: 59\n")
}

func TestMigrateChecksObjectsThatAnotherToolLeftBehind(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-mixed", Flaw: widget.DropsSize}, nil)
	s.fillAsIs(14)
	s.editCRD(migrateStoreV2)
	const lost = "spec.size is dropped in loss-mixed/w13"
	_ = s.risk(migrate.Options{}, "conversion-loss", lost)

	// Also where the old version is no longer served, which it then stays.
	serveV1 := func(served bool) {
		s.editCRD(func(versions []any) []any {
			versions[0].(map[string]any)["served"] = served
			return versions
		})
	}
	serveV1(false)
	_ = s.risk(migrate.Options{}, "conversion-loss", lost)
	if s.checkCRD("served [v2], stored [v1 v2], converts true"); len(s.liveCRD().GetAnnotations()) > 0 {
		t.Errorf("the CRD is left with %v", s.liveCRD().GetAnnotations())
	}

	// And where storedVersions was trimmed by hand.
	serveV1(true)
	s.awaitListing("v1", true)
	_, err := s.client.Merge(t.Context(), s.crdRef().Sub("status"), cluster.Patch{"status": cluster.Patch{"storedVersions": []string{"v2"}}})
	s.must(err)
	_ = s.risk(migrateToV2(), "conversion-loss", lost)
	s.checkStoredOnlyIn("v1")
}

func TestMigrateSeesNoLossInObjectsThatHaveNotLeftTheVersion(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-back", Flaw: widget.DropsSizeGoingBack}, nil)
	s.fillAsIs(14)
	s.editCRD(migrateStoreV2)
	s.run(migrate.Options{To: "v1", Remove: []string{"v2"}})
	unlucky, err := s.widgets("v1").Get(t.Context(), "w13", metav1.GetOptions{})
	s.must(err)
	if size, _ := testaddon.Size(unlucky); size != widget.UnluckySize {
		t.Errorf("w13 has the spec %v", unlucky.Object["spec"])
	}
}

func TestMigrateNamesTheObjectThatTheWebhookRefusesWithoutItsValues(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-refused", Flaw: widget.RefusesSize}, nil)
	s.fill(13)
	s.dropAdmission()
	unlucky := s.addon.Widget("v1", s.name, "unlucky", widget.UnluckySize)
	unlucky.Object["spec"].(map[string]any)["tier"] = "hunter2"
	// Until the admission webhooks are gone, the API server converts it for them.
	s.must(lab.Eventually(t.Context(), func(context.Context) error {
		_, err := s.apply(unlucky)
		return err
	}))
	_ = s.risk(migrateToV2(), "conversion-loss",
		"conversion to v2 fails in loss-refused/unlucky", `the webhook says of loss-refused/unlucky: no "***" Widget has that size`)
	// An object that cannot be converted would keep every namespace of the shared cluster from being deleted.
	s.must(s.widgets("v1").Delete(t.Context(), "unlucky", metav1.DeleteOptions{}))
}

func TestMigrateFindsWhatASchemaPrunes(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-pruned"}, nil)
	s.fill(2)
	s.editCRD(func(versions []any) []any {
		unstructured.RemoveNestedField(versions[1].(map[string]any), "schema", "openAPIV3Schema", "properties", "spec", "properties", "capacity")
		return versions
	})
	lost := []string{`spec.size (set to 0, false or "") is dropped in loss-pruned/w0`, "spec.size is dropped in loss-pruned/w1"}
	_ = s.risk(migrate.Options{To: "v2"}, "conversion-loss", lost...)

	_, err := s.client.Merge(t.Context(), s.crdRef(), cluster.Patch{"spec": cluster.Patch{"conversion": nil}})
	s.must(err)
	if risk := s.risk(migrate.Options{To: "v2"}, "conversion-loss", lost...); !strings.Contains(risk.Cause.Fix, "give the CRD a conversion webhook") {
		t.Errorf("without a webhook the fix is %q", risk.Cause.Fix)
	}
}

func TestMigrateStopsWhereItMayNotCallTheWebhook(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "loss-rights"}, nil)
	s.fill(2)
	s.must(s.lab.Apply(t.Context(), fmt.Appendf(nil, `
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s-user}, rules: [{apiGroups: [apiextensions.k8s.io, %[2]s], resources: ["*"], verbs: ["*"]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s-user}, subjects: [{kind: User, name: %[1]s-user}], roleRef: {kind: ClusterRole, name: %[1]s-user}}`,
		s.name, s.addon.Group)))
	user, err := s.lab.User(s.name + "-user")
	s.must(err)
	s.client = doctorClient(s, user.Config)
	s.must(lab.Eventually(t.Context(), func(ctx context.Context) error {
		_, err := s.client.Get(ctx, s.crdRef())
		return err
	}))
	if risk := s.risk(migrateToV2(), "conversion-unchecked"); !strings.Contains(risk.Cause.Fix, "services/proxy") {
		t.Errorf("the fix is %q", risk.Cause.Fix)
	}
	s.checkCRD("served [v1 v2], stored [v1], converts true")

	accepted, saved := migrateToV2(), 0
	accepted.Accept = func(objects ...*unstructured.Unstructured) error { saved += len(objects); return nil }
	if report := s.run(accepted); saved != 2 || len(report.Accepted) != 1 {
		t.Errorf("%d objects were saved, and the report is %+v", saved, report)
	}
	s.checkWhole(2)
}

func TestAnUpgradeThatLosesDataLeavesStorageForAWholeRollback(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{NoFinalizer: true})
	s.move(s.addon.Manifest())
	gold := s.addon.Widget("v1", s.users, "gold", 3)
	gold.Object["spec"].(map[string]any)["tier"] = "gold"
	labCheck(t, s.cluster.Apply(t.Context(), testaddon.YAML(gold, s.addon.Widget("v1", s.users, "plain", 4))))
	stored := s.get(s.addon.Widgets("v1"), s.users, "gold")

	flawed := s.addon.At(2)
	flawed.Flaw = widget.OverwritesTier
	result, err := s.Apply(t.Context(), s.bundle(flawed.Manifest()), s.options())
	if cause := lossIn(t, result); err == nil || !slices.Equal(cause.Evidence, []string{"spec.tier is changed in " + s.users + "/gold"}) {
		t.Errorf("got %v and %+v", err, cause)
	}
	live, err := crd.Read(s.get(registry.CRDs, "", s.addon.CRD()))
	if labCheck(t, err); !slices.Equal(live.Served(), []string{"v1"}) || !slices.Equal(live.Stored, []string{"v1"}) {
		t.Errorf("the CRD serves %v and stores %v", live.Served(), live.Stored)
	}
	s.rollBack(0)
	if now := s.get(s.addon.Widgets("v1"), s.users, "gold"); !reflect.DeepEqual(now, stored) {
		t.Errorf("after the rollback the Widget is %v, and was %v", now, stored)
	}

	options := s.options()
	options.AcceptDataLoss, options.Backup = true, filepath.Join(t.TempDir(), "backup.yaml")
	result = s.apply(s.bundle(flawed.Manifest()), options)
	wantBackupOf(t, result.Backup, s.addon.Group+"/v1", "tier: gold")

	// The next release would make the loss permanent, by rewriting the objects.
	result, _ = s.Apply(t.Context(), s.bundle(s.addon.At(3).Manifest()), s.options())
	lossIn(t, result)
	if now := s.get(s.addon.Widgets("v1"), s.users, "gold"); !reflect.DeepEqual(now, stored) {
		t.Errorf("the Widget is %v, and was %v", now, stored)
	}
}

func TestARollbackThatLosesDataStops(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{NoFinalizer: true, Flaw: widget.DropsSizeGoingBack})
	s.move(s.addon.Manifest())
	s.move(s.addon.At(2).Manifest())
	s.write("owner", "v2", "unlucky", widget.UnluckySize)
	result, _ := s.Rollback(t.Context(), s.addon.Name, 0, s.options())
	if cause := lossIn(t, result); !slices.Equal(cause.Evidence, []string{"spec.capacity is dropped in " + s.users + "/unlucky"}) {
		t.Errorf("the cause is %+v", cause)
	}
	s.whole("owner", "v2", "unlucky", widget.UnluckySize)
}

func TestAnUpgradeWithoutAWebhookKeepsAStatusThatTheNewVersionLacks(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	release := func(storesV2 bool) slipway.Bundle {
		return p.bundle(p.text(fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.NAME.example.test}
spec:
  group: NAME.example.test
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions:
    - {name: v1, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {status: {type: string}}}}}
    - {name: v2, served: true, storage: %t, schema: {openAPIV3Schema: {type: object}}}`, !storesV2, storesV2)))
	}
	p.apply(release(false), slipway.ApplyOptions{})
	labCheck(t, p.cluster.Apply(t.Context(), p.text(`{apiVersion: NAME.example.test/v1, kind: Note, metadata: {name: theirs, namespace: NAME}, status: read}`)))
	result, _ := p.try(release(true), slipway.ApplyOptions{})
	if cause := lossIn(t, result); !slices.Equal(cause.Evidence, []string{"status is dropped in " + p.name + "/theirs"}) {
		t.Errorf("the cause is %+v", cause)
	}
	p.expect("NAME.example.test/v1 Note", "theirs", "status", "read")
}

// BenchmarkMigrationWithAWebhook moves Widgets between v1 and v2, with the check for loss and without it. It reports the
// time of each, and the most memory that the check holds, in a process that also runs the webhook.
func BenchmarkMigrationWithAWebhook(b *testing.B) {
	for _, n := range []int{2000, 10000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			s := newMigrateScene(b, shared(b), testaddon.Options{Name: fmt.Sprint("loss-bench-", n)}, nil)
			s.dropAdmission()
			s.fill(n)
			timed := func(o migrate.Options) time.Duration {
				s.awaitListing("v1", true)
				s.awaitListing("v2", true)
				began := time.Now()
				s.run(o)
				return time.Since(began)
			}
			var checked, unchecked time.Duration
			for b.Loop() {
				unchecked += timed(migrate.Options{To: "v2", Verified: true})
				timed(migrate.Options{To: "v1", Verified: true})
				checked += timed(migrate.Options{To: "v2"})
				timed(migrate.Options{To: "v1", Verified: true})
			}
			b.ReportMetric(unchecked.Seconds()/float64(b.N), "s-unchecked")
			b.ReportMetric(checked.Seconds()/float64(b.N), "s-checked")
			b.ReportMetric(checked.Seconds()/unchecked.Seconds(), "ratio")
			b.ReportMetric(s.heapOfCheck(), "MB-held")
		})
	}
}

// heapOfCheck returns the most live memory that a check adds, in megabytes, as seen before each of its lists.
func (s *migrateScene) heapOfCheck() float64 {
	live := func() float64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc) / (1 << 20)
	}
	s.awaitListing("v1", true)
	base, most := live(), 0.0
	client := migrateClient(s, func(r *http.Request) {
		if r.Method == http.MethodGet {
			most = max(most, live()-base)
		}
	})
	_, err := migrate.Verify(s.Context(), client, s.liveCRD(), migrate.Options{To: "v2"})
	s.must(err)
	return most
}
