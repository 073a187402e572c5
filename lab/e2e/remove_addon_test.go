package e2e

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

const (
	removeWidgetCRD = "CustomResourceDefinition/widgets.NAME.example.test"
	removeUsers     = "Widget.NAME.example.test NAME/users"
)

func (s removeScene) wantNothingPointsAt(namespace string) {
	s.Helper()
	for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService, kinds.CRD} {
		registrations, err := s.client.List(s.Context(), kube.In(resource, ""), kube.Filter{})
		labCheck(s, err)
		for _, registration := range registrations {
			for _, e := range wiring.Endpoints(registration) {
				if e.Service.Namespace == namespace {
					s.Errorf("%s still points at %s", manifest.IDOf(registration), e.Service)
				}
			}
		}
	}
}

func (s removeScene) wantSize(object string, want int64) {
	s.Helper()
	if live := s.get(object); live == nil {
		s.Errorf("%s is gone", object)
	} else if size, _ := testaddon.Size(live); size != want {
		s.Errorf("%s has size %d, want %d", object, size, want)
	}
}

// stop scales the add-on to nothing.
func (s removeScene) stop() {
	s.patch("Deployment NAME-system/NAME", cluster.Patch{"spec": map[string]any{"replicas": 0}})
	labEventually(s, func(ctx context.Context) error {
		pods, err := s.client.List(ctx, kube.In(kinds.Pod, s.name+"-system"), kube.Filter{})
		if ready, _, _ := unstructured.NestedInt64(s.get("Deployment NAME-system/NAME").Object, "status", "readyReplicas"); len(pods) > 0 || ready > 0 {
			return errors.New("the add-on still runs")
		}
		return err
	})
}

func TestDeleteLeavesAWorkingClusterAndAReinstallPicksUp(t *testing.T) {
	t.Parallel()
	s := removeSceneOn(t, fresh(t, lab.Options{}))
	s.set("{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}", "{apiVersion: v1, kind: Namespace, metadata: {name: other}}")
	addon := s.addon(testaddon.Options{Guard: true, APIService: true, RuntimeRegistration: true})
	s.apply(string(addon.Manifest()))
	s.set(s.widget(addon, "v1", "users", 7))
	second := []string{string(addon.At(2).Manifest()), s.widget(addon, "v2", "own", 1)}
	s.apply(second...)
	uid := s.get(removeUsers).GetUID()

	other, err := bystander.Start(t.Context(), s.lab.Config, addon.Traffic("v2", s.name), bystander.ConfigMaps(s.name))
	labCheck(t, err)
	labTraffic(t, other, 25)
	result := s.delete()
	labTraffic(t, other, 25)
	labCheck(t, other.Stop().Err())

	s.wantNothingPointsAt(addon.Namespace)
	s.wantGone("Widget.NAME.example.test NAME/own", "Deployment NAME-system/NAME", "ClusterRoleBinding/NAME", "Secret slipway-system/slipway.NAME")
	s.wantKept(result, removeWidgetCRD, "holds-data", "DeleteData", "Widget NAME/bystander-")
	s.wantKept(result, "Secret NAME-system/NAME-tls", "holds-data", "tls.key")
	s.wantKept(result, "Namespace/NAME-system", "holds-data", "NAME-tls")
	s.wantCause(result.Warnings, "orphaned-finalizers", "Widget NAME/bystander-")
	labCheck(t, s.lab.RestartAPIServer(t.Context()))
	s.wantSize(removeUsers, 7)
	s.destroy("Namespace/other")

	if got := outcomeOf(t, s.apply(second...), s.text(removeWidgetCRD)).Change; got != slipway.ChangeAdopt {
		t.Errorf("the kept CRD's change is %q", got)
	}
	if s.wantSize(removeUsers, 7); s.get(removeUsers).GetUID() != uid {
		t.Error("the user's Widget was replaced")
	}
	s.destroy(removeUsers)
}

func TestPruneRemovesAnAPIServiceBeforeItsBackend(t *testing.T) {
	t.Parallel()
	s := removeSceneOn(t, fresh(t, lab.Options{}))
	s.set("{apiVersion: v1, kind: Namespace, metadata: {name: NAME}}")
	addon := s.addon(testaddon.Options{APIService: true, RuntimeRegistration: true})
	s.apply(string(addon.Manifest()), removeConfigMap("stays"))
	s.op.apply(s.bundle(removeConfigMap("stays")), slipway.ApplyOptions{AllowShrink: true})
	var order []string
	for _, r := range s.op.requests() {
		if r.Verb == "delete" && (r.Resource == "apiservices" || r.Resource == "deployments" || r.Resource == "services") {
			order = append(order, r.Resource)
		}
	}
	if got := strings.Join(order, " "); got != "apiservices deployments services" {
		t.Errorf("the order of deletion is %q", got)
	}
	s.wantNothingPointsAt(addon.Namespace)
	s.wantGone(removeWidgetCRD)
	s.destroy("Namespace/NAME")
}

