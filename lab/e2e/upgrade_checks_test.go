package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// upgradeKind describes a CRD without a webhook. Its last version is stored.
type upgradeKind struct {
	scope, properties string
	versions          []string
}

const upgradeProperties = "size: {type: integer}, note: {type: string}"

// kind returns the CRD, beside a ConfigMap that changes with it and so shows a write that came too early.
func (s *upgradeScene) kind(k upgradeKind) []byte {
	var versions []string
	for i, name := range k.versions {
		versions = append(versions, fmt.Sprintf("{name: %s, served: true, storage: %t, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%s}}}}}}",
			name, i == len(k.versions)-1, k.properties))
	}
	return fmt.Appendf(nil, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %s}
spec:
  group: %s
  names: {kind: Widget, plural: widgets}
  scope: %s
  versions: [%s]
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {kind: %q}}
`, s.addon.CRD(), s.addon.Group, k.scope, strings.Join(versions, ", "), fmt.Sprint(k))
}

// withStoredWidgets installs the kind in v1, with the Widgets small and large.
func (s *upgradeScene) withStoredWidgets() *upgradeScene {
	s.t.Helper()
	s.move(s.kind(upgradeKind{"Namespaced", upgradeProperties, []string{"v1"}}))
	s.write("owner", "v1", "small", 1)
	s.write("owner", "v1", "large", 100)
	return s
}

// refuses checks that a manifest is refused for a cause, and that the run writes nothing but its lock.
func (s *upgradeScene) refuses(manifest []byte, id string, words ...string) {
	s.t.Helper()
	sent := len(s.requests())
	result, err := s.try(s.bundle(manifest), s.options())
	text := troubleIn(result)
	if !errors.Is(err, slipway.ErrNotConverged) || upgradeCause(result.Refusals, id) == nil {
		s.t.Fatalf("got %v, want the refusal %s\n%s", err, id, text)
	}
	for _, word := range append(words, "1.yaml:") {
		if !strings.Contains(text, word) {
			s.t.Errorf("the refusal lacks %q:\n%s", word, text)
		}
	}
	for _, request := range s.requests()[sent:] {
		if request.Writes() && request.Resource != "leases" {
			s.t.Errorf("a refused run sent %s", request)
		}
	}
}

func TestUpgradeThatWouldHarmStoredObjectsIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s, v1 := newUpgradeScene(t, shared(t), testaddon.Options{}).withStoredWidgets(), []string{"v1"}
	s.refuses(s.kind(upgradeKind{"Namespaced", upgradeProperties, []string{"v2"}}), "no-common-version", "new: v2; in the cluster: v1")
	s.refuses(s.kind(upgradeKind{"Cluster", upgradeProperties, v1}), "crd-scope", "1.yaml:7")
	s.refuses(s.kind(upgradeKind{"Namespaced", "size: {type: integer, maximum: 10}", v1}), "schema-invalid", "1 stored object", "spec.size", s.users+"/large")
	pruning := s.kind(upgradeKind{"Namespaced", "note: {type: string}", v1})
	s.refuses(pruning, "schema-pruned", "2 stored objects", "spec.size", s.users+"/small")

	options := s.options()
	options.AcceptDataLoss = true
	result := s.apply(s.bundle(pruning), options)
	if upgradeCause(result.Warnings, "schema-pruned") == nil {
		t.Errorf("the accepted loss is not among the warnings: %v", result.Warnings)
	}
	if saved, err := os.ReadFile(result.Backup); strings.Count(string(saved), " size: ") != 2 {
		t.Errorf("the backup lacks the pruned fields (%v):\n%s", err, saved)
	}
}

func TestUpgradeNamesTheObjectsThatANewDefaultChanges(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{}).withStoredWidgets()
	manifest := s.kind(upgradeKind{"Namespaced", "size: {type: integer}, note: {type: string, default: none}", []string{"v1"}})
	plan, err := s.Plan(t.Context(), s.bundle(manifest), s.options())
	labCheck(t, err)
	for _, warnings := range [][]slipway.Cause{plan.Warnings, s.move(manifest).Warnings} {
		if cause := upgradeCause(warnings, "schema-defaulted"); cause == nil || !slices.Equal(cause.Evidence, []string{s.users + "/large", s.users + "/small"}) {
			t.Errorf("the warnings are %+v, want both Widgets named", warnings)
		}
	}
}

func TestUpgradeThatTheCallerMayNotFinishIsRefusedBeforeAnyWrite(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{}).withStoredWidgets()
	s.move(s.kind(upgradeKind{"Namespaced", upgradeProperties, []string{"v1", "v2"}}))
	var err error
	s.user, err = s.cluster.User(s.addon.Name + "-limited")
	labCheck(t, err)
	s.Client, err = slipway.New(s.user.Config, slipway.Options{StateNamespace: s.state})
	labCheck(t, err)
	labCheck(t, s.cluster.Apply(t.Context(), fmt.Appendf(nil, `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules:
  - {apiGroups: ["*"], resources: ["*"], verbs: [get, list, watch]}
  - {apiGroups: ["*"], resources: [leases, secrets, customresourcedefinitions, roles], verbs: [create, update, patch, delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: User, name: %[1]s}]
