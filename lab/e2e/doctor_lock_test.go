package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/internal/stream"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

const doctorManagedPolicy = `---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: managed}, spec: {
  matchConstraints: {resourceRules: [{apiGroups: [coordination.k8s.io], apiVersions: [v1], resources: [leases], operations: [CREATE, UPDATE]}]},
  validations: [{expression: "request.namespace != 'kube-system' || request.userInfo.username == 'system:apiserver'",
    message: 'the namespace "kube-system" is managed', reason: Forbidden}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: managed}, spec: {policyName: managed, validationActions: [Deny]}}`

// doctorWorld returns manifests as a bundle that has yet to be applied.
func doctorWorld(t testing.TB, manifests ...[]byte) *wiring.World {
	t.Helper()
	objects, err := stream.Decode(manifests...)
	labCheck(t, err)
	return wiring.New(objects, nil, nil)
}

// doctorPredicts waits until a bundle is certain to fail for exactly these causes.
func doctorPredicts(t testing.TB, c *lab.Cluster, manifest []byte, want ...string) {
	t.Helper()
	client, world := doctorClient(t, c.Config), doctorWorld(t, manifest)
	labEventually(t, func(ctx context.Context) error {
		certain, likely := examine.Predict(ctx, client, world)
		if !slices.EqualFunc(certain, want, func(cause event.Cause, id string) bool { return cause.ID == id }) || len(likely) > 0 {
			return fmt.Errorf("certain: %v, likely: %v; want %v", certain, likely, want)
		}
		return nil
	})
}

// doctorRefusesToApply holds that a run names the lock and the fix before its first write.
func doctorRefusesToApply(t *testing.T, c *lab.Cluster, manifest []byte) {
	t.Helper()
	doctorPredicts(t, c, manifest, "lock-refused", "lock-refused")
	file := filepath.Join(t.TempDir(), "cert-manager.yaml")
	labCheck(t, os.WriteFile(file, manifest, 0o600))
	user, err := c.User("installer", lab.Admins)
	labCheck(t, err)
	output := doctorExits(t, 1, user.Kubeconfig, "apply", "cert-manager", "-f", file)
	for _, words := range []string{"a Lease in kube-system", "--leader-election-namespace=cert-manager", "slipway install cert-manager"} {
		if !strings.Contains(output, words) {
			t.Errorf("%q is not in:\n%s", words, output)
		}
	}
	if _, err := doctorGet(t.Context(), c, kinds.Namespace, "", "cert-manager"); err == nil {
		t.Error("it has started to install")
	}
}

func doctorMoveLock(manifest []byte) []byte {
	return bytes.ReplaceAll(manifest, []byte("kube-system"), []byte("cert-manager"))
}

func TestDoctorTracesAnEmptyCAToTheLockThatAnAuthorizerRefuses(t *testing.T) {
	t.Parallel()
	c, manifest := fresh(t, lab.Options{ManagedKubeSystem: true}), certmanagerManifest(t, certchart.Version)
	doctorPredicts(t, c, doctorMoveLock(manifest))
	doctorRefusesToApply(t, c, manifest)
	labCheck(t, c.Apply(t.Context(), manifest))
	f := doctorFinds(t, c, "lock-refused")[0]
	doctorSays(t, f, "cert-manager-cainjector", "a Lease in kube-system", "the platform manages", "caBundle", "--leader-election-namespace=cert-manager",
		"Deployment cert-manager/cert-manager does no work until it becomes leader")

	client := doctorClient(t, c.Config)
	if f := examine.Endpoint(t.Context(), client, f.Endpoints[0], ""); !f.Is(diagnose.LockRefused) {
		t.Errorf("a run that waits for the CA is told %+v", f)
	}
	for _, w := range doctorWorld(t, manifest).Workloads() {
		if f := examine.Controller(t.Context(), client, w); f.Is(diagnose.LockRefused) == strings.HasSuffix(w.ID.Name, "webhook") {
			t.Errorf("of %s, a run is told %+v", w.ID, f)
		}
	}
	t.Run("repair injects the CA that the injector cannot", func(t *testing.T) { repairInjectsTheCA(t, c) })
}

