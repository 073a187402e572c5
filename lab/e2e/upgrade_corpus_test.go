package e2e

import (
	"bytes"
	"context"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// release applies a manifest of the corpus, and checks that a second run would write nothing.
func (s *upgradeScene) release(path string, noWaitFor ...string) *slipway.Result {
	s.t.Helper()
	bundle, options := s.bundle(labRead(s.t, corpus(s.t, path))), s.options()
	options.NoWaitFor = noWaitFor
	result := s.apply(bundle, options)
	s.settled(bundle, options)
	return result
}

func upgradeCertificates(version string) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: "cert-manager.io", Version: version, Resource: "certificates"}
}

// certify applies a user's issuer and certificate, without force. They have only fields that all versions share.
func (s *upgradeScene) certify(version, name string) {
	s.t.Helper()
	objects := upgradeObjects(s.t, fmt.Sprintf(`
apiVersion: cert-manager.io/%[1]s
kind: Issuer
metadata: {name: %[2]s}
spec: {selfSigned: {}}
---
apiVersion: cert-manager.io/%[1]s
kind: Certificate
metadata: {name: %[2]s}
spec: {secretName: %[2]s, dnsNames: [shop.example.test], issuerRef: {name: %[2]s}}
`, version, name))
	for i, plural := range []string{"issuers", "certificates"} {
		resource := upgradeCertificates(version).GroupVersion().WithResource(plural)
		_, err := s.cluster.Dynamic.Resource(resource).Namespace(s.users).Apply(s.t.Context(), name, objects[i], metav1.ApplyOptions{FieldManager: "owner"})
		labCheck(s.t, err)
	}
}

func (s *upgradeScene) issued(name string) []byte {
	s.t.Helper()
	labAwaitSecret(s.t, s.cluster, s.users, name)
	secret, err := s.cluster.Client.CoreV1().Secrets(s.users).Get(s.t.Context(), name, metav1.GetOptions{})
	labCheck(s.t, err)
	return secret.Data["tls.crt"]
}

func TestUpgradeTakesCertManagerThroughItsReleases(t *testing.T) {
	t.Parallel()
	releases := []string{"v1.6.1", "v1.7.1"}
	if *sweep {
		releases = []string{"v1.1.0", "v1.5.3", "v1.6.1", "v1.7.1", "v1.11.1", "v1.21.1"}
	}
	corpus(t, "cert-manager")
	s := newUpgradeScene(t, fresh(t, lab.Options{}), testaddon.Options{})
	s.release("cert-manager/" + releases[0] + ".yaml")
	s.certify("v1", "shop")
	first := s.issued("shop")
	for _, release := range releases[1:] {
		s.release("cert-manager/" + release + ".yaml")
		s.certify("v1", "shop")
	}
	s.certify("v1", "later")
	if s.issued("later"); !bytes.Equal(s.issued("shop"), first) {
		t.Error("the certificate was issued anew")
	}
}

func TestUpgradeTakesCertManagerFromV1alpha2OnTheOldestKubernetes(t *testing.T) {
	t.Parallel()
	onlyInSweep(t)
	corpus(t, "cert-manager")
	s := newUpgradeScene(t, fresh(t, oldest(t)), testaddon.Options{})
	// This release's webhook never starts on the lab, so Slipway would not register its APIService.
	first := labRead(t, corpus(t, "cert-manager/v0.11.0.yaml"))
	labCheck(t, s.cluster.Apply(t.Context(), testaddon.YAML(upgradeFind(upgradeObjects(t, string(first)), "APIService", ""))))
	s.abandon(first, "cert-manager-webhook-tls")
	s.release("cert-manager/v0.15.1.yaml")
	s.gone(registry.APIServices, "", "v1beta1.webhook.cert-manager.io")
	s.certify("v1alpha2", "shop")
	s.certify("v1alpha2", "idle")
	for _, release := range []string{"v0.16.1", "v1.1.0", "v1.7.1"} {
		s.release("cert-manager/" + release + ".yaml")
	}
	s.storesOnly("certificates.cert-manager.io", "v1")
	s.storesOnly("issuers.cert-manager.io", "v1")
	if name, _, _ := unstructured.NestedString(s.get(upgradeCertificates("v1"), s.users, "idle").Object, "spec", "secretName"); name != "idle" {
		t.Errorf("the migrated certificate's Secret is %q", name)
	}
	s.certify("v1", "shop")
	s.issued("shop")
}

func (s *upgradeScene) gone(resource schema.GroupVersionResource, namespace, name string) {
	s.t.Helper()
	if _, err := s.cluster.Dynamic.Resource(resource).Namespace(namespace).Get(s.t.Context(), name, metav1.GetOptions{}); !apierrors.IsNotFound(err) {
		s.t.Errorf("%s %s: got %v, want it gone", resource.Resource, name, err)
	}
}

func TestUpgradeTakesOtherAddOnsToTheirNextRelease(t *testing.T) {
	t.Parallel()
	corpus(t, "metallb")
	c := fresh(t, lab.Options{})
	scene := func(t *testing.T) *upgradeScene { return newUpgradeScene(t, c, testaddon.Options{}) }
	t.Run("MetalLB drops a CRD and the Service that converts it", func(t *testing.T) {
		s := scene(t)
		s.release("metallb/v0.13.12.yaml", "DaemonSet")
		labCheck(t, c.Apply(t.Context(), []byte(`{apiVersion: metallb.io/v1beta1, kind: AddressPool, metadata: {name: pool, namespace: metallb-system},
  spec: {protocol: layer2, addresses: [192.0.2.0/24]}}`)))
		pools := schema.GroupVersionResource{Group: "metallb.io", Version: "v1beta1", Resource: "addresspools"}
		stop := upgradeMeanwhile(t, func(ctx context.Context) error {
			_, err := c.Dynamic.Resource(pools).Namespace("metallb-system").Get(ctx, "pool", metav1.GetOptions{})
			return err
		})
		defer stop()
		s.release("metallb/v0.16.1.yaml", "DaemonSet")
		if strategy, _, _ := unstructured.NestedString(s.get(registry.CRDs, "", "addresspools.metallb.io").Object, "spec", "conversion", "strategy"); strategy != "None" {
			t.Errorf("the CRD that is kept for its object converts by %s", strategy)
		}
		s.gone(schema.GroupVersionResource{Version: "v1", Resource: "services"}, "metallb-system", "webhook-service")
	})
	t.Run("the Jobs of ingress-nginx cannot change in place", func(t *testing.T) {
		s := scene(t)
		s.release("ingress-nginx/v1.11.3.yaml", "Service")
		result := s.release("ingress-nginx/v1.15.1.yaml", "Service")
		if got := outcomeOf(t, result, "Job ingress-nginx/ingress-nginx-admission-patch").Change; got != slipway.ChangeRecreate {
			t.Errorf("the Job's change is %q", got)
		}
	})
	for _, pair := range [][2]string{{"metrics-server/v0.7.2.yaml", "metrics-server/v0.8.1.yaml"}, {"gatekeeper/v3.14.0.yaml", "gatekeeper/v3.23.0.yaml"}} {
		t.Run(pair[1], func(t *testing.T) {
			onlyInSweep(t)
			s := scene(t)
			s.release(pair[0])
			s.release(pair[1])
		})
	}
}
