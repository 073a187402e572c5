package e2e

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// repairFlux stands in for Flux with one object, and runs no controller.
const repairFlux = `---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kustomizations.kustomize.toolkit.fluxcd.io}, spec: {
  group: kustomize.toolkit.fluxcd.io, scope: Namespaced, names: {kind: Kustomization, plural: kustomizations},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: addons, namespace: default}, spec: {}}`

func TestDoctorNamesAnAPIServiceAndRepairRemovesItOnlyOnceItsBackendIsGoneAndCanUndoThat(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	addon := repairInstall(t, c, testaddon.Options{APIService: true})
	api := "v1.metrics." + addon.Group
	labCheck(t, c.Apply(t.Context(), doctorNamespace("shop"), doctorNamespace("blog"), []byte(repairFlux), testaddon.YAML(addon.Widget("v1", "default", "mine", 7))))
	doctorPatch(t, c, kinds.APIService, "", api, `{"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "addons", "kustomize.toolkit.fluxcd.io/namespace": "default"}}}`)

	doctorFinds(t, c)
	doctorPatch(t, c, kinds.Deployment, addon.Namespace, addon.Name,
		`{"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}, "template": {"spec": {"nodeSelector": {"disk": "none"}}}}}`)
	doctorFinds(t, c, "unschedulable")
	doctorDelete(t, c, kinds.Namespace, "", "shop")
	doctorDelete(t, c, kinds.Namespace, "", "blog")
	doctorNamesTheDownAPIService(t, c, addon)
	user := newOperator(t, c).user
	waitStart(t, user.Kubeconfig, "repair", "--yes", "unschedulable", "backend-gone").exits(2, "backend-gone matches no finding")
	waitStart(t, user.Kubeconfig, "repair", "--yes", "unschedulable").exits(0, "[unschedulable]", "Nothing was repaired. 1 fault left.")

	doctorDelete(t, c, kinds.Namespace, "", addon.Namespace)
	doctorNamesTheGoneAPIService(t, c, addon)
	waitStart(t, user.Kubeconfig, "repair").exits(2, "delete APIService/"+api, "pass --yes")
	waitStart(t, user.Kubeconfig, "repair", "--dry-run", "-o", "json").exits(0, `"kind":"RepairPlan"`, `"action":"unregister"`)
	waitStart(t, user.Kubeconfig, "repair", "--yes", "--backup", user.Kubeconfig).exits(1, "cannot create the backup")
	doctorWroteNothing(t, c, user)

	p := repairStart(t, c, "--yes").exits(0, "Flux Kustomization default/addons still reconciles", "flux suspend kustomization addons", "No fault is left")
	repairGone(t, c, kinds.Namespace, "shop", "blog", addon.Namespace, "slipway-system")
	repairWhole(t, c, addon, "default", "mine", 7)

	backup := repairBackup(t, p)
	foreign := filepath.Join(t.TempDir(), "foreign.jsonl")
	labCheck(t, os.WriteFile(foreign, []byte(strings.Replace(string(labRead(t, backup)), `"cluster":"`, `"cluster":"other`, 1)), 0o600))
	repairStart(t, c, "--undo", foreign, "--yes").exits(2, "foreign.jsonl:1", "another cluster")
	repairStart(t, c, "--undo", backup).exits(2, "pass --yes")
	repairGone(t, c, kinds.APIService, api)
	for range 2 {
		repairStart(t, c, "--undo", backup, "--yes").exits(0, "3 objects put back. 1 fault left.")
	}
	repairKeeps(t, c, kinds.APIService, api)
	repairKeeps(t, c, kinds.Mutating, addon.Name)
	repairKeeps(t, c, kinds.Validating, addon.Name)
}

func repairSecret(c *lab.Cluster, namespace string) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: "mine-"}}, metav1.CreateOptions{})
		return err
	}
}