func TestDoctorLooksPastAStuckHelmReleaseToTheLockThatAPolicyRefuses(t *testing.T) {
	t.Parallel()
	helm, c := helmBinary(t), fresh(t, lab.Options{})
	labCheck(t, c.Apply(t.Context(), []byte(doctorManagedPolicy)))
	doctorRefusesToApply(t, c, certmanagerManifest(t, certchart.Version))
	chart, err := certchart.Dir(t.Context(), t.TempDir(), certchart.Version)
	labCheck(t, err)
	install := exec.CommandContext(t.Context(), helm, "install", "certs", chart, "--kubeconfig", c.Kubeconfig,
		"--namespace", "cert-manager", "--create-namespace", "--set", "crds.enabled=true", "--timeout", "8s")
	if output, err := install.CombinedOutput(); err == nil || !bytes.Contains(output, []byte("post-install")) {
		t.Fatalf("Helm did not fail in its hook: %v\n%s", err, output)
	}
	findings := doctorFinds(t, c, "helm-stuck", "lock-refused")
	doctorSays(t, findings[0], "Helm release cert-manager/certs is failed", "Job cert-manager/certs-cert-manager-startupapicheck", "the cause is lock-refused")
	doctorSays(t, findings[1], "a Lease in kube-system", "the platform manages", "Helm release cert-manager/certs cannot finish")

	// Under a role that allows no dry-run, the denial is read from the controllers' logs.
	waitStart(t, doctorUser(t, c, "reader", "doctor.yaml", "slipway-doctor").Kubeconfig, "doctor").exits(1, "[lock-refused]")
}

func TestDoctorFollowsACAThroughItsSourceAndItsInjector(t *testing.T) {
	t.Parallel()
	c, manifest := fresh(t, lab.Options{}), certmanagerManifest(t, certchart.Version)
	// A namespace override has moved the Roles, and not the flag.
	overridden := bytes.ReplaceAll(manifest, []byte("namespace: kube-system"), []byte("namespace: cert-manager"))
	doctorPredicts(t, c, overridden, "lock-no-role", "lock-no-role")
	labCheck(t, c.Apply(t.Context(), overridden))
	doctorSays(t, doctorFinds(t, c, "lock-no-role")[0], "kube-system", "ServiceAccount cert-manager/cert-manager-cainjector", "--leader-election-namespace=cert-manager")

	doctorPredicts(t, c, doctorMoveLock(manifest))
	labCheck(t, c.Apply(t.Context(), doctorMoveLock(manifest)))
	addon := testaddon.Options{CertManager: true}.Complete()
	labInstall(t, c, addon)
	doctorFinds(t, c)

	doctorPatch(t, c, kinds.Validating, "", addon.Name, `{"metadata": {"annotations": {"cert-manager.io/inject-ca-from": "system/widgets"}}}`)
	doctorSays(t, doctorFinds(t, c, "risk:wrong-namespace")[0], "Certificate system/widgets", "widgets-system/widgets")
	doctorApply(t, c, addon)

	doctorPatch(t, c, kinds.Deployment, "cert-manager", "cert-manager-cainjector", `{"spec": {"replicas": 0}}`)
	doctorFinds(t, c, "risk:scaled-to-zero")
	labEventually(t, func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods("cert-manager").List(ctx, metav1.ListOptions{LabelSelector: "app=cainjector"})
		if err == nil && len(pods.Items) > 0 {
			return errors.New("the injector still runs")
		}
		return err
	})
	doctorDelete(t, c, kinds.Secret, addon.Namespace, addon.Name+"-tls")
	labAwaitSecret(t, c, addon.Namespace, addon.Name+"-tls")
	labCheck(t, c.Client.CoreV1().Pods(addon.Namespace).DeleteCollection(t.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	labFailsWith(t, "x509", labProbe(c, addon, 1))
	f := doctorFinds(t, c, "scaled-to-zero")[0]
	doctorSays(t, f, "cert-manager-cainjector", "is out of date: Secret widgets-system/widgets-tls has a different CA")
	if fixes := doctorFixes[diagnose.InjectCA](f); len(fixes) != 2 {
		t.Errorf("its fixes are %v", f.AutoFixes)
	}
}

func TestDoctorPredictsReferencesThatLeadNowhere(t *testing.T) {
	t.Parallel()
	c, addon := shared(t), testaddon.Options{Name: "foreseen", Release: 2, CertManager: true}.Complete()
	edited := func(change func(*unstructured.Unstructured)) []byte {
		objects := addon.Objects()
		for _, object := range objects {
			change(object)
		}
		return testaddon.YAML(objects...)
	}
	move := func(kind string) []byte {
		return edited(func(o *unstructured.Unstructured) {
			if o.GetKind() == kind {
				o.SetNamespace("foreseen-elsewhere")
			}
		})
	}
	rename := func(kind string) []byte {
		return edited(func(o *unstructured.Unstructured) {
			if o.GetKind() == kind {
				o.SetName("other")
			}
		})
	}
	doctorPredicts(t, c, addon.Manifest())
	doctorPredicts(t, c, move("Service"), "wrong-namespace")
	doctorPredicts(t, c, move("Certificate"), "wrong-namespace")
	doctorPredicts(t, c, rename("Service"), "service-missing")
	doctorPredicts(t, c, rename("Certificate"), "ca-source-missing")
}
