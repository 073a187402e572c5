package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// doctorObject waits until a waiting run would be given this cause for an object.
func doctorObject(t testing.TB, c *lab.Cluster, r kinds.Resource, namespace, name string, want diagnose.ID) (f *diagnose.Finding) {
	t.Helper()
	client := doctorClient(t, c.Config)
	labEventually(t, func(ctx context.Context) error {
		live, err := doctorGet(ctx, c, r, namespace, name)
		if err != nil {
			return err
		}
		if f = examine.Object(ctx, client, live); !f.Is(want) {
			return fmt.Errorf("%s %s: found %+v, want %s", r.Kind, name, f, want)
		}
		return nil
	})
	return f
}

// doctorNamesTheDownAPIService needs an add-on whose pod cannot be scheduled, while the namespaces shop and blog are deleted.
func doctorNamesTheDownAPIService(t *testing.T, c *lab.Cluster, addon testaddon.Options) {
	doctorObject(t, c, kinds.Namespace, "", "shop", diagnose.Unschedulable)
	down := doctorFinds(t, c, "unschedulable")[0]
	doctorSays(t, down, "APIService v1.metrics."+addon.Group, "Namespace/shop", "Namespace/blog", "node affinity/selector")
	if len(down.AutoFixes) > 0 {
		t.Errorf("a backend that is only down is fixed by %v", down.AutoFixes)
	}
}

// doctorNamesTheGoneAPIService follows, once the add-on's own namespace is deleted too.
func doctorNamesTheGoneAPIService(t *testing.T, c *lab.Cluster, addon testaddon.Options) {
	gone := doctorFinds(t, c, "backend-gone")[0]
	doctorSays(t, gone, "APIService v1.metrics."+addon.Group)
	if slices.Sort(gone.Held); !slices.Equal(gone.Held, []string{"blog", "shop", addon.Namespace}) || len(doctorFixes[diagnose.Unregister](gone)) != 3 {
		t.Errorf("it holds %v, and is fixed by %v", gone.Held, gone.AutoFixes)
	}
}

const doctorDenyUpdates = `
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: frozen}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [frozen.example.test], apiVersions: ["*"], resources: [widgets], operations: [UPDATE]}]},
  validations: [{expression: "false", message: widgets are frozen}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: frozen}, spec: {policyName: frozen, validationActions: [Deny]}}`

func TestDoctorFindsWhatHoldsANamespaceOrACRD(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	install := func(name string, release int) testaddon.Options {
		addon := testaddon.Options{Name: name, Release: release}.Complete()
		addon.Keys = doctorKeys(t, addon, pki.Subject{})
		labInstall(t, c, addon)
		labCheck(t, c.Apply(t.Context(), doctorNamespace(name), testaddon.YAML(addon.Widget("v1", name, "mine", 1))))
		return addon
	}
	unregister := func(addon testaddon.Options) {
		doctorDelete(t, c, kinds.Mutating, "", addon.Name)
		doctorDelete(t, c, kinds.Validating, "", addon.Name)
	}
	labCheck(t, c.Apply(t.Context(), []byte("---"+doctorDenyUpdates)))
	gone, down, frozen, converted := install("gone", 1), install("down", 1), install("frozen", 1), install("converted", 1)

	unregister(gone)
	unregister(down)
	doctorDelete(t, c, kinds.Deployment, gone.Namespace, gone.Name)
	doctorPatch(t, c, kinds.Deployment, down.Namespace, down.Name, `{"spec": {"replicas": 0}}`)
	labAwaitNoPods(t, c, gone.Namespace)
	labAwaitNoPods(t, c, down.Namespace)
	for _, addon := range []testaddon.Options{gone, down, frozen} {
		doctorDelete(t, c, kinds.Namespace, "", addon.Name)
	}
	findings := doctorFinds(t, c, "deletion-denied", "finalizer-orphaned", "scaled-to-zero")
	doctorSays(t, findings[0], "widgets are frozen", frozen.Finalizer(), "Namespace/frozen")
	doctorSays(t, findings[1], gone.Finalizer(), "Widget gone/mine", "Namespace/gone")
	doctorSays(t, findings[2], "Deployment down-system/down", "Namespace/down")
	if fixes := doctorFixes[diagnose.RemoveFinalizer](findings[1]); len(fixes) != 1 || fixes[0].Finalizer != gone.Finalizer() || len(findings[2].AutoFixes) > 0 {
		t.Errorf("the fixes are %v and %v", findings[1].AutoFixes, findings[2].AutoFixes)
	}
	doctorObject(t, c, kinds.Namespace, "", "gone", diagnose.FinalizerOrphaned)

	// The object stays stored in v1, and the backend that would convert it never comes.
	unregister(converted)
	doctorDelete(t, c, kinds.Deployment, converted.Namespace, converted.Name)
	labAwaitNoPods(t, c, converted.Namespace)
	converted.Image = lab.UnpullableImage
	doctorApply(t, c, converted.At(2))
	doctorDelete(t, c, kinds.CRD, "", converted.CRD())
	doctorDelete(t, c, kinds.CRD, "", gone.CRD())
	doctorObject(t, c, kinds.CRD, "", converted.CRD(), diagnose.ImagePull)
	findings = doctorFinds(t, c, "deletion-denied", "finalizer-orphaned", "image-pull", "scaled-to-zero")
	doctorSays(t, findings[1], "CustomResourceDefinition/"+gone.CRD()+" is stuck terminating")
	doctorSays(t, findings[2], "CustomResourceDefinition/"+converted.CRD()+" is stuck terminating", "cannot be read or written")
}