`, s.user.Name)))
	labEventually(t, func(ctx context.Context) error { _, err := s.History(ctx, s.addon.Name); return err })
	role := "---\n{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: wide}, rules: [{apiGroups: [''], resources: [pods], verbs: [delete]}]}"
	s.refuses(append(s.kind(upgradeKind{"Namespaced", upgradeProperties, []string{"v2"}}), role...), "forbidden",
		"patch configmaps", "patch widgets."+s.addon.Group, "customresourcedefinitions.apiextensions.k8s.io/status", "attempting to grant")
}

func (s *upgradeScene) refusesWhatTheServerIsTooOldFor() {
	objects := s.addon.Objects()
	upgradeFirstWebhook(upgradeFind(objects, "ValidatingWebhookConfiguration", ""))["matchConditions"] = []any{map[string]any{"name": "all", "expression": "true"}}
	s.refuses(testaddon.YAML(objects...), "server-too-old", "matchConditions", "1.28")
}

func TestUpgradeMigratesACRDThatNoBundleOwns(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	labInstall(t, s.cluster, s.addon)
	s.write("owner", "v1", "old", 7)
	s.addon.Release = 2
	labInstall(t, s.cluster, s.addon)
	s.unnoticed("v2", func() {
		result, err := s.Migrate(t.Context(), []string{s.addon.CRD()}, slipway.MigrateOptions{RunOptions: s.options().RunOptions, Remove: []string{"v1"}})
		if err != nil || result.Objects[0].Change != slipway.ChangeUpdate {
			t.Fatalf("got %+v, %v; want the CRD migrated", result, err)
		}
	})
	s.storesOnly(s.addon.CRD(), "v2")
	s.whole("owner", "v2", "old", 7)
	if versions, _, _ := unstructured.NestedSlice(s.get(registry.CRDs, "", s.addon.CRD()).Object, "spec", "versions"); len(versions) != 1 {
		t.Errorf("the CRD has %d versions, want 1", len(versions))
	}
	if _, err := s.Migrate(t.Context(), []string{"absent." + s.addon.Group}, slipway.MigrateOptions{}); !errors.Is(err, slipway.ErrNotFound) {
		t.Errorf("an absent CRD gives %v", err)
	}
}

func TestUpgradeIsRolledBackUnderTheSameChecks(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	s.move(s.kind(upgradeKind{"Namespaced", "note: {type: string}", []string{"v1"}}))
	s.withStoredWidgets()
	result, err := s.Rollback(t.Context(), s.addon.Name, 1, s.options())
	if !errors.Is(err, slipway.ErrNotConverged) || upgradeCause(result.Refusals, "schema-pruned") == nil {
		t.Errorf("got %v and %v, want the loss of spec.size refused", err, result.Refusals)
	}
	if _, err := s.Rollback(t.Context(), s.addon.Name, 9, s.options()); !errors.Is(err, slipway.ErrNotFound) {
		t.Errorf("an absent revision gives %v", err)
	}
	s.whole("owner", "v1", "large", 100)
}

func TestUpgradeIsShownAsADiffWithoutSecretsOrWrites(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{Guard: true})
	manifest := func(release int, password string) []byte {
		secret := upgradeObjects(t, "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: same, password: "+password+"}}")
		return s.addon.At(release).Manifest(secret[0], s.addon.Widget("v1", s.users, "declared", int64(release)))
	}
	s.move(manifest(1, "first-password"))
	shows := func() {
		t.Helper()
		sent := len(s.requests())
		diff, err := s.Diff(t.Context(), s.bundle(manifest(2, "second-password")), s.options())
		labCheck(t, err)
		var lines []string
		for _, object := range diff.Objects {
			for _, field := range object.Fields {
				lines = append(lines, fmt.Sprintf("%s %s: %s > %s", object.Object.Kind, field.Path, field.Before, field.After))
			}
		}
		text := strings.Join(lines, "\n")
		for _, want := range []string{`Secret data.password: "(masked)" > "(masked)"`, "Widget spec.size: 1 > 2", `"/mutate-v1" > "/mutate-v2"`, `widget-operator:2"`} {
			if !strings.Contains(text, want) {
				t.Errorf("the diff lacks %s:\n%s", want, text)
			}
		}
		if strings.Contains(text, "-password") || strings.Contains(text, "data.user") || strings.Contains(text, "spec.tier") || strings.Contains(text, "caBundle") {
			t.Errorf("the diff shows a secret, or what stays as it is:\n%s", text)
		}
		if slices.ContainsFunc(s.requests()[sent:], lab.Request.Writes) {
			t.Error("the diff wrote")
		}
	}
	shows()
	s.removeBackend()
	shows()
}
