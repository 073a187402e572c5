package e2e

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/validate"
)

func gadgetCRD(spec string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: gadgets.NAME.example.test},
  spec: {group: NAME.example.test, scope: Namespaced, names: {kind: Gadget, plural: gadgets}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {` + spec + `}}}}}]}}`
}

func gadget(name, spec string) string {
	return fmt.Sprintf("{apiVersion: NAME.example.test/v1, kind: Gadget, metadata: {name: %s, namespace: NAME}, spec: {%s}}", name, spec)
}

const gadgetSchema = `type: object, required: [size], x-kubernetes-validations: [{rule: 'self.size % 2 == 0'}], properties: {
  size: {type: integer}, mode: {type: string, default: fast, enum: [fast]}, port: {x-kubernetes-int-or-string: true},
  zone: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}, tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}}`

func documentsToValidate() (documents []string) {
	const words = "items: {type: string, maxLength: 1000}, x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a != b))'}]"
	for _, schema := range []string{
		"type: object", "type: int", "properties: {}", "type: integer, default: a", "type: string, pattern: '('", "type: array, uniqueItems: true, items: {type: string}",
		"type: object, properties: {a: {type: string}}, additionalProperties: false", "type: array, items: {type: string, maxLenght: 1}", "type: string, maxLenght: 1",
		"type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: object, properties: {a: {type: string}}}",
		"type: object, x-kubernetes-validations: [{rule: self.a}]", "type: array, maxItems: 1, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}",
		// The costs of these are on either side of the budget.
		"type: array, maxItems: 150, " + words, "type: array, maxItems: 160, " + words,
		"type: array, maxItems: 50, items: {type: array, maxItems: 22, " + words + "}", "type: array, maxItems: 52, items: {type: array, maxItems: 22, " + words + "}",
		"type: array, items: {type: array, maxItems: 2, " + words + "}",
	} {
		documents = append(documents, strings.ReplaceAll(gadgetCRD(schema), "NAME", "other-NAME"))
	}
	for _, spec := range []string{
		"", "size: 1", "size: '2'", "size: 2, mode: null, gone: null", "size: 2, mode: slow", "size: 2, colour: red", "size: 2, port: http", "size: 2, port: true",
		"size: 2, tags: [a, a]", "size: 2, template: {}", "size: 2, template: {apiVersion: v1, kind: Pod, metadata: {name: a}, any: thing}",
	} {
		documents = append(documents, gadget("a", spec))
	}
	for _, rest := range []string{"expression: 'object.a == 1'", "expression: 'object.a'", "expression: 'params.a == 1'", "expression: 'true', messageExpression: 'authorizer.path(\"/\").check(\"get\").reason()'"} {
		documents = append(documents, `{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: NAME},
  spec: {matchConstraints: {resourceRules: [{apiGroups: [a], apiVersions: [v1], operations: [CREATE], resources: [b]}]}, validations: [{`+rest+`}]}}`)
	}
	for _, rest := range []string{"max: {cpu: 0.5}", "max: {cpu: 1GB}", "max: []", "maxx: {}"} {
		documents = append(documents, "{apiVersion: v1, kind: LimitRange, metadata: {name: a, namespace: NAME}, spec: {limits: [{type: Container, "+rest+"}]}}")
	}
	return documents
}

func TestValidationAgreesWithTheAPIServer(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	p.apply(p.bundle(p.text(gadgetCRD(gadgetSchema))), slipway.ApplyOptions{})
	client, err := cluster.New(p.user.Config)
	labCheck(t, err)
	server, err := client.Version(t.Context())
	labCheck(t, err)
	options := validate.Options{Version: server}
	options.Others = append(options.Others, p.get("apiextensions.k8s.io/v1 CustomResourceDefinition", "/gadgets.NAME.example.test"))
	for _, document := range documentsToValidate() {
		parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: p.text(document)}})
		labCheck(t, err)
		object, faults := parsed.Objects[0], 0
		problems := validate.Objects(parsed.Objects, options).Problems
		for _, problem := range problems {
			if problem.Fault() {
				faults++
			}
		}
		_, err = client.DryRun(t.Context(), kube.At(kinds.Guess(object.GroupVersionKind()), object.GetNamespace(), object.GetName()), &object.Unstructured)
		if (err != nil) != (faults > 0) {
			t.Errorf("%s\nthe server says: %v\nSlipway says: %v", document, err, problems)
		}
	}
}

// planRefusals returns the IDs of the refusals of a bundle's plan.
func (p *plot) planRefusals(bundle slipway.Bundle) string {
	p.t.Helper()
	plan, err := p.Plan(p.t.Context(), bundle, slipway.ApplyOptions{})
	if plan == nil || errors.Is(err, slipway.ErrNotConverged) != (len(plan.Refusals) > 0) {
		p.t.Fatalf("got %v: %+v", err, plan)
	}
	var ids []string
	for _, refusal := range plan.Refusals {
		ids = append(ids, refusal.ID)
	}
	return strings.Join(ids, " ")
}

func TestAnInvalidCustomResourceFailsThePlanAndOnlyItselfInTheRun(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	definition, good := p.text(gadgetCRD(gadgetSchema)), p.text(gadget("good", "size: 2, zone: a"))
	first := p.bundle(definition, good, p.text(gadget("odd", "size: 1")), p.text(gadget("typo", "size: 2, moed: fast, tags: a")))
	if got := p.planRefusals(first); got != "cel-rule-violated unknown-field wrong-type" {
		t.Errorf("with its CRD in the same run, the plan refuses %q", got)
	}
	result, err := p.try(first, slipway.ApplyOptions{})
	gaveUp(t, err)
	p.fails(result, "Gadget NAME/odd", slipway.StateFailed, "invalid")
	if cause := p.fails(result, "Gadget NAME/typo", slipway.StateFailed, "unknown-field"); !strings.Contains(cause.Fix, "mode") || len(cause.Evidence) != 1 {
		t.Errorf("not all of its problems are told: %+v", cause)
	}
	p.expect("NAME.example.test/v1 Gadget", "good", "spec zone", "a")

	if got := p.planRefusals(p.bundle(definition, p.text(gadget("good", "size: 2, zone: b")))); got != "cel-rule-violated" {
		t.Errorf("for a field that may not change, the plan refuses %q", got)
	}
	if got := p.planRefusals(p.member("user", p.text(gadget("new", "sizee: 2"))).Bundle); got != "missing-field unknown-field" {
		t.Errorf("with its CRD only in the cluster, the plan refuses %q", got)
	}
}

func TestARequiredFieldThatAdmissionFillsInIsNoFault(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	const policy = "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: NAME}, "
	labCheck(t, p.cluster.Apply(t.Context(), p.text(policy+`kind: MutatingAdmissionPolicy, spec: {reinvocationPolicy: Never,
  matchConstraints: {resourceRules: [{apiGroups: [NAME.example.test], apiVersions: [v1], operations: [CREATE], resources: [gadgets]}]},
  mutations: [{patchType: JSONPatch, jsonPatch: {expression: '[JSONPatch{op: "add", path: "/spec/size", value: 2}]'}}]}}
---
`+policy+"kind: MutatingAdmissionPolicyBinding, spec: {policyName: NAME}}")))
	bundle := p.bundle(p.text(gadgetCRD(gadgetSchema)), p.text(gadget("filled", "zone: a")))
	if got := p.planRefusals(bundle); got != "" {
		t.Errorf("the plan refuses %q", got)
	}
	p.apply(bundle, slipway.ApplyOptions{})
	p.expect("NAME.example.test/v1 Gadget", "filled", "spec size", "2")
}