func TestDeleteDataWritesABackupThatRestores(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	addon := s.addon(testaddon.Options{Release: 2})
	s.apply(string(addon.Manifest()))
	s.set(s.widget(addon, "v1", "users", 7), "{apiVersion: v1, kind: Secret, metadata: {name: note, namespace: NAME-system}, stringData: {a: b}}")
	// The garbage collector would take this one before its turn.
	s.set("{apiVersion: NAME.example.test/v2, kind: Widget, metadata: {name: part, namespace: NAME, " + s.ownedBy(removeUsers) + "}, spec: {capacity: 2}}")
	options := slipway.DeleteOptions{DeleteData: true, Backup: filepath.Join(t.TempDir(), "missing", "backup.yaml")}
	if _, err := s.op.Delete(t.Context(), s.name, options); err == nil || !strings.Contains(err.Error(), "cannot create the backup") {
		t.Fatalf("got %v for a backup that cannot be written", err)
	}
	s.wantPresent(removeUsers, "Deployment NAME-system/NAME")

	options.Backup = filepath.Join(t.TempDir(), "backup.yaml")
	result := s.op.remove(s.name, options)
	s.wantGone(removeWidgetCRD, "Namespace/NAME-system")
	if info, err := os.Stat(result.Backup); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the backup %q: %v, %v", result.Backup, info, err)
	}
	s.op.apply(bundleAt(s.name+"-restore", result.Backup), slipway.ApplyOptions{})
	s.op.remove(s.name+"-restore", slipway.DeleteOptions{})
	s.wantSize(removeUsers, 7)
	s.wantSize("Widget.NAME.example.test NAME/part", 2)
	s.wantPresent("Secret NAME-system/note", "Secret NAME-system/NAME-tls")
	s.apply(string(addon.Manifest()))
	s.wantSize(removeUsers, 7)
}

func TestDeleteOfADeadAddOn(t *testing.T) {
	t.Parallel()
	t.Run("removes its webhooks, and leaves the objects readable", func(t *testing.T) {
		t.Parallel()
		s := newRemoveScene(t)
		addon := s.addon(testaddon.Options{Release: 2, Guard: true, RuntimeRegistration: true, NoFinalizer: true})
		s.apply(string(addon.Manifest()), s.widget(addon, "v2", "own", 1))
		s.set(s.widget(addon, "v2", "users", 7))
		s.stop()
		s.wantKept(s.delete(), removeWidgetCRD, "holds-data")
		s.wantNothingPointsAt(addon.Namespace)
		s.wantSize(removeUsers, 7)
	})
	t.Run("never unwires objects that it cannot convert", func(t *testing.T) {
		t.Parallel()
		s := newRemoveScene(t)
		addon := s.addon(testaddon.Options{NoFinalizer: true})
		s.apply(string(addon.Manifest()))
		s.set(s.widget(addon, "v1", "users", 7))
		s.apply(string(addon.At(2).Manifest()))
		s.stop()
		result, err := s.op.Delete(t.Context(), s.name, slipway.DeleteOptions{RunOptions: slipway.RunOptions{Timeout: removePatience}})
		if outcome := outcomeOf(t, result, s.text(removeWidgetCRD)); err == nil || outcome.State != slipway.StateFailed {
			t.Fatalf("got %v and %+v", err, outcome)
		}
		s.wantPresent("Deployment NAME-system/NAME", "Service NAME-system/NAME")
		s.apply(string(addon.At(2).Manifest()))
		s.delete()
		s.wantSize(removeUsers, 7)
	})
}

// removePatience is the time-out of a run that is meant to get stuck.
const removePatience = 20 * time.Second

func TestDeleteNamesTheFinalizerThatBlocksIt(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	s.apply(removeCRD("Thing"), removeCustom("Thing", "held"), removeConfigMap("needed"))
	s.patch("Thing.NAME.test NAME/held", cluster.Patch{"metadata": map[string]any{"finalizers": []string{"example.test/hold"}}})
	result, err := s.op.Delete(t.Context(), s.name, slipway.DeleteOptions{RunOptions: slipway.RunOptions{Timeout: removePatience}})
	held := outcomeOf(t, result, s.text("Thing NAME/held"))
	if err == nil || held.State != slipway.StateFailed || !strings.Contains(held.Cause.Message, "example.test/hold") {
		t.Fatalf("got %v\n%s", err, troubleIn(result))
	}
	s.wantPresent("ConfigMap NAME/needed")
	s.patch("Thing.NAME.test NAME/held", cluster.Patch{"metadata": map[string]any{"finalizers": nil}})
	s.delete()
	s.wantGone("ConfigMap NAME/needed", "CustomResourceDefinition/things.NAME.test")
}
