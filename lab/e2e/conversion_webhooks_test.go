package e2e

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// These tests hold what happens where an add-on's admission webhooks stand in the way of its conversion.

func (s removeScene) wantAllProven(result *slipway.Result) {
	s.Helper()
	if at := slices.IndexFunc(result.Warnings, func(w slipway.Cause) bool { return w.ID == "unproven" }); at >= 0 {
		s.Errorf("the run warns: %s", result.Warnings[at])
	}
}

func TestConversionIsProvenThoughAdmissionDeniesEverySample(t *testing.T) {
	t.Parallel()
	for name, version := range map[string]string{"in the stored version": "v2", "in the other version": "v1"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newRemoveScene(t)
			// The schema takes only negative sizes, and the webhook denies them.
			manifest := strings.NewReplacer(
				"{type: integer}", "{type: integer, maximum: -1, default: -1}", "apiVersions: [v2]", "apiVersions: ["+version+"]", "-v2 }", "-"+version+" }",
			).Replace(string(s.addon(testaddon.Options{Release: 2}).Manifest()))
			s.wantAllProven(s.apply(manifest))
		})
	}
}

func TestWebhooksWhoseOldPathsAreGoneChangeWithoutWaitingForStorage(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	// The stand-in answers on any path, and release 2 only on its own.
	old := s.addon(testaddon.Options{Image: "lab.example/legacy:1"})
	s.apply(strings.ReplaceAll(string(old.Manifest()), "-v1 }", "-legacy }"))
	next := string(s.addon(testaddon.Options{Release: 2}).Manifest())

	plan, err := s.op.Plan(t.Context(), s.bundle(next), slipway.ApplyOptions{})
	labCheck(t, err)
	for _, step := range plan.Steps {
		for _, need := range step.Needs {
			if step.Action != "apply" || step.Object.Kind != "MutatingWebhookConfiguration" || need.Step == 0 {
				continue
			}
			if needed := plan.Steps[need.Step-1]; needed.Object.Kind == "CustomResourceDefinition" && needed.Action != "probe" {
				t.Errorf("the webhook waits for: %s", needed.Summary)
			}
		}
	}
	s.wantAllProven(s.apply(next))
}

func TestDeleteKeepsAnObjectThatTheAddOnsWebhookDenies(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	addon := s.addon(testaddon.Options{NoFinalizer: true})
	s.apply(string(testaddon.YAML(upgradeFind(addon.Objects(), "CustomResourceDefinition", ""))))
	s.set(s.widget(addon, "v1", "users", -7))
	s.apply(string(addon.At(2).Manifest()))

	s.wantKept(s.delete(), removeWidgetCRD, "holds-data")
	s.wantNothingPointsAt(addon.Namespace)
	s.wantSize(removeUsers, -7)
}

func TestRollbackGoesBackToACRDThatServesTwoVersionsWithoutConversion(t *testing.T) {
	t.Parallel()
	s := newRemoveScene(t)
	addon := s.addon(testaddon.Options{Release: 2, NoFinalizer: true})
	objects := addon.Objects()
	unstructured.RemoveNestedField(upgradeFind(objects, "CustomResourceDefinition", "").Object, "spec", "conversion")
	s.apply(string(testaddon.YAML(objects...)))
	s.set(s.widget(addon, "v2", "users", 7))
	s.apply(string(addon.Manifest()))

	result, err := s.op.Rollback(t.Context(), s.name, 0, slipway.ApplyOptions{RunOptions: slipway.RunOptions{Timeout: runLimit}})
	if err != nil {
		t.Fatalf("%v\n%s", err, troubleIn(result))
	}
	s.wantSize(removeUsers, 7)
}
