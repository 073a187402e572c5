package plan

import (
	"slices"
	"strings"
	"testing"
)

func TestObjectsWaitForThePoliciesThatMayApplyToThem(t *testing.T) {
	const elsewhere = "namespace: team"
	engine := func(group, resource string) []string {
		return []string{
			deploymentDoc("engine", ""), serviceDoc("engine"), rightsDocs("engine", "example.test", "*", "watch"),
			webhookDoc("engine", group, resource, "failurePolicy: Ignore"), crdDoc("Template"), crdDoc("Rule"),
			configMapDoc("own", ""),
		}
	}
	subjects := []string{
		configMapDoc("settings", elsewhere),
		"{apiVersion: v1, kind: Pod, metadata: {name: web, namespace: team}, spec: {containers: [{name: main, image: one}]}}",
		"{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: team}, spec: {template: {spec: {containers: [{name: main, image: one}]}}}}",
	}
	for name, test := range map[string]struct{ documents, order []string }{
		"a webhook that takes everything": {
			append(engine("*", "*"), customDoc("Rule", "all", "")),
			[]string{
				"apply ConfigMap team/settings > wait Rule ns/all", "apply Rule ns/all > probe ValidatingWebhookConfiguration/engine",
				"apply ConfigMap ns/own | wait Rule ns/all", "apply ClusterRole/engine | apply Rule ns/all",
			},
		},
		"a webhook that names its resources": {
			append(engine("", "configmaps"), customDoc("Rule", "all", "")),
			[]string{"apply ConfigMap team/settings | apply Rule ns/all"},
		},
		"a policy that lists its kinds": {
			append(engine("*", "*"), customDoc("Rule", "pods", "match: {kinds: [{apiGroups: [''], kinds: [Pod]}]}")),
			[]string{"apply Pod team/web > wait Rule ns/pods", "apply Job team/once > wait Rule ns/pods", "apply ConfigMap team/settings | apply Rule ns/pods"},
		},
		"an engine that is installed already": {
			[]string{customDoc("Rule", "maps", "rules: [{match: {any: [{resources: {kinds: [v1/ConfigMap]}}]}}]")},
			[]string{"apply ConfigMap team/settings > wait Rule ns/maps", "apply Pod team/web | apply Rule ns/maps"},
		},
		"kinds outside of match": {
			[]string{customDoc("Route", "maps", "allowed: {kinds: [ConfigMap]}")},
			[]string{"apply ConfigMap team/settings | apply Route ns/maps"},
		},
		"a template": {
			append(engine("*", "*"), customDoc("Template", "labels", "crd: {spec: {names: {kind: Labels}}}"), customDoc("Labels", "maps", "match: {kinds: [ConfigMap]}")),
			[]string{"apply Labels ns/maps > wait Template ns/labels", "apply ConfigMap team/settings > wait Labels ns/maps", "apply Pod team/web | apply Template ns/labels"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectOrder(t, newSituation(t).plan(Options{}, slices.Concat(test.documents, subjects)...), test.order...)
		})
	}
}

func TestAWebhookDoesNotHoldBackACRDThatItsPodsWatchByAWildcard(t *testing.T) {
	inGroup := func(group, kind string) string { return strings.ReplaceAll(crdDoc(kind), "example.test", group) }
	readsAll := strings.ReplaceAll(rightsDocs("engine", "rules.engine.test", "*", "watch"), "rules: [", `rules: [{apiGroups: ["*"], resources: ["*"], verbs: [watch]}, `)
	p := newSituation(t).plan(Options{}, deploymentDoc("engine", ""), serviceDoc("engine"), readsAll, webhookDoc("engine", "*", "*", ""),
		inGroup("sets.engine.test", "Set"), inGroup("other.example.test", "Other"))
	const related, other = "CustomResourceDefinition/sets.sets.engine.test", "CustomResourceDefinition/others.other.example.test"
	expectOrder(t, p, "apply Deployment ns/engine > wait "+related, "apply "+other+" > probe ValidatingWebhookConfiguration/engine")
	for _, need := range stepOf(p, "apply "+other).Needs {
		if len(need.Unless) == 0 {
			t.Errorf("the other CRD waits for %s even if the pods do not start without it", need.Reason)
		}
	}
}

func TestOnlyAControllerThatMayAddWebhooksHoldsBackItsObjects(t *testing.T) {
	for name, order := range map[string]string{"engine": " | ", "another": " > "} {
		rights := strings.ReplaceAll(rightsDocs("audit", "example.test", "*", "watch"), "rules: [",
			"rules: [{apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: ["+name+"], verbs: [create]}, ")
		p := newSituation(t).plan(Options{}, deploymentDoc("audit", ""), rights, crdDoc("Rule"), customDoc("Rule", "one", ""),
			deploymentDoc("engine", ""), serviceDoc("engine"), webhookDoc("engine", "", "pods", "failurePolicy: Ignore"))
		expectOrder(t, p, "apply Rule ns/one"+order+"wait Deployment ns/audit")
	}
}
