package e2e

import (
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/lab/internal/registry"
	"github.com/slipway-k8s/slipway/lab/pki"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func (s *upgradeScene) webhookNames(config string) (names []string) {
	for _, webhook := range (registry.Registration{Unstructured: s.get(registry.Validating, "", config)}).Webhooks() {
		names = append(names, webhook["name"].(string))
	}
	return names
}

func TestUpgradeRenamesAddsAndDropsWebhooksWithoutAGap(t *testing.T) {
	t.Parallel()
	upgradeRepeatedly(t, func(t *testing.T) {
		s := newUpgradeScene(t, shared(t), testaddon.Options{})
		s.move(s.addon.Manifest())
		renamed := "check." + s.addon.Group
		rename := func(addon testaddon.Options) []*unstructured.Unstructured {
			objects := addon.Objects()
			upgradeFirstWebhook(upgradeFind(objects, "ValidatingWebhookConfiguration", addon.Name))["name"] = renamed
			return objects
		}
		s.unnoticed("v1", func() {
			guarded := s.addon.At(2)
			guarded.Guard = true
			s.move(testaddon.YAML(rename(guarded)...))
			labCheck(t, holdsAll(fmt.Sprint(labForbidden(s.cluster, s.addon, s.addon.Namespace)(t.Context())), "is not allowed"))
			if got := s.webhookNames(s.addon.Name); !slices.Equal(got, []string{renamed}) {
				t.Errorf("the webhooks are %v, want only %s", got, renamed)
			}

			// The pods may inject their CA under this name too.
			objects := rename(s.addon.At(2))
			upgradeFind(objects, "ValidatingWebhookConfiguration", s.addon.Name).SetName(s.addon.Name + "-runtime")
			s.move(testaddon.YAML(objects...))
		})
		s.gone(registry.Validating, "", s.addon.Name)
		s.gone(registry.Validating, "", s.addon.Name+"-guard")
	})
}

// Release 2 answers on both versions' paths, and release 3 only on the new ones.
func TestUpgradeLeavesAPathBeforeThePodsThatKnowItGo(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{})
	objects := s.addon.At(2).Objects()
	for kind, path := range map[string]string{"MutatingWebhookConfiguration": "/mutate-v1", "ValidatingWebhookConfiguration": "/validate-v1"} {
		labCheck(t, unstructured.SetNestedField(upgradeFirstWebhook(upgradeFind(objects, kind, "")), path, "clientConfig", "service", "path"))
	}
	s.move(testaddon.YAML(objects...))
	s.unnoticed("v2", func() { s.move(s.addon.At(3).Manifest()) })
}

func (s *upgradeScene) rekey(hosts ...string) {
	s.t.Helper()
	var err error
	s.addon.Keys, err = s.addon.NewKeys(pki.Subject{Hosts: hosts})
	labCheck(s.t, err)
}

func TestUpgradeThatChangesADeclaredCAGoesUnnoticed(t *testing.T) {
	t.Parallel()
	upgradeRepeatedly(t, func(t *testing.T) {
		s := newUpgradeScene(t, shared(t), testaddon.Options{Release: 2, APIService: true})
		s.rekey()
		s.move(s.addon.Manifest())
		s.rekey()
		s.addon.NoFinalizer = true // This replaces the pod.
		s.unnoticed("v1", func() { s.move(s.addon.Manifest()) })
		links := registry.Registration{Unstructured: s.get(registry.CRDs, "", s.addon.CRD())}.Links()
		if len(links) != 1 || links[0]["caBundle"] != base64.StdEncoding.EncodeToString(s.addon.Keys.CA) {
			t.Error("the CRD does not trust exactly the declared CA")
		}
	})
}

// renamingService returns the add-on with its Service under another name.
func (s *upgradeScene) renamingService(name string) []byte {
	objects := s.addon.Objects()
	upgradeFind(objects, "Service", "").SetName(name)
	for _, object := range objects {
		if object.GetKind() == "CustomResourceDefinition" {
			labCheck(s.t, unstructured.SetNestedField(object.Object, name, "spec", "conversion", "webhook", "clientConfig", "service", "name"))
		} else if object.Object["webhooks"] != nil {
			labCheck(s.t, unstructured.SetNestedField(upgradeFirstWebhook(object), name, "clientConfig", "service", "name"))
		}
	}
	return testaddon.YAML(objects...)
}

func TestUpgradeMovesWebhooksToAnotherServiceAliveOrDead(t *testing.T) {
	t.Parallel()
	s := newUpgradeScene(t, shared(t), testaddon.Options{Release: 2})
	s.rekey(s.addon.Host(), "first."+s.addon.Namespace+".svc")
	s.move(s.addon.Manifest())
	s.write("owner", "v1", "old", 7)
	s.unnoticed("v1", func() { s.move(s.renamingService("first")) })
	s.gone(corev1.SchemeGroupVersion.WithResource("services"), s.addon.Namespace, s.addon.Name)

	labCheck(t, s.cluster.Client.CoreV1().Services(s.addon.Namespace).Delete(t.Context(), "first", metav1.DeleteOptions{}))
	labCheck(t, s.cluster.Client.AppsV1().Deployments(s.addon.Namespace).Delete(t.Context(), s.addon.Name, metav1.DeleteOptions{}))
	labAwaitNoPods(s.t, s.cluster, s.addon.Namespace)
	s.move(s.addon.Manifest())
	s.whole("owner", "v1", "old", 7)
}
