package e2e

import (
	"context"
	"os/exec"
	"testing"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

const labIngress = `
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: shop
  annotations: {cert-manager.io/cluster-issuer: demo}
spec:
  defaultBackend: {service: {name: shop, port: {number: 80}}}
  tls: [{hosts: [shop.example.test], secretName: shop-tls}]
`

func TestLabRunsRealCertManager(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	manifest, err := certchart.Manifest(t.Context(), certchart.Version)
	labCheck(t, err)
	c := fresh(t, lab.Options{})
	labCheck(t, c.Apply(t.Context(), manifest, []byte(certchart.Issuers), []byte(labIngress)))
	labAwaitSecret(t, c, "default", certchart.IssuedSecret)
	labAwaitSecret(t, c, "default", "shop-tls")
	addon := testaddon.Options{Release: 2, CertManager: true, APIService: true}.Complete()
	labInstall(t, c, addon)
	labEventually(t, func(ctx context.Context) error {
		return c.Client.Discovery().RESTClient().Get().AbsPath("/apis/metrics." + addon.Group + "/v1/readings").Do(ctx).Error()
	})
}

func TestLabPassesTheStartUpCheckOfARealHelmInstall(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	helm, home := helmBinary(t), t.TempDir()
	chart, err := certchart.Dir(t.Context(), home, certchart.Version)
	labCheck(t, err)
	issuers := labRead(t, scenario(t, "issuers.yaml"))
	c := fresh(t, lab.Options{})
	cmd := exec.CommandContext(t.Context(), helm, "install", "cm", chart, "--namespace=certs", "--create-namespace", "--set=crds.enabled=true", "--timeout=2m")
	cmd.Env = []string{"HOME=" + home, "KUBECONFIG=" + c.Kubeconfig}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("helm install: %v\n%s", err, output)
	}
	labAwaitEvent(t, c, "certs", "Job completed")
	labCheck(t, c.Apply(t.Context(), issuers))
	labAwaitSecret(t, c, "default", "web-tls")
}

func TestLabRunsOnTheOldestKubernetes(t *testing.T) {
	onlyInSweep(t)
	t.Parallel()
	options, manifest := oldest(t), labRead(t, corpus(t, "cert-manager/v0.15.1.yaml"))
	c := fresh(t, options)
	labCheck(t, c.Apply(t.Context(), manifest))
	labInstall(t, c, testaddon.Options{Release: 2, APIService: true})
	labCheck(t, c.AwaitRollout(t.Context(), ""))
	labEventually(t, func(ctx context.Context) error { return labAllWired(ctx, c) })
	labCheck(t, c.Apply(t.Context(), []byte("{apiVersion: cert-manager.io/v1alpha3, kind: Issuer, metadata: {name: old}, spec: {selfSigned: {}}}")))
}
