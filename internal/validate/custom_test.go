package validate

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func crdOf(spec string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
		spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {` + spec + `}}}}}]}}`
}

var widgetCRD = crdOf(`type: object, required: [size, mode],
	x-kubernetes-validations: [{rule: '!has(self.most) || self.size <= self.most', message: size is over most, messageExpression: 'self.note'}],
	properties: {
		size: {type: integer, format: int32, minimum: 1}, most: {type: integer}, mode: {type: string, default: fast, enum: [fast, slow]},
		note: {type: string, pattern: '^[a-z0-9]+$'}, since: {type: string, format: date-time},
		zone: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf, message: cannot change}]},
		port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]},
		extra: {type: object, x-kubernetes-preserve-unknown-fields: true},
		tags: {type: object, additionalProperties: {type: string}},
		template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true},
		parts: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}}}}}`)

func widget(spec string) string {
	return "{apiVersion: example.test/v1, kind: Widget, metadata: {name: a}, spec: {" + spec + "}}"
}

func TestACustomResourceIsHeldToItsCRD(t *testing.T) {
	options := Options{Others: contents(t, widgetCRD)}
	for spec, want := range map[string][]string{
		"size: 1, port: http, zone: a, extra: {any: [1]}, tags: {a.b/c: d, e: null}, note: null, gone: null": nil,
		"size: 1, template: {apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {}}":                      nil,
		"sizee: 1": {"missing-field spec.size", "unknown-field spec.sizee"},
		"size: hunter2, port: true, tags: {a: 1}":                 {"wrong-type spec.port", "wrong-type spec.size", "wrong-type spec.tags.a"},
		"size: 1.5, note: {a: b}, parts: {a: b}":                  {"wrong-type spec.note", "wrong-type spec.parts", "wrong-type spec.size"},
		"size: 0, mode: hunter2, note: hunter2!":                  {"invalid-value spec.mode", "invalid-value spec.note", "invalid-value spec.size"},
		"size: 1, since: hunter2":                                 {"invalid-value spec.since"},
		"size: 1, parts: [{name: a, nam: b}, {name: a}]":          {"unknown-field spec.parts[0].nam", "invalid-value spec.parts[1]"},
		"size: 2, most: 1, note: hunter2":                         {"cel-rule-violated spec"},
		"size: 2, most: 1, mode: odd, colour: red":                {"cel-rule-violated spec", "unknown-field spec.colour", "invalid-value spec.mode"},
		"size: 1, template: {apiVersion: v1, metadata: {nam: a}}": {"missing-field spec.template.kind", "unknown-field spec.template.metadata.nam"},
	} {
		expect(t, options, widget(spec), want...)
	}
	expect(t, options, strings.Replace(widget("size: 1"), "/v1", "/v2", 1), "kind-not-served apiVersion")
	expect(t, options, strings.Replace(widget("size: 1"), "Widget", "Widgett", 1), "?kind-not-served kind")
	expect(t, options, strings.Replace(widget("size: 1"), "name: a", "name: A", 1), "invalid-metadata metadata.name")
}

func TestACRDAmongTheObjectsOutranksAnother(t *testing.T) {
	objects := parse(t, widget("colour: red"), crdOf("type: object, properties: {colour: {type: string}}"))
	if problems := Objects(objects, Options{Others: contents(t, widgetCRD)}).Problems; len(problems) > 0 {
		t.Error(problems)
	}
}

func TestWhatMutatingAdmissionMayPutRightIsAWarning(t *testing.T) {
	const object = "{apiVersion: admissionregistration.k8s.io/v1, metadata: {name: a}, "
	rule := func(resource string) string {
		return "[{apiGroups: [example.test], apiVersions: ['*'], operations: [CREATE], resources: [" + resource + "]}]"
	}
	webhook := func(entry string) string {
		return object + "kind: MutatingWebhookConfiguration, webhooks: [{name: a.b.c, clientConfig: {url: 'https://a.test'}, " + entry + "}]}"
	}
	for mutator, mark := range map[string]string{
		webhook("rules: " + rule("widgets")): "?",
		webhook(""):                          "?",
		webhook("rules: " + rule("gadgets")): "",
		webhook("objectSelector: {matchLabels: {a: b}}, rules: " + rule("widgets")):                                   "",
		object + "kind: MutatingAdmissionPolicy, spec: {matchConstraints: {resourceRules: " + rule("widgets") + "}}}": "?",
	} {
		expect(t, Options{Others: contents(t, widgetCRD, mutator)}, widget("colour: red"), "unknown-field spec.colour", mark+"missing-field spec.size")
	}
}

func TestAnUpdateIsJudgedBesideTheStoredObject(t *testing.T) {
	for _, c := range []struct {
		stored, declared string
		want             []string
	}{
		{"size: 1, zone: a", "size: 2, zone: a", nil},
		{"size: 1, zone: a", "size: 1, zone: b", []string{"cel-rule-violated spec.zone"}},
		{"size: 1", "note: another0owns0size", nil},
		{"size: 2, most: 2", "size: 3", nil},
		{"size: 0", "size: 0, note: a", []string{"?invalid-value spec.size"}},
		{"size: 1", "size: 0", []string{"invalid-value spec.size"}},
	} {
		stored := contents(t, widget(c.stored))[0]
		expect(t, Options{Others: contents(t, widgetCRD), Live: func(manifest.ID) *unstructured.Unstructured { return stored }}, widget(c.declared), c.want...)
	}
}

func TestACRDIsHeldToWhatTheServerAccepts(t *testing.T) {
	const spec = "spec.versions[0].schema.openAPIV3Schema.properties[spec]"
	const rule = spec + ".x-kubernetes-validations[0].rule"
	const quadratic = "x-kubernetes-validations: [{rule: 'self.all(a, self.all(b, a.contains(b)))'}]"
	for schema, want := range map[string][]string{
		"type: array, maxItems: 9, items: {type: string, maxLength: 9}, " + quadratic:                           nil,
		"type: array, items: {type: string}, " + quadratic:                                                      {"invalid-cel " + rule},
		"type: object, x-kubernetes-validations: [{rule: 'self.size > 1'}]":                                     {"invalid-cel " + rule},
		"type: integer, default: 1, x-kubernetes-validations: [{rule: 'self >'}]":                               {"invalid-cel " + rule},
		"type: integer, x-kubernetes-validations: [{rule: 'self'}]":                                             {"invalid-cel " + rule},
		"type: array, maxItems: 1, items: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf}]}": {"invalid-cel " + spec + ".items.x-kubernetes-validations[0].rule"},
		"properties: {a: {type: string}}":                                                                       {"invalid-crd " + spec + ".type"},
		"type: int":                                                                                             {"invalid-crd " + spec + ".type"},
		"type: integer, default: big":                                                                           {"invalid-crd " + spec + ".default"},
		"type: string, pattern: '('":                                                                            {"invalid-crd " + spec + ".pattern"},
		"type: string, maxLength: '1'":                                                                          {"wrong-type " + spec + ".maxLength"},
		"type: string, maxLenght: 1":                                                                            {"unknown-field " + spec + ".maxLenght"},
		"type: array, items: {type: string, maxLenght: 1}":                                                      {"?unknown-field " + spec + ".items.maxLenght"},
	} {
		expect(t, Options{}, crdOf(schema), want...)
	}
	expect(t, Options{}, strings.Replace(widgetCRD, "name: widgets.", "name: widget.", 1), "invalid-crd metadata.name")
	expect(t, Options{}, strings.Replace(widgetCRD, "storage: true", "storage: false", 1), "invalid-crd spec")
	expect(t, Options{}, strings.ReplaceAll(widgetCRD, "example.test", "example.k8s.io"), "invalid-crd metadata.annotations[api-approved.kubernetes.io]")
}

func TestARuleThatDoesNotCompileIsTheFaultOfItsCRDAlone(t *testing.T) {
	expect(t, Options{Others: contents(t, crdOf("type: object, x-kubernetes-validations: [{rule: 'self.none'}]"))}, widget(""))
}
