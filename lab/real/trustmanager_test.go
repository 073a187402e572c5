package real

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/platform"
)

const trustManager module = "trust-manager"

// trustPlatform lists the bundle that comes second first. The public CAs come in an image with no Go module, and are left out.
const trustPlatform = `
bundles:
  - name: trust-manager
    namespace: cert-manager
    sources:
      - chart: %s
        values: {defaultPackage: {enabled: false}, app: {logLevel: %d}}
      - path: trust.yaml
  - name: cert-manager
    namespace: cert-manager
    sources:
      - chart: %s
        values: {crds: {enabled: true}, global: {logLevel: %[2]d}}
`

// trustedCA is a CA that cert-manager issues, and a Bundle that hands it to every namespace.
const trustedCA = `
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: root}, spec: {selfSigned: {}}}
---
{apiVersion: cert-manager.io/v1, kind: Certificate, metadata: {name: root}, spec: {isCA: true, commonName: root, secretName: root-ca, issuerRef: {name: root}}}
---
{apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, metadata: {name: company}, spec: {sources: [{secret: {name: root-ca, key: ca.crt}}], target: {configMap: {key: %s}}}}
`

// The upgrade changes both charts' values, so that every pod is replaced, and the key that the Bundle writes.
func TestTrustManager(t *testing.T) {
	certManagerChart, err := certchart.Dir(t.Context(), t.TempDir(), certchart.Version)
	check(t, err)
	load := func(logLevel int, key string) slipway.Platform {
		dir := t.TempDir()
		text := fmt.Appendf(nil, trustPlatform, trustManager.path(t, "deploy/charts/trust-manager"), logLevel, certManagerChart)
		check(t, os.WriteFile(filepath.Join(dir, platform.DefaultFile), text, 0o600))
		check(t, os.WriteFile(filepath.Join(dir, "trust.yaml"), fmt.Appendf(nil, trustedCA, key), 0o600))
		file, err := platform.Load(t.Context(), filepath.Join(dir, platform.DefaultFile))
		check(t, err)
		t.Cleanup(func() { _ = file.Close() })
		bundles, err := file.Platform(t.Context(), "")
		check(t, err)
		return bundles
	}
	from, to := load(1, "ca.crt"), load(2, "roots.pem")
	life{
		programs: []lab.Program{trustManager.plays(t, "trust-manager")},
		install:  applyingPlatform(from), upgrade: applyingPlatform(to),
		remove: func(ctx context.Context, c *slipway.Client, common slipway.RunOptions) (*slipway.Result, error) {
			return asOne(c.DeletePlatform(ctx, to, slipway.PlatformOptions{RunOptions: common}, slipway.DeleteOptions{}))
		},
		usersObjects: `{apiVersion: trust.cert-manager.io/v1alpha1, kind: Bundle, metadata: {name: mine},
  spec: {sources: [{secret: {name: root-ca, key: ca.crt}}], target: {configMap: {key: mine.pem}}}}
---` + "\n" + certchart.Issuers,
		installed: func(s *scene) { s.wantTrusted("ca.crt") },
		upgraded:  func(s *scene) { s.wantTrusted("roots.pem") },
	}.run(t)
}

func applyingPlatform(p slipway.Platform) run {
	return func(ctx context.Context, c *slipway.Client, common slipway.RunOptions) (*slipway.Result, error) {
		return asOne(c.ApplyPlatform(ctx, p, slipway.PlatformOptions{RunOptions: common}))
	}
}

// asOne joins the results of a platform's bundles.
func asOne(all *slipway.PlatformResult, err error) (*slipway.Result, error) {
	one := &slipway.Result{Converged: all.Converged, Warnings: all.Warnings}
	for _, r := range all.Bundles {
		one.Objects, one.Warnings, one.Refusals = append(one.Objects, r.Objects...), append(one.Warnings, r.Warnings...), append(one.Refusals, r.Refusals...)
	}
	return one, err
}

// wantTrusted holds that the CA has reached another namespace by the time that the run ends.
func (s *scene) wantTrusted(key string) {
	s.Helper()
	target := s.object(configMaps, "default/company")
	if target == nil {
		s.Fatal("the run has ended, and the Bundle has no ConfigMap")
	}
	if pem, _, _ := unstructured.NestedString(target.Object, "data", key); !strings.Contains(pem, "BEGIN CERTIFICATE") {
		s.Errorf("the run has ended, and the Bundle's ConfigMap has no certificate in %s: %v", key, target.Object["data"])
	}
}
