package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func labOnly(addon testaddon.Options, kinds ...string) []byte {
	return testaddon.YAML(slices.DeleteFunc(addon.Objects(), func(o *unstructured.Unstructured) bool { return !slices.Contains(kinds, o.GetKind()) })...)
}

func TestLabAddonKeepsDataOnlyIfItIsMigrated(t *testing.T) {
	t.Parallel()
	c, ctx, addon := shared(t), t.Context(), testaddon.Options{Name: "lab-releases"}.Complete()
	v2 := c.Dynamic.Resource(addon.Widgets("v2")).Namespace(addon.Namespace)
	labInstall(t, c, addon)
	labCheck(t, c.Apply(ctx, testaddon.YAML(addon.Widget("v1", addon.Namespace, "migrated", 7), addon.Widget("v1", addon.Namespace, "skipped", 7))))

	labInstall(t, c, addon.At(2))
	labEventually(t, func(ctx context.Context) error {
		_, err := v2.Patch(ctx, "migrated", types.MergePatchType, []byte(`{"spec":{"tier":"gold"}}`), metav1.PatchOptions{})
		return err
	})
	_, err := c.Dynamic.Resource(registry.CRDs).Patch(ctx, addon.CRD(), types.MergePatchType,
		[]byte(`{"spec":{"conversion":{"strategy":"None","webhook":null}}}`), metav1.PatchOptions{})
	labCheck(t, err)
	labFailsWith(t, "lost its size", func(ctx context.Context) error { return labHasSize(v2.Get(ctx, "skipped", metav1.GetOptions{})) })
	labCheck(t, labHasSize(v2.Get(ctx, "migrated", metav1.GetOptions{})))
}

func labHasSize(widget *unstructured.Unstructured, err error) error {
	if err != nil {
		return err
	}
	if size, _ := testaddon.Size(widget); size != 7 {
		return fmt.Errorf("%s lost its size: %v", widget.GetName(), widget.Object["spec"])
	}
	return nil
}

func TestLabAddonsOldPodsDoNotKnowNewPaths(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lab-paths"}
	labInstall(t, c, addon)
	labCheck(t, c.Apply(t.Context(), labOnly(addon.At(2), "CustomResourceDefinition", "MutatingWebhookConfiguration")))
	labFailsWith(t, `failed calling webhook "default.lab-paths.example.test": failed to call webhook: the server could not find`, labProbe(c, addon.At(2), 1))
}

