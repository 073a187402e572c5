package crd

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func checkSample(t *testing.T, label string, d *Definition, version string) {
	t.Helper()
	p, err := d.details[version].parse()
	if err != nil {
		t.Errorf("%s: %v", label, err)
		return
	}
	sample := d.Sample(version)
	sample["metadata"] = object{"name": "probe"}
	admitted, pruned := p.admit(sample)
	errs := validation.ValidateCustomResource(nil, admitted, p.values)
	if broken := p.validate(admitted, nil); len(errs)+len(broken)+len(pruned) > 0 {
		t.Errorf("%s: %v\nis invalid: %v %v, pruned: %v", label, sample, errs, broken, pruned)
	}
}

func TestASampleHoldsOnlyWhatIsRequired(t *testing.T) {
	d := withSpec(t, `required: [size, tier], properties: {size: {type: integer}, tier: {type: string, default: gold}, note: {type: string}}`)
	want := fromYAML(t, "apiVersion: example.test/v1\nkind: Widget\nspec: {size: 1, tier: gold}")
	if diff := cmp.Diff(want, d.Sample("v1")); diff != "" {
		t.Error(diff)
	}
}

func TestASampleHasAnOptionalSpecIfAValidOneCanBeBuilt(t *testing.T) {
	for spec, want := range map[string]string{
		`required: [size], properties: {size: {type: integer}}`:                      "spec: {size: 1}",
		`properties: {template: {type: object, properties: {spec: {type: object}}}}`: "spec: {template: {spec: {} } }",
		`x-kubernetes-validations: [{rule: "false"}]`:                                "",
	} {
		d, err := Read(&unstructured.Unstructured{Object: fromYAML(t, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: widgets.example.test}, spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, `+spec+`}}}}}]}}`)})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(fromYAML(t, "apiVersion: example.test/v1\nkind: Widget\n"+want), d.Sample("v1")); diff != "" {
			t.Errorf("%s:\n%s", spec, diff)
		}
	}
}

func TestASampleMeetsEachKindOfConstraint(t *testing.T) {
	schemas := []string{
		`type: string, enum: [red, green]`,
		`type: string, minLength: 20`,
		`type: string, maxLength: 2, minLength: 1`,
		`type: string, pattern: '^[0-9]+(ms|s)$'`,
		`type: string, pattern: '^https?://.+$', minLength: 12`,
		`type: string, pattern: '^[A-Z]{3}-\d{2,}$', minLength: 9`,
		`type: integer, minimum: 10, exclusiveMinimum: true, multipleOf: 5`,
		`type: integer, maximum: 0, exclusiveMaximum: true`,
		`type: number, minimum: 0.2, maximum: 0.4`,
		`x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]`,
		`type: array, minItems: 3, x-kubernetes-list-type: set, items: {type: string, pattern: '^[a-z]$'}`,
		`type: array, minItems: 2, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [port], items: {type: object, required: [port], properties: {port: {type: integer}}}`,
		`type: object, minProperties: 2, additionalProperties: {type: boolean}`,
		`type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true`,
		`type: object, oneOf: [{required: [a, b], properties: {a: {enum: [up]}}}, {required: [c]}], properties: {a: {type: string}, b: {type: string}, c: {type: string}}`,
		`type: object, x-kubernetes-validations: [{rule: 'has(self.b) != has(self.c)'}], properties: {a: {type: string}, b: {type: string}, c: {type: string}}`,
	}
	for _, format := range []string{"byte", "date", "date-time", "duration", "uri", "email", "hostname", "ipv4", "ipv6", "cidr", "mac", "uuid"} {
		schemas = append(schemas, "type: string, format: "+format)
	}
	for _, schema := range schemas {
		checkSample(t, schema, withSpec(t, "required: [field], properties: {field: {"+schema+"}}"), "v1")
	}
}

func TestASampleStaysSmallWhateverTheSchemaAsks(t *testing.T) {
	d := withSpec(t, `required: [a], properties: {a: {type: array, minItems: 1000000000, items: {type: array, minItems: 1000000000, items: {type: integer}}}}`)
	size := 0
	for _, inner := range manifest.Items[[]any](d.Sample("v1"), "spec", "a") {
		size += len(inner)
	}
	if size == 0 || size > maxSampleSize {
		t.Errorf("the sample has %d items", size)
	}
}

func TestSamplesOfRealCRDsAreValid(t *testing.T) {
	count := 0
	for file, crds := range corpus(t) {
		for _, u := range crds {
			d := mustRead(t, u)
			for _, version := range d.Served() {
				checkSample(t, file+" "+d.Name+" "+version, d, version)
				count++
			}
		}
	}
	t.Logf("%d versions", count)
}

func TestRejectedNamesUnknownAndInvalidFieldsButNotMissingOnes(t *testing.T) {
	d := withSpec(t, `required: [name], properties: {name: {type: string}, size: {type: integer}, ports: {type: array, items: {type: object}}}`)
	o := widget(t, "v0", "a", "spec: {size: big, colour: red, ports: [{}, {number: 1}]}")
	before := o.DeepCopy()
	if got, want := d.Rejected("v1", o.Object), []string{"spec.colour", "spec.ports[1].number", "spec.size"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if diff := cmp.Diff(before, o); diff != "" {
		t.Errorf("the object changed: %s", diff)
	}
}
