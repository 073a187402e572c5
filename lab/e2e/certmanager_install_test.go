package e2e

import (
	"bytes"
	"os"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
)

func TestCertManagerInstallsWhereKubeSystemRefusesLeases(t *testing.T) {
	t.Parallel()
	for name, from := range map[string]func(testing.TB) string{
		"chart":    certmanagerChart,
		"manifest": func(t testing.TB) string { return corpus(t, "cert-manager/v1.21.1.yaml") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			policy := labRead(t, scenario(t, "managed-kube-system.yaml"))
			install := []string{"install", "cert-manager", "--from", from(t), "-f", scenario(t, "issuers.yaml")}
			slipwayBinary(t)
			c := fresh(t, lab.Options{})
			o := newOperator(t, c)
			labCheck(t, c.Apply(t.Context(), policy))
			certmanagerRun(o, 0, install, "Installing cert-manager v1.21.", "leader election and its Roles are in namespace cert-manager")
			certmanagerIssued(t, c, "default", "web-tls")
			roles, err := c.Client.RbacV1().Roles("kube-system").List(t.Context(), metav1.ListOptions{LabelSelector: "slipway.dev/bundle"})
			if err != nil || len(roles.Items) > 0 {
				t.Errorf("kube-system has Roles of the bundle: %v, %v", roles, err)
			}
			certmanagerQuietly(o, func() { certmanagerRun(o, 0, install, "the existing installation", "Changed for managed-kube-system") })

			overlay := append(slices.Clip(install), "--platform", "eks-overlay")
			certmanagerQuietly(o, func() { certmanagerRun(o, 0, append(overlay, "--dry-run"), "host network", "cert-manager-webhook") })
			if name == "chart" {
				certmanagerRun(o, 0, overlay, "host network", "port 10260")
				if pod := certmanagerDeployment(t, c, "cert-manager", "cert-manager-webhook").Spec.Template.Spec; !pod.HostNetwork || pod.Containers[0].Ports[0].ContainerPort != 10260 {
					t.Errorf("the webhook's pod is %+v", pod)
				}
				certmanagerQuietly(o, func() { certmanagerRun(o, 0, install, "Changed for eks-overlay") })
			}
		})
	}
}

func TestCertManagerInstallKeepsItsVersionAndKnowsTheRisks(t *testing.T) {
	t.Parallel()
	mirror := chartServe(t, "v1.11.1", "v1.12.17", "v1.19.0")
	c := fresh(t, lab.Options{})
	o := newOperator(t, c)
	install := func(code int, args string, words ...string) {
		t.Helper()
		certmanagerRun(o, code, append([]string{"install", "cert-manager", "--from", mirror.URL, "--image-registry", "mirror.test:5000/quay", "--set", "installCRDs=true"}, strings.Fields(args)...), words...)
	}
	certmanagerQuietly(o, func() { install(1, "", "v1.19.0 has a known problem", "v1.19.6") })
	install(0, "--version 1.11.1", "Installing cert-manager v1.11.1", "supports Kubernetes 1.21 to 1.27", "is not tested with this release")
	controller := certmanagerDeployment(t, c, "cert-manager", "cert-manager").Spec.Template.Spec.Containers[0]
	if text := controller.String(); strings.Contains(text, "quay.io") || controller.Image != "mirror.test:5000/quay/jetstack/cert-manager-controller:v1.11.1" {
		t.Errorf("the controller is %s", text)
	}
	certmanagerQuietly(o, func() {
		install(0, "", "Applying cert-manager v1.11.1 to")
		install(1, "--version v1.19.0", "must go through v1.12.17 first")
		install(1, "--name other", "would be a second installation")
		install(2, "--version v1.18.0", "no version v1.18.0")
		install(0, "--version v1.12.17 --dry-run", "Upgrading cert-manager from v1.11.1 to v1.12.17")
		older := labFile(t, "old.yaml", certmanagerManifest(t, "v1.10.2"))
		certmanagerRun(o, 1, []string{"install", "cert-manager", "--from", older}, "pass --version v1.10.2 to downgrade")
		certmanagerRun(o, 2, []string{"install", "cert-manager", "--from", older, "--version", "v1.11.1"}, "holds cert-manager v1.10.2, not v1.11.1")
	})
}

func TestCertManagerTableCallsTestedOnlyWhatTheLabRuns(t *testing.T) {
	t.Parallel()
	controlPlane, err := os.ReadFile("../controlplane/go.mod")
	labCheck(t, err)
	for _, release := range certmanager.Releases() {
		for _, kubernetes := range release.Tested {
			if release.Version != certchart.Version || !bytes.Contains(controlPlane, []byte("k8s.io/kubernetes v"+kubernetes+".")) {
				t.Errorf("the lab does not run %s on Kubernetes %s", release.Version, kubernetes)
			}
		}
	}
}