func TestRepairSwitchesOffAPolicyOrSkipsACleanUpOnlyWhenItsFindingIsNamed(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	gone, down := repairInstall(t, c, testaddon.Options{Name: "gone"}), repairInstall(t, c, testaddon.Options{Name: "down"})
	shared := gone.Widget("v1", "default", "shared", 3)
	shared.SetFinalizers([]string{"kubernetes.io/other"})
	labCheck(t, c.Apply(t.Context(), doctorNamespace("shop"), doctorNamespace("orphans"), doctorNamespace("waiting"),
		testaddon.YAML(gone.Widget("v1", "orphans", "mine", 1), shared, down.Widget("v1", "waiting", "mine", 2))))
	labCheck(t, repairSecret(c, "shop")(t.Context()))
	doctorDelete(t, c, kinds.Deployment, gone.Namespace, gone.Name)
	doctorPatch(t, c, kinds.Deployment, down.Namespace, down.Name, `{"spec": {"replicas": 0}}`)
	labAwaitNoPods(t, c, gone.Namespace)
	labAwaitNoPods(t, c, down.Namespace)
	for _, name := range []string{"orphans", "waiting"} {
		doctorDelete(t, c, kinds.Namespace, "", name)
	}
	labCheck(t, c.Apply(t.Context(), repairCatchAll(gone, "CREATE, UPDATE, DELETE", "default, slipway-system, shop")))
	labFailsWith(t, "failed calling webhook", repairSecret(c, "default"))
	doctorPatch(t, c, kinds.Validating, "", "gone-runtime", `[{"op": "add", "path": "/webhooks/0/rules/0/scope", "value": "Namespaced"}]`)
	labEventually(t, func(ctx context.Context) error {
		return c.Client.CoreV1().Namespaces().Delete(ctx, "shop", metav1.DeleteOptions{})
	})
	doctorObject(t, c, kinds.Namespace, "", "shop", diagnose.NoEndpoints)
	doctorFinds(t, c, "backend-gone", "finalizer-orphaned", "scaled-to-zero")

	repairStart(t, c, "--yes").exits(0, "slipway repair backend-gone:gone-system/gone", "slipway repair finalizer-orphaned:orphans/mine", "3 faults left")
	repairGone(t, c, kinds.Namespace, "shop")
	repairKeeps(t, c, kinds.Validating, "gone-runtime", down.Name)
	repairWhole(t, c, gone, "orphans", "mine", 1)
	labFailsWith(t, "failed calling webhook", repairSecret(c, "default"))

	labCheck(t, c.Dynamic.Resource(gone.Widgets("v1")).Namespace("default").Delete(t.Context(), "shared", metav1.DeleteOptions{}))
	doctorDelete(t, c, kinds.CRD, "", gone.CRD())
	p := repairStart(t, c, "--yes", "--only", "finalizer-orphaned").exits(0, "the clean-up of "+gone.Finalizer()+" was skipped", "skip it until the run ends", "[scaled-to-zero]")
	repairKeeps(t, c, kinds.Validating, "gone-runtime")
	repairGone(t, c, kinds.Namespace, "orphans", "slipway-system")
	repairWhole(t, c, down, "waiting", "mine", 2)
	live, err := c.Dynamic.Resource(gone.Widgets("v1")).Namespace("default").Get(t.Context(), "shared", metav1.GetOptions{})
	labCheck(t, err)
	if left := live.GetFinalizers(); len(left) != 1 || left[0] != "kubernetes.io/other" {
		t.Errorf("the finalizers that are left are %v", left)
	}
	repairStart(t, c, "--undo", repairBackup(t, p), "--yes").exits(0, "cannot be undone: these objects were deleted", "Widget orphans/mine")

	repairStart(t, c, "--yes", "backend-gone:gone-system/gone").exits(0, "1 fault left")
	labEventually(t, repairSecret(c, "default"))
}

func TestRepairEndsADeadConversionOnlyWhereThatCannotCorruptObjects(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{})
	differing, alike := repairInstall(t, c, testaddon.Options{Name: "differing", Release: 2, NoFinalizer: true}), testaddon.Options{Name: "alike"}.Complete()
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(differing.Widget("v1", "default", "mine", 7))))
	repairMoveAlike(t, c, alike)
	doctorPatch(t, c, kinds.CRD, "", alike.CRD(), `{"spec": {"conversion": {"strategy": "Webhook",
		"webhook": {"conversionReviewVersions": ["v1"], "clientConfig": {"service": {"namespace": "differing-system", "name": "differing"}}}}}}`)
	doctorDelete(t, c, kinds.Deployment, differing.Namespace, differing.Name)
	labAwaitNoPods(t, c, differing.Namespace)
	doctorDelete(t, c, kinds.CRD, "", alike.CRD())
	doctorFinds(t, c, "backend-gone")

	repairStart(t, c, "--yes").exits(0, "would  set the conversion strategy of "+alike.CRD())
	repairKeeps(t, c, kinds.CRD, alike.CRD())
	repairStart(t, c, "--yes", "backend-gone").exits(0, "its CRDs need their conversion webhook", "1 fault left")
	repairGone(t, c, kinds.CRD, alike.CRD())
	labCheck(t, c.Apply(t.Context(), differing.Manifest()))
	repairWhole(t, c, differing, "default", "mine", 7)
}

func TestRepairRestoresABackendFromItsInventoryPastAWebhookOnSecretsAndLeases(t *testing.T) {
	t.Parallel()
	c, addon := fresh(t, lab.Options{}), testaddon.Options{Release: 2}.Complete()
	newOperator(t, c).apply(bundleOf("widgets", addon.Manifest(), repairCatchAll(addon, "CREATE, UPDATE", "slipway-system, "+addon.Namespace)), slipway.ApplyOptions{})
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(addon.Widget("v1", "default", "mine", 7))))
	doctorDelete(t, c, kinds.Deployment, addon.Namespace, addon.Name)
	labAwaitNoPods(t, c, addon.Namespace)
	doctorFinds(t, c, "backend-gone")
	labFailsWith(t, "failed calling webhook", repairSecret(c, "slipway-system"))

	repairStart(t, c, "--yes").exits(0, "apply bundle widgets again from its last revision", "No fault is left")
	repairWhole(t, c, addon, "default", "mine", 7)
	repairKeeps(t, c, kinds.Validating, addon.Name, addon.Name+"-runtime")
	labCheck(t, labProbe(c, addon, 1)(t.Context()))
}
