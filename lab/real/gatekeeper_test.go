package real

import (
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/bystander"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

const (
	gatekeeper module = "gatekeeper"

	requiredLabels = "testdata/required-labels.yaml"
	// ownedAndNot are two ConfigMaps, of which that constraint denies the second.
	ownedAndNot = `{apiVersion: v1, kind: ConfigMap, metadata: {name: owned, namespace: default, labels: {owner: me, team: mine}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: unowned, namespace: default}}`
)

// The upgrade changes the chart's values, so that every pod is replaced, and the label that the constraint asks for.
func TestGatekeeper(t *testing.T) {
	release := func(logLevel, label string) slipway.Bundle {
		chart := helm.Chart{Ref: gatekeeper.path(t, "charts/gatekeeper"), Set: []string{"replicas=2", "logLevel=" + logLevel}}
		// By default its webhooks take the Leases of Kubernetes itself, which doctor reports. This follows doctor's fix.
		exempt := map[string]any{"kubernetes.io/metadata.name": []any{"kube-system", "kube-node-lease"}}
		chart.Values = map[string]any{"mutatingWebhookExemptNamespacesLabels": exempt, "validatingWebhookExemptNamespacesLabels": exempt}
		policy := edited(source.Path(requiredLabels), "label: owner", "label: "+label)
		return slipway.Bundle{Name: "gatekeeper", Namespace: "gatekeeper-system", Sources: []source.Source{chart, policy}}
	}
	life{
		programs: []lab.Program{gatekeeper.plays(t, "gatekeeper")},
		from:     release("INFO", "owner"), to: release("WARNING", "team"),
		// The CRD of this constraint belongs to the bundle's template, and Kubernetes would delete it with that.
		usersObjects: `{apiVersion: constraints.gatekeeper.sh/v1beta1, kind: RequiredLabel, metadata: {name: secrets},
  spec: {match: {kinds: [{apiGroups: [""], kinds: [Secret]}], namespaces: [default]}, parameters: {label: owner}}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: others}}`,
		bystander: []bystander.Target{bystander.ConfigMaps("others")},
		installed: func(s *scene) { s.wantDenied("owner") },
		upgraded:  func(s *scene) { s.wantDenied("team") },
	}.run(t)
}

func TestGatekeeperDeniesAnObjectOfTheRunThatInstallsIt(t *testing.T) {
	s := newScene(t, gatekeeper.plays(t, "gatekeeper"))
	engine := source.Path(gatekeeper.path(t, "deploy/gatekeeper.yaml"))
	bundle := slipway.Bundle{Name: "gatekeeper", Sources: []source.Source{source.Bytes("maps.yaml", []byte(ownedAndNot)), source.Path(requiredLabels), engine}}
	s.wantFailure(bundle, slipway.ApplyOptions{}, "ConfigMap default/unowned", "it lacks the label owner")
	if s.object(configMaps, "default/unowned") != nil || s.object(configMaps, "default/owned") == nil {
		t.Error("the cluster has the wrong ConfigMaps")
	}
	s.wantFinding("matches-system")

	// Another bundle knows nothing of the engine.
	renamed := []string{"RequiredLabel", "TeamLabel", "requiredlabel", "teamlabel", "label: owner", "label: team"}
	team := slipway.Bundle{Name: "team", Sources: []source.Source{
		edited(source.Path(requiredLabels), renamed...),
		source.Bytes("map.yaml", []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: teamless, namespace: default, labels: {owner: me}}}")),
	}}
	s.wantFailure(team, slipway.ApplyOptions{}, "ConfigMap default/teamless", "it lacks the label team")
}

// wantDenied holds that the policy is in force at once. It asks often enough to meet every pod.
func (s *scene) wantDenied(label string) {
	s.Helper()
	for range 10 {
		unlabelled := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "unlabelled"}}
		_, err := s.cluster.Client.CoreV1().ConfigMaps("default").Create(s.Context(), unlabelled, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		if err == nil || !strings.Contains(err.Error(), "it lacks the label "+label) {
			s.Fatalf("a ConfigMap without the label %s: %v", label, err)
		}
	}
}
