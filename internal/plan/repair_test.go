package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

var patient = wiring.IDOf(kinds.Service, "home", "hooks")

func liveObject(t tester, document string) *unstructured.Unstructured {
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte(document), object); err != nil {
		t.Fatalf("%v", err)
	}
	return object
}

// hookOn returns a fail-closed webhook of the add-on example.com, in a configuration of the given name.
func hookOn(configuration, group string) wiring.Endpoint {
	rule := admissionv1.RuleWithOperations{Rule: admissionv1.Rule{APIGroups: []string{group}}}
	return wiring.Endpoint{
		Owner: wiring.IDOf(kinds.Validating, "", configuration), Role: wiring.Validating, Name: configuration + ".example.com", Service: patient,
		Admission: wiring.Admission{FailClosed: true, Rules: []admissionv1.RuleWithOperations{rule}},
	}
}

func findingWith(id diagnose.ID, held []string, fixes ...diagnose.AutoFix) *diagnose.Finding {
	return &diagnose.Finding{Cause: event.Cause{ID: string(id), Object: &event.Object{Kind: "Service", Namespace: "home", Name: "hooks"}}, Held: held, AutoFixes: fixes}
}

func TestARepairTakesTheLeastDrasticFixThatItMay(t *testing.T) {
	own, policy, foreign, lenient := hookOn("own", "widgets.example.com"), hookOn("policy", "*"), hookOn("foreign", "other.org"), hookOn("lenient", "")
	lenient.FailClosed = false
	api := wiring.Endpoint{Owner: wiring.IDOf(kinds.APIService, "", "api"), Role: wiring.Aggregated, Service: patient}
	conversion := wiring.Endpoint{Owner: wiring.IDOf(kinds.CRD, "", "crd"), Role: wiring.Conversion, Service: patient}
	shop, restore := []string{"shop"}, diagnose.Restore{Service: patient}
	contents := diagnose.Exempt{Endpoint: policy, Exemption: webhook.Exemption{Namespace: "shop"}}
	leases := diagnose.Exempt{Endpoint: policy, Exemption: webhook.Exemption{Resource: kinds.Lease, Namespace: "kube-system"}}
	pods := diagnose.Exempt{Endpoint: policy, Workload: wiring.IDOf(kinds.Deployment, "home", "hooks")}
	orphan := findingWith(diagnose.FinalizerOrphaned, shop, diagnose.RemoveFinalizer{Ref: kube.At(kinds.Secret, "shop", "mine"), Finalizer: "example.com/x"})
	gonePolicy := findingWith(diagnose.BackendGone, shop, restore, diagnose.Unregister{Endpoint: policy}, contents, leases)
	moved := findingWith(diagnose.WrongNamespace, nil, diagnose.Repoint{Endpoint: conversion, From: patient, To: wiring.IDOf(kinds.Service, "new", "hooks")})
	owning, locked := []Installed{{Name: "b", Owns: []manifest.ID{patient}}}, []Installed{{Name: "b", Locked: true}}
	limited := liveObject(t, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: own},
  webhooks: [{name: own.example.com, clientConfig: {service: {namespace: new, name: hooks}}}]}`)
	webhook.Limit(limited, []string{own.Name})
	registered := map[manifest.ID]*unstructured.Unstructured{own.Owner: limited}
	dead := []event.Chain{{Object: event.Object{Kind: own.Owner.Kind, Name: "own"}, Name: own.Name, Health: event.Broken}}
	unfinished := findingWith(diagnose.WebhookUnfinished, nil, diagnose.FinishWebhooks{Configuration: own.Owner})
	one := func(f *diagnose.Finding) []*diagnose.Finding { return []*diagnose.Finding{f} }

	for name, test := range map[string]struct {
		RepairSnapshot
		Consent
		want     string
		withheld int
	}{
		"a backend that is down has no fix, even if named": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.Unschedulable, shop))}, Consent: Consent{Named: []string{"unschedulable"}}},
		"what is gone is removed, and then what it held is woken": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.BackendGone, shop, restore, diagnose.Unregister{Endpoint: api}, diagnose.Unregister{Endpoint: own}, diagnose.Unregister{Endpoint: lenient}))},
			want:           "nudge shop after 3; unregister api; unregister lenient; unregister own"},
		"a conversion webhook is not removed like another": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.BackendGone, nil, diagnose.Unregister{Endpoint: conversion}))}, Consent: Consent{Named: []string{"backend-gone"}}},
		"a webhook on another add-on's kinds is a policy": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.BackendGone, nil, diagnose.Unregister{Endpoint: foreign}))}, withheld: 1},
		"a policy stays, and only the terminating namespace passes it": {
			RepairSnapshot: RepairSnapshot{Findings: one(gonePolicy)}, want: "exempt policy; nudge shop after 1", withheld: 1},
		"a policy goes when it is named": {
			RepairSnapshot: RepairSnapshot{Findings: one(gonePolicy)}, Consent: Consent{Named: []string{"backend-gone:home/hooks"}}, want: "nudge shop after 1; unregister policy"},
		"the name of another object allows nothing": {
			RepairSnapshot: RepairSnapshot{Findings: one(orphan)}, Consent: Consent{Named: []string{"finalizer-orphaned:home/other"}}, withheld: 1},
		"an inventory's backend is restored, even if named, and brings the finalizer's controller": {
			RepairSnapshot: RepairSnapshot{Findings: []*diagnose.Finding{gonePolicy, orphan}, Bundles: owning}, Consent: Consent{Named: []string{"backend-gone", "finalizer-orphaned"}},
			want: "exempt policy; nudge shop after 2; restore b after 1"},
		"a deletion passes a webhook that is only down if named": {RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.ImagePull, shop, contents))}, withheld: 1},
		"a deadlock is exempted, and then awaited":               {RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.WebhookDeadlock, nil, pods, leases))}, want: "exempt policy; probe policy after 1"},
		"the right CA comes before any exemption": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.CAStale, shop, diagnose.InjectCA{Endpoint: policy}, contents))}, want: "inject policy; nudge shop after 1; probe policy after 1"},
		"a Service that nobody trusts yet has to be named": {RepairSnapshot: RepairSnapshot{Findings: one(moved)}, withheld: 1},
		"a Service that is called already is repointed to": {RepairSnapshot: RepairSnapshot{Findings: one(moved), Registrations: registered}, want: "probe crd after 1; repoint crd"},
		"only the named finding is repaired under Only": {
			RepairSnapshot: RepairSnapshot{Findings: []*diagnose.Finding{gonePolicy, orphan}}, Consent: Consent{Named: []string{"finalizer-orphaned"}, Only: true}, want: "nudge shop after 1; release mine"},
		"a version that nothing converts has to be named": {RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.VersionMissing, nil, diagnose.RestoreVersion{CRD: "crd", Version: "v1"}))}, withheld: 1},
		"a killed run is finished":                        {RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.RunUnfinished, nil, diagnose.Reapply{Bundle: "b"})), Bundles: locked}, want: "restore b"},
		"a run that failed is left to its owner":          {RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.RunUnfinished, nil, diagnose.Reapply{Bundle: "b"})), Bundles: owning}, withheld: 1},
		"a killed run that would prune has to be named": {
			RepairSnapshot: RepairSnapshot{Findings: one(findingWith(diagnose.RunUnfinished, nil, diagnose.Reapply{Bundle: "b"})), Bundles: []Installed{{Name: "b", Locked: true, Prunes: true}}}, withheld: 1},
		"a limited webhook that answers is armed":     {RepairSnapshot: RepairSnapshot{Findings: one(unfinished), Registrations: registered}, want: "finish own"},
		"a limited webhook that is dead is not armed": {RepairSnapshot: RepairSnapshot{Findings: one(unfinished), Registrations: registered, Wiring: dead}, withheld: 1},
	} {
		t.Run(name, func(t *testing.T) {
			r := test.Repair(test.Consent, nil)
			if diff := cmp.Diff(test.want, outlineOfRepair(r)); diff != "" || len(r.Withheld) != test.withheld {
				t.Errorf("withheld: %v\n%s", r.Withheld, diff)
			}
			if again := test.Repair(test.Consent, r.Keys); len(again.Steps) > 0 && !strings.Contains(test.want, "restore") {
				t.Errorf("it tries again to %s", outlineOfRepair(again))
			}
		})
	}
}

func outlineOfRepair(r *Repair) string {
	var lines []string
	for _, step := range r.Export().Steps {
		line := fmt.Sprint(step.Action, " ", step.Object.Name)
		if len(step.Needs) > 0 {
			line += fmt.Sprint(" after ", len(step.Needs))
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return strings.Join(lines, "; ")
}

func TestAFixThatIsAskedForAgainHasRecurred(t *testing.T) {
	e := hookOn("own", "example.com")
	c := RepairSnapshot{Findings: []*diagnose.Finding{findingWith(diagnose.BackendGone, nil, diagnose.Unregister{Endpoint: e})}}
	if r := c.Repair(Consent{}, c.Repair(Consent{}, nil).Keys); r.Recurred[e.Owner] == nil {
		t.Errorf("the relapses are %v", r.Recurred)
	}
}

func TestTheCommandThatNamesAFindingCanBePasted(t *testing.T) {
	f := findingWith(diagnose.FinalizerOrphaned, nil, diagnose.RemoveFinalizer{Ref: kube.At(kinds.Role, "a", "b")})
	f.Object.Name = "a$(x)'b"
	got := advice.Words{}.Text((&RepairSnapshot{Findings: []*diagnose.Finding{f}}).Repair(Consent{}, nil).Withheld[0].Fix)
	if want := `slipway repair 'finalizer-orphaned:home/a$(x)'\''b'`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