func TestLabAddonIsNotReadyUntilItIsRegistered(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lab-cycle", Release: 3}.Complete()
	labCheck(t, c.Apply(t.Context(), labOnly(addon, "Namespace", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Secret", "Service", "Deployment")))
	labAwaitLog(t, c, addon.Namespace, "not ready: found no webhook configuration")
	labAwaitSecret(t, c, addon.Namespace, addon.Name+"-tls")
	if left, err := c.Unfinished(t.Context(), addon.Namespace); err != nil || len(left) != 1 {
		t.Fatalf("unfinished: %v, %v; want the Deployment", left, err)
	}
	labInstall(t, c, addon)
}

func TestLabAddonsFinalizerNeedsItsPods(t *testing.T) {
	t.Parallel()
	c, ctx, addon := shared(t), t.Context(), testaddon.Options{Name: "lab-finalizer"}.Complete()
	widgets := c.Dynamic.Resource(addon.Widgets("v1")).Namespace(addon.Namespace)
	labInstall(t, c, addon)
	labCheck(t, c.Apply(ctx, testaddon.YAML(addon.Widget("v1", addon.Namespace, "held", 1))))
	labCheck(t, c.Client.AppsV1().Deployments(addon.Namespace).Delete(ctx, addon.Name, metav1.DeleteOptions{}))
	labFailsWith(t, "there is no pod", func(ctx context.Context) error { _, err := labPod(ctx, c, addon.Namespace); return err })
	labCheck(t, widgets.Delete(ctx, "held", metav1.DeleteOptions{}))
	held, err := widgets.Get(ctx, "held", metav1.GetOptions{})
	if err != nil || !slices.Contains(held.GetFinalizers(), addon.Finalizer()) {
		t.Fatalf("got %v, %v; want a Widget that its finalizer holds", held, err)
	}
	labInstall(t, c, addon)
	labFailsWith(t, "not found", func(ctx context.Context) error { _, err := widgets.Get(ctx, "held", metav1.GetOptions{}); return err })
}

func TestLabAddonsVariantsDoWhatTheySay(t *testing.T) {
	t.Parallel()
	c, ctx := shared(t), t.Context()
	addon := testaddon.Options{
		Name: "lab-variants", ChangedSelector: true, RuntimeRegistration: true, RuntimeCRD: true, Hardens: true, ReportsReady: true,
	}.Complete()
	labInstall(t, c, addon)
	labCheck(t, c.Apply(ctx, testaddon.YAML(addon.Gadget(addon.Namespace, "late"), addon.Widget("v1", addon.Namespace, "reports", 1))))
	labEventually(t, func(ctx context.Context) error {
		widget, err := c.Dynamic.Resource(addon.Widgets("v1")).Namespace(addon.Namespace).Get(ctx, "reports", metav1.GetOptions{})
		if err == nil && widget.Object["status"] == nil {
			return errors.New("the Widget has no status")
		}
		return err
	})
	admission := c.Client.AdmissionregistrationV1()
	labEventually(t, func(ctx context.Context) error {
		mutating, err := admission.MutatingWebhookConfigurations().Get(ctx, addon.Name, metav1.GetOptions{})
		if err == nil && *mutating.Webhooks[0].FailurePolicy != "Fail" {
			return errors.New("the webhook still fails open")
		}
		return err
	})
	for range 2 {
		labEventually(t, func(ctx context.Context) error {
			return admission.ValidatingWebhookConfigurations().Delete(ctx, addon.Name+"-runtime", metav1.DeleteOptions{})
		})
	}
}

func TestLabAddonsGuardDeniesAndDeadlocksOnItsOwnPods(t *testing.T) {
	t.Parallel()
	c, ctx := shared(t), t.Context()
	addon := testaddon.Options{Name: "lab-guard"}.Complete()
	labInstall(t, c, addon)
	addon.Guard, addon.GuardNamespaces = true, []string{addon.Namespace}
	labInstall(t, c, addon)
	labFailsWith(t, "is not allowed", labForbidden(c, addon, addon.Namespace))
	// A stopping pod could still admit its successor.
	defer c.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Refuse})()
	labCheck(t, c.Client.CoreV1().Pods(addon.Namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{}))
	labAwaitEvent(t, c, addon.Namespace, `failed calling webhook "guard.`+addon.Group)
}

func TestLabAddonServesTheKeysThatItIsGiven(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lab-keys"}
	rekey := func(subject pki.Subject) {
		var err error
		addon.Keys, err = addon.NewKeys(subject)
		labCheck(t, err)
	}
	rekey(pki.Subject{})
	labInstall(t, c, addon)
	for want, subject := range map[string]pki.Subject{
		"certificate has expired":             {NotAfter: time.Now().Add(-time.Hour)},
		"certificate is valid for other.test": {Hosts: []string{"other.test"}},
	} {
		rekey(subject)
		labCheck(t, c.Apply(t.Context(), addon.Manifest()))
		labFailsWith(t, want, labProbe(c, addon, 1))
	}
}

func TestLabRollingRestartFailsNoRequest(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lab-rolling", Release: 2}.Complete()
	labInstall(t, c, addon)
	other, err := bystander.Start(t.Context(), c.Config, append(bystander.Builtins(addon.Namespace), addon.Traffic("v1", addon.Namespace))...)
	labCheck(t, err)
	defer other.Stop()
	labTraffic(t, other, 20)
	addon.NoFinalizer = true // This changes the pod's arguments.
	labCheck(t, c.Apply(t.Context(), labOnly(addon, "Deployment")))
	// The bystander's own Deployments change all the time, so on a busy machine they are never all rolled out.
	labEventually(t, func(ctx context.Context) error {
		unfinished, err := c.Unfinished(ctx, addon.Namespace)
		if slices.Contains(unfinished, "Deployment/"+addon.Name) {
			return errors.New("the add-on is not rolled out")
		}
		return err
	})
	labTraffic(t, other, 3*bystander.Rate)
	report := other.Stop()
	labCheck(t, report.Err())
	if want := 5 * bystander.Objects; len(report.Written) != want {
		t.Errorf("the bystander wrote %d objects, want %d", len(report.Written), want)
	}
}
