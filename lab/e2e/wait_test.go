package e2e

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// waitPart returns the objects whose kinds do, or do not, end in one of the suffixes.
func waitPart(objects []*unstructured.Unstructured, with bool, suffixes ...string) []byte {
	return testaddon.YAML(slices.DeleteFunc(slices.Clone(objects), func(o *unstructured.Unstructured) bool {
		return with != slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(o.GetKind(), suffix) })
	})...)
}

func TestWaitStartsBeforeAnAddOnAndOutlastsTheGapsInItsInstallation(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "awaited"}.Complete()
	user := newOperator(t, c).user
	p := waitStart(t, user.Kubeconfig, "wait", addon.Group).says("no CRD or APIService serves " + addon.Group)

	labCheck(t, c.Apply(t.Context(), waitPart(addon.Objects(), false, "WebhookConfiguration", "Definition")))
	labCheck(t, c.Apply(t.Context(), waitPart(addon.Objects(), true, "Definition")))
	p.says("Deployment awaited-system/awaited, which may create one, is not ready")

	lift := c.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Refuse})
	labCheck(t, c.Apply(t.Context(), waitPart(addon.Objects(), true, "WebhookConfiguration")))
	p.says("9443")
	lift()
	p.exits(0, "The API "+addon.Group+" is ready", "through 1 mutating webhook, 1 validating webhook")

	labCheck(t, labProbe(c, addon, 1)(t.Context()))
	if err := labProbe(c, addon, -1)(t.Context()); err == nil {
		t.Error("an invalid Widget is accepted after the wait")
	}
	doctorWroteNothing(t, c, user)
}

func TestWaitIsNotFooledByWebhooksThatFailOpen(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "lenient", FailOpen: true, Image: lab.UnpullableImage}.Complete()
	doctorApply(t, c, addon, "failurePolicy: Fail", "failurePolicy: Ignore")
	p := waitStart(t, c.Kubeconfig, "wait", addon.Group).says(lab.UnpullableImage)
	waitStart(t, c.Kubeconfig, "wait", addon.Group, "--timeout", "3s", "-o", "json").exits(1, `"converged":false`)

	addon.Image = ""
	doctorApply(t, c, addon, "failurePolicy: Fail", "failurePolicy: Ignore")
	p.exits(0, "validate."+addon.Group+" has a ready pod and a CA, but could not be tested")
	labCheck(t, labProbe(c, addon, 1)(t.Context()))
}

func TestWaitFollowsABundleThroughConversionAndItsAggregatedAPI(t *testing.T) {
	t.Parallel()
	c, addon := fresh(t, lab.Options{}), testaddon.Options{Release: 2, APIService: true}.Complete()
	p := waitStart(t, c.Kubeconfig, "wait", "--bundle", "widgets").says("there is no bundle widgets")
	newOperator(t, c).apply(bundleOf("widgets", addon.Manifest()), slipway.ApplyOptions{})
	p.exits(0, "through 1 aggregated API, 1 mutating webhook, 1 validating webhook, 1 conversion webhook")

	t.Run("its role is enough", func(t *testing.T) {
		user := doctorUser(t, c, "waiter", "wait.yaml", "slipway-wait")
		waitStart(t, user.Kubeconfig, "wait", addon.Group).exits(0, "not all of it could be tested", "conversion webhook of "+addon.CRD())
		waitStart(t, user.Kubeconfig, "wait", "metrics."+addon.Group).exits(0, "through 1 aggregated API")
		doctorWroteNothing(t, c, user)
	})
	t.Run("a caller without rights is told so", func(t *testing.T) {
		user, err := c.User("stranger")
		labCheck(t, err)
		waitStart(t, user.Kubeconfig, "wait", addon.Group).exits(1, "cannot list")
	})
	t.Run("a dead conversion webhook alone holds it up", func(t *testing.T) {
		doctorDelete(t, c, kinds.Mutating, "", addon.Name)
		doctorDelete(t, c, kinds.Validating, "", addon.Name)
		doctorPatch(t, c, kinds.CRD, "", addon.CRD(), `{"spec": {"conversion": {"webhook": {"clientConfig": {"service": {"port": 444}}}}}}`)
		p := waitStart(t, c.Kubeconfig, "wait", addon.Group).says("has no port 444")
		labCheck(t, p.cmd.Process.Signal(os.Interrupt))
		p.exits(1)
	})
}

const waitTenant = `---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: tenant, namespace: default},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cert-manager-edit}, subjects: [{kind: User, name: tenant}]}`

func TestWaitKnowsWhatCertManagerIsMadeOfAndCleansUpAfterIssuing(t *testing.T) {
	t.Parallel()
	c, manifest := fresh(t, lab.Options{}), certmanagerManifest(t, certchart.Version)
	labCheck(t, c.Apply(t.Context(), testaddon.YAML(doctorWorld(t, manifest).OfKind(kinds.CRD)...)))
	p := waitStart(t, c.Kubeconfig, "wait", "cert-manager", "--issue").says("there is no mutating webhook for cert-manager.io")
	reading := waitStart(t, doctorUser(t, c, "waiter", "wait.yaml", "slipway-wait").Kubeconfig, "wait", "cert-manager")
	labCheck(t, c.Apply(t.Context(), manifest, []byte(waitTenant)))
	reading.exits(0, "not all of it could be tested")
	if status, err := certmanager.Check(t.Context(), c.Config); err != nil || !status.Answers {
		t.Errorf("after a wait that only reads, the API does not answer: %+v, %v", status, err)
	}
	p.exits(0, "The API cert-manager.io is ready", "A sample Certificate is ready")
	waitLeftNothing(t, c)

	tenant, err := c.User("tenant")
	labCheck(t, err)
	waitStart(t, tenant.Kubeconfig, "wait", "cert-manager").exits(0, "its webhook rejects an invalid test object")

	doctorPatch(t, c, kinds.Deployment, "cert-manager", "cert-manager", `{"spec": {"replicas": 0}}`)
	labEventually(t, func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods("cert-manager").List(ctx, metav1.ListOptions{LabelSelector: "app=cert-manager"})
		if err == nil && len(pods.Items) > 0 {
			return errors.New("the controller still runs")
		}
		return err
	})
	p = waitStart(t, c.Kubeconfig, "wait", "cert-manager", "--issue").says("Deployment cert-manager/cert-manager is scaled to zero")
	labCheck(t, p.cmd.Process.Signal(os.Interrupt))
	p.exits(1)
	waitLeftNothing(t, c)
}

func waitLeftNothing(t *testing.T, c *lab.Cluster) {
	t.Helper()
	certs := schema.GroupVersion{Group: "cert-manager.io", Version: "v1"}
	for _, resource := range []schema.GroupVersionResource{
		certs.WithResource("issuers"), certs.WithResource("certificates"), certs.WithResource("certificaterequests"), {Version: "v1", Resource: "secrets"},
	} {
		list, err := c.Dynamic.Resource(resource).Namespace("default").List(t.Context(), metav1.ListOptions{})
		labCheck(t, err)
		for _, o := range list.Items {
			if strings.HasPrefix(o.GetName(), "slipway") {
				t.Errorf("%s %s is left", o.GetKind(), o.GetName())
			}
		}
	}
}
