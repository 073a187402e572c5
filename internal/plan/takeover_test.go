package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
)

func TestATakeoverFromClusterctlAndHelmRetiresEachInItsTurn(t *testing.T) {
	s := newSituation(t)
	for _, object := range fixtureObjects(t,
		configMapDoc("a", "namespace: ns, labels: {clusterctl.cluster.x-k8s.io/core: cert-manager}"),
		configMapDoc("b", "namespace: ns, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: ns}"),
	) {
		s.exists(object.DeepCopy())
	}
	p := s.plan(Options{ApplyOptions: event.ApplyOptions{TakeOwnership: true}}, configMapDoc("a", ""), configMapDoc("b", ""))
	retires := map[claim.Tool]*node{}
	var tools []claim.Tool
	for _, step := range p.Steps {
		if step.Action == event.ActionRetire {
			retires[step.Claims[0].Tool], tools = step, append(tools, step.Claims[0].Tool)
		}
	}
	if diff := cmp.Diff([]claim.Tool{claim.Clusterctl, claim.Helm}, tools); diff != "" {
		t.Fatalf("the retire steps differ:\n%s", diff)
	}
	apply := stepOf(p, "apply ConfigMap ns/a")
	if !reach([]*node{apply}, anyStep)[retires[claim.Clusterctl]] || !reach([]*node{retires[claim.Helm]}, anyStep)[apply] {
		t.Error("clusterctl's claim has to end before the write, and Helm's after it")
	}
}
