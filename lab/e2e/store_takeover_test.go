package e2e

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	storeDeployment = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: NS}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {serviceAccountName: default, containers: [{name: web, image: "lab.example/web:1", ports: [{containerPort: 80}]}]}
`
	storeJob = `apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: NS}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: once, image: "lab.example/once:1"}]}}}
`
	storeService = `apiVersion: v1
kind: Service
metadata: {name: web, namespace: NS}
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}]}
`
	storeConfigMap = `apiVersion: v1
kind: ConfigMap
metadata: {name: settings, namespace: NS}
data: {kept: a}
`
	storeSecret = `apiVersion: v1
kind: Secret
metadata: {name: keys, namespace: NS}
`
)

func (s storeScene) refOf(u *unstructured.Unstructured) kube.Ref {
	s.Helper()
	resource, _, err := s.client.Lookup(s.Context(), u.GroupVersionKind())
	s.must(err)
	return kube.At(resource, u.GetNamespace(), u.GetName())
}

// adopt takes an object over and applies its manifest, and returns it before and after.
func (s storeScene) adopt(text string) (before, after *unstructured.Unstructured) {
	s.Helper()
	declared := s.object(text)
	ref := s.refOf(declared)
	_, err := s.client.Edit(s.Context(), ref, func(live *unstructured.Unstructured) (bool, error) {
		before = live.DeepCopy()
		return claim.TakeOver(live), nil
	})
	s.must(err)
	after, err = s.client.Apply(s.Context(), ref, claim.Carry(before, declared))
	s.must(err)
	if claims := claim.Of(after, declared); claims != nil || claim.TakeOver(after.DeepCopy()) {
		s.Errorf("%s is not wholly taken over; its claims are %v", ref.ID(), claims)
	}
	return before, after
}

func (s storeScene) adoptUnchanged(manifests ...string) {
	s.Helper()
	for _, text := range manifests {
		before, after := s.adopt(text)
		for _, field := range []string{"spec", "data"} {
			if diff := cmp.Diff(before.Object[field], after.Object[field]); diff != "" {
				s.Errorf("the %s changed:\n%s", before.GetKind(), diff)
			}
		}
	}
}

// createAs plays an installer that is not at hand, by its field manager.
func (s storeScene) createAs(manager, text string) *unstructured.Unstructured {
	s.Helper()
	u := s.object(text)
	ref := s.refOf(u)
	live, err := s.lab.Dynamic.Resource(ref.GroupVersion().WithResource(ref.Plural)).Namespace(ref.Namespace).
		Create(s.Context(), u, metav1.CreateOptions{FieldManager: manager})
	s.must(err)
	return live
}

func TestStoreTakeoverFromKubectlRemovesOnlyWhatWasRemoved(t *testing.T) {
	for _, how := range []string{"apply", "apply --server-side", "apply --field-manager=pipeline", "create"} {
		t.Run(how, func(t *testing.T) {
			s := newStoreScene(t).withNamespace()
			s.kubectl(strings.Join([]string{
				storeDeployment + "  replicas: 0\n", storeJob, storeService, storeSecret + "data: {tls.key: YQ==}\n",
				strings.Replace(storeConfigMap, "kept: a", "kept: a, removed: b", 1),
			}, "---\n"), append(strings.Fields(how), "-f", "-")...)
			s.kubectl("", "rollout", "restart", "deployment/web")
			s.kubectl("", "patch", "configmap/settings", "--field-manager=operator", `--patch={"data":{"filled":"c"}}`)
			s.adoptUnchanged(storeDeployment, storeJob, storeService, storeSecret)
			_, after := s.adopt(storeConfigMap)
			if diff := cmp.Diff(map[string]any{"kept": "a", "filled": "c"}, after.Object["data"]); diff != "" || after.GetAnnotations() != nil {
				t.Errorf("the annotations are %v\n%s", after.GetAnnotations(), diff)
			}
		})
	}
}

func TestStoreTakeoverKeepsWhatTheClusterAssigned(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	for _, text := range []string{storeDeployment, storeJob, storeService} {
		ref := s.refOf(s.createAs("someone", text))
		// Once tracking has been reset, the next apply gives every field to before-first-apply.
		_, err := s.client.Merge(t.Context(), ref, cluster.Patch{"metadata": cluster.Patch{"managedFields": []cluster.Patch{{}}}})
		s.must(err)
		_, err = s.client.Apply(t.Context(), ref, s.object(text))
		s.must(err)
	}
	s.adoptUnchanged(storeDeployment, storeJob, storeService)
}

func TestStoreTakeoverFromKappKeepsItsLabelsInPods(t *testing.T) {
	s := newStoreScene(t).withNamespace()
	const mark = `kapp.k14s.io/app: "17"`
	labelled := strings.NewReplacer("{app: web}", "{app: web, "+mark+"}", "namespace: NS}", "namespace: NS, labels: {"+mark+"}}")
	if got := claim.Of(s.createAs("kapp", labelled.Replace(storeDeployment)), nil); len(got) != 1 || got[0].Tool != claim.Kapp {
		t.Errorf("the claims are %v", got)
	}
	s.adoptUnchanged(storeDeployment, storeDeployment)
}

func TestStoreTakeoverKeepsACABundleButNotARemovedWebhook(t *testing.T) {
	s := newStoreScene(t)
	const start = "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: NS}\nwebhooks:\n"
	webhook := func(name, ca string) string {
		return "- {name: " + name + ".store.test, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: web, namespace: NS}" + ca + "}}\n"
	}
	s.createAs("helm", start+webhook("kept", ", caBundle: YQ==")+webhook("removed", ", caBundle: YQ=="))
	before, after := s.adopt(start + webhook("kept", ""))
	if diff := cmp.Diff(before.Object["webhooks"].([]any)[:1], after.Object["webhooks"]); diff != "" {
		t.Error(diff)
	}
	s.must(s.client.Delete(t.Context(), kube.At(kinds.Validating, "", s.namespace), after.GetUID(), metav1.DeletePropagationBackground))
}
