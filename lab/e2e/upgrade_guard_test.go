package e2e

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// guarded returns the add-on with a guard that also takes what Slipway keeps its state in.
func (s *upgradeScene) guarded(addon testaddon.Options) []*unstructured.Unstructured {
	addon.Guard = true
	objects := addon.Objects()
	guard := upgradeFirstWebhook(upgradeFind(objects, "ValidatingWebhookConfiguration", "-guard"))
	guard["timeoutSeconds"] = int64(3)
	guard["rules"] = append(guard["rules"].([]any), map[string]any{
		"apiGroups": []any{"", "coordination.k8s.io"}, "apiVersions": []any{"*"}, "resources": []any{"secrets", "leases"}, "operations": []any{"CREATE", "UPDATE"},
	})
	return objects
}

// narrowlyPast runs a fix, and checks that a guard ends as it began and admits nothing forbidden meanwhile.
func (s *upgradeScene) narrowlyPast(guard string, fix func() *slipway.Result) {
	s.t.Helper()
	before := s.get(registry.Validating, "", guard)
	labCheck(s.t, lab.Eventually(s.t.Context(), s.guardHolds))
	stop := upgradeMeanwhile(s.t, s.guardHolds)
	defer stop()
	if result := fix(); upgradeCause(result.Warnings, "exempted") == nil {
		s.t.Errorf("the warnings do not mention the exemption: %v", result.Warnings)
	}
	after := s.get(registry.Validating, "", guard)
	if diff := cmp.Diff(before.Object["webhooks"], after.Object["webhooks"]) + cmp.Diff(before.GetAnnotations(), after.GetAnnotations()); diff != "" {
		s.t.Errorf("the guard changed (-before +after):\n%s", diff)
	}
}

// guardHolds tries a forbidden object right beside the add-on's own.
func (s *upgradeScene) guardHolds(ctx context.Context) error {
	if labForbidden(s.cluster, s.addon, s.addon.Namespace)(ctx) == nil {
		return errors.New("a forbidden ConfigMap got past the guard")
	}
	return nil
}

func (s *upgradeScene) healsDeadGuard() {
	manifest := testaddon.YAML(s.guarded(s.addon)...)
	s.move(manifest)
	s.removeBackend()
	s.narrowlyPast(s.addon.Name+"-guard", func() *slipway.Result { return s.move(manifest) })
}

func TestUpgradePassesADeadGuardOfItsBackendAndStateNarrowly(t *testing.T) {
	t.Parallel()
	newUpgradeScene(t, shared(t), testaddon.Options{}).healsDeadGuard()
}

func TestUpgradePassesAHangingGuard(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.move(testaddon.YAML(s.guarded(s.addon)...))
	pods, err := s.cluster.Client.CoreV1().Pods(s.addon.Namespace).List(t.Context(), metav1.ListOptions{})
	labCheck(t, err)
	defer s.cluster.Firewall(lab.Rule{Namespace: s.addon.Namespace, PodPrefix: pods.Items[0].Name, Action: lab.Drop})()
	s.addon.NoFinalizer = true // This replaces the pod.
	s.narrowlyPast(s.addon.Name+"-guard", func() *slipway.Result { return s.move(testaddon.YAML(s.guarded(s.addon)...)) })
}

func TestUpgradePassesADeadGuardThatWasRegisteredAtRunTime(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{RuntimeRegistration: true})
	s.move(s.addon.Manifest())
	guard := upgradeFind(s.guarded(s.addon), "ValidatingWebhookConfiguration", "-guard")
	labCheck(t, s.cluster.Apply(t.Context(), testaddon.YAML(guard)))
	labFailsWith(t, "is not allowed", labForbidden(s.cluster, s.addon, s.users))
	s.removeBackend()
	s.narrowlyPast(guard.GetName(), func() *slipway.Result { return s.move(s.addon.Manifest(s.addon.Widget("v1", s.users, "declared", 1))) })
}

// breakWithImage applies a release whose pods never start, in place of the old ones, and gives up on it.
func (s *upgradeScene) breakWithImage() {
	s.t.Helper()
	broken := s.addon
	broken.Image = lab.UnpullableImage
	objects := s.guarded(broken)
	strategy := map[string]any{"rollingUpdate": map[string]any{"maxUnavailable": int64(1)}}
	labCheck(s.t, unstructured.SetNestedField(upgradeFind(objects, "Deployment", "").Object, strategy, "spec", "strategy"))
	s.abandon(testaddon.YAML(objects...), lab.UnpullableImage)
	labFailsWith(s.t, "failed calling webhook", labProbe(s.cluster, s.addon, 1))
}

func TestUpgradeToABrokenImageIsUndoneInOneRun(t *testing.T) {
	t.Parallel()
	for name, fix := range map[string]func(*upgradeScene) *slipway.Result{
		"by a rollback": func(s *upgradeScene) *slipway.Result { return s.rollBack(0) },
		"by a fix":      func(s *upgradeScene) *slipway.Result { return s.move(testaddon.YAML(s.guarded(s.addon.At(2))...)) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newUpgradeScene(t, shared(t), testaddon.Options{})
			s.move(testaddon.YAML(s.guarded(s.addon)...))
			s.breakWithImage()
			s.narrowlyPast(s.addon.Name+"-guard", func() *slipway.Result { return fix(s) })
			s.write("owner", "v1", "after", 1)
		})
	}
}

func TestUpgradeNeverWeakensAGuardThatAnswers(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.move(testaddon.YAML(s.guarded(s.addon)...))
	objects, sent := s.guarded(s.addon), len(s.requests())
	upgradeFind(objects, "Deployment", "").SetLabels(map[string]string{s.addon.ForbiddenLabel(): "yes"})
	result, err := s.try(s.bundle(testaddon.YAML(objects...)), s.options())
	outcome := outcomeOf(t, result, "Deployment "+s.addon.Namespace+"/"+s.addon.Name)
	if !errors.Is(err, slipway.ErrNotConverged) || outcome.Cause == nil || outcome.Cause.ID != "denied" {
		t.Errorf("got %v and %+v, want the Deployment denied", err, outcome)
	}
	if slices.ContainsFunc(s.requests()[sent:], func(r lab.Request) bool { return r.Writes() && r.Group == registry.Validating.Group }) {
		t.Error("the run changed a webhook configuration")
	}
}
