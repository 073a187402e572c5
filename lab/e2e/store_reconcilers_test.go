package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/lab"
)

// The reconcilers' CRDs are bare stand-ins, and no controller runs.
func TestStoreTheCommandOfAnActiveReconcilerSuspendsIt(t *testing.T) {
	t.Parallel()
	s := storeSceneOn(t, fresh(t, lab.Options{NoNode: true})).withNamespace()
	s.createAs("kapp", `{apiVersion: v1, kind: ConfigMap, metadata: {name: demo.app, namespace: NS, labels: {kapp.k14s.io/is-app: ""}}, data: {spec: '{"labelValue":"17"}'}}`)
	for _, tc := range []struct {
		claim             claim.Claim
		group, kind, spec string
	}{
		{claim.Claim{Tool: claim.Flux, Kind: "Kustomization", Name: "demo", Namespace: s.namespace}, "kustomize.toolkit.fluxcd.io", "Kustomization", "{}"},
		{claim.Claim{Tool: claim.Flux, Kind: "HelmRelease", Name: "demo", Namespace: s.namespace}, "helm.toolkit.fluxcd.io", "HelmRelease", "{}"},
		{claim.Claim{Tool: claim.ArgoCD, Name: "demo"}, "argoproj.io", "Application", "{syncPolicy: {automated: {}}}"},
		{claim.Claim{Tool: claim.Kapp, Name: "17"}, "kappctrl.k14s.io", "App", "{}"},
	} {
		fix := func() string {
			cause, err := claim.Active(t.Context(), s.client, tc.claim)
			if s.must(err); cause == nil {
				return ""
			}
			return advice.Words{}.Text(cause.Fix)
		}
		if fix() != "" {
			t.Errorf("%s is active though it is not installed", tc.claim)
		}
		s.must(s.lab.Apply(t.Context(), fmt.Appendf(nil, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]ss.%[1]s}
spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]ss},
  versions: [{name: v9, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}
---
apiVersion: %[1]s/v9
kind: %[2]s
metadata: {name: demo, namespace: %[4]s}
spec: %[5]s
`, tc.group, tc.kind, strings.ToLower(tc.kind), s.namespace, tc.spec)))
		s.await(func() bool { return fix() != "" })
		_, command, _ := strings.Cut(fix(), "kubectl ")
		s.kubectl("", strings.Fields(strings.ReplaceAll(command, "'", ""))...)
		if fix() != "" {
			t.Errorf("%s is still active after kubectl %s", tc.claim, command)
		}
	}
}

func TestStoreClusterctlFindsNothingThatHoldsAnAdoptedObject(t *testing.T) {
	s := newStoreScene(t)
	const labels = `labels: {clusterctl.cluster.x-k8s.io: "", clusterctl.cluster.x-k8s.io/core: NS}`
	labelled := strings.NewReplacer("namespace: NS", "namespace: NS, "+labels)
	s.createAs("clusterctl", "{apiVersion: v1, kind: Namespace, metadata: {name: NS, "+labels+"}}")
	s.createAs("clusterctl", labelled.Replace(storeService))
	s.createAs("clusterctl", labelled.Replace(storeConfigMap))
	if note := s.retire(storeService); !strings.Contains(note, "It keeps ConfigMap/settings;") {
		t.Errorf("the note is %q", note)
	}
	s.adoptUnchanged(storeService)
	if claims := claim.Of(s.get(kinds.Namespace, s.namespace), nil); claims != nil {
		t.Errorf("the Namespace is still claimed by %v", claims)
	}
}
