package preflight

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestWithoutAClusterAFaultIsOnlyAWarning(t *testing.T) {
	const documents = `{apiVersion: v1, kind: Service, metadata: {name: hook}, spec: {ports: [{port: 443}]}}
---
{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: hook},
 webhooks: [{name: hook.example.test, sideEffects: None, clientConfig: {service: {namespace: elsewhere, name: hook}},
 rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [pods]}]}]}`
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(documents)}})
	if err != nil {
		t.Fatal(err)
	}
	bundle, err := plan.NewBundle(plan.Target{Name: "addon", Namespace: "ns", StateNamespace: "state"}, parsed.Objects, nil)
	if err != nil {
		t.Fatal(err)
	}
	planner := plan.NewPlanner(bundle, state.Bundle{}, &plan.Snapshot{}, plan.Options{})
	p := &plan.Plan{Steps: planner.Build().Steps}
	got := Predict(t.Context(), nil, planner, p)
	if len(got.Warnings) != 1 || got.Warnings[0].File != "in.yaml" || len(got.Refusals)+len(p.Warnings) > 0 {
		t.Errorf("it warns of %v and refuses for %v, and its argument warns of %v", got.Warnings, got.Refusals, p.Warnings)
	}
	for name, other := range map[string]*plan.Plan{"a delete": {Operation: plan.Delete, Steps: p.Steps}, "a plan without writes": {}} {
		if got := Predict(t.Context(), nil, planner, other); len(got.Warnings) > 0 {
			t.Errorf("%s warns of %v", name, got.Warnings)
		}
	}
}

func TestWhichWritesMayChangeWhatIsAdmitted(t *testing.T) {
	for resource, want := range map[kinds.Resource]bool{
		kinds.Validating: true, kinds.Mutating: true, kinds.Namespace: true, kinds.ConfigMap: true, {Group: "example.test", Kind: "Policy"}: true,
		kinds.Deployment: false, kinds.Secret: false,
	} {
		step := &plan.Step{Action: event.ActionApply, ID: wiring.IDOf(resource, "", "a"), Change: event.Update}
		if changesAdmission(step) != want {
			t.Errorf("%s: want %t", resource.Kind, want)
		}
		if step.Change = event.Unchanged; changesAdmission(step) {
			t.Errorf("an unchanged %s changes it", resource.Kind)
		}
	}
}
