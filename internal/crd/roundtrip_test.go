package crd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
)

const roundTripCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.test}
spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                replicas: {type: integer, default: 1}
                limit: {type: integer, nullable: true, default: 5}
                selfSigned: {type: object}
                cpu: {x-kubernetes-int-or-string: true}
                settings: {type: object, additionalProperties: {type: string}}
                zones: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                ports:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items: {type: object, properties: {name: {type: string}, port: {type: integer}}}
`

func TestARoundTripLosesOnlyWhatAnObjectMeant(t *testing.T) {
	read := func(text string) (o object) {
		if err := utilyaml.Unmarshal([]byte(text), &o); err != nil {
			t.Fatal(err)
		}
		return o
	}
	d, err := Read(&unstructured.Unstructured{Object: read(roundTripCRD)})
	if err != nil {
		t.Fatal(err)
	}
	dropped := func(path string) []Loss { return []Loss{{Path: path}} }
	changed := func(path string) []Loss { return []Loss{{Path: path, Changed: true}} }
	zero := func(path string) []Loss { return []Loss{{Path: path, Zero: true}} }
	for name, test := range map[string]struct {
		before, between, after string
		want                   []Loss
	}{
		"a dropped field":               {before: `spec: {a: {b: 1}, c: 2}`, after: `spec: {c: 2}`, want: dropped("spec.a")},
		"an overwritten field":          {before: `spec: {a: x}`, after: `spec: {a: z}`, want: changed("spec.a")},
		"a field of another type":       {before: `spec: {a: {b: 1}}`, after: `spec: {a: [1]}`, want: changed("spec.a")},
		"a field of the status":         {before: `status: {phase: Up, n: 1}`, after: `status: {n: 1}`, want: dropped("status.phase")},
		"a default that is filled in":   {before: `spec: {}`, after: `spec: {a: 1, b: {c: d}}`},
		"what holds nothing":            {before: `spec: {d: [], e: {}, f: {g: []}, h: null}`, after: `spec: {}`},
		"an explicit 0":                 {before: `spec: {a: 0}`, after: `spec: {}`, want: zero("spec.a")},
		"an explicit false":             {before: `spec: {a: {enabled: false}}`, after: `spec: {}`, want: zero("spec.a")},
		"an explicit empty string":      {before: `spec: {a: ""}`, after: `spec: {}`, want: zero("spec.a")},
		"zeros in the status":           {before: `status: {a: 0, b: false, c: "", f: {g: 0}}`, after: `status: {}`},
		"a null that becomes a default": {before: `spec: {limit: null}`, after: `spec: {}`, want: changed("spec.limit")},
		"an object that is a marker":    {before: `spec: {selfSigned: {}}`, after: `spec: {}`, want: dropped("spec.selfSigned")},
		"a zero that becomes a default": {before: `spec: {replicas: 0}`, after: `spec: {}`, want: changed("spec.replicas")},
		"an empty entry of a map":       {before: `spec: {settings: {a: "", b: c}}`, after: `spec: {settings: {b: c}}`, want: dropped("spec.settings[a]")},
		"a map of empty entries":        {before: `spec: {settings: {a: ""}}`, after: `spec: {}`, want: dropped("spec.settings")},
		"a normalised duration":         {before: `spec: {a: 10m, b: 90s}`, after: `spec: {a: 10m0s, b: 1m30s}`},
		"a rounded duration":            {before: `spec: {a: 1500ms}`, after: `spec: {a: 1s}`, want: changed("spec.a")},
		"a normalised quantity":         {before: `spec: {cpu: 2, a: 1024Mi, b: "0.5"}`, after: `spec: {cpu: "2", a: 1Gi, b: 500m}`},
		"a version read as a number":    {before: `spec: {a: "1.10"}`, after: `spec: {a: "1.1"}`, want: changed("spec.a")},
		"a time in another zone":        {before: `spec: {a: "2020-01-01T02:00:00+02:00"}`, after: `spec: {a: "2020-01-01T00:00:00Z"}`},
		"a time cut to seconds":         {before: `spec: {a: "2020-01-01T00:00:00.5Z"}`, after: `spec: {a: "2020-01-01T00:00:00Z"}`, want: changed("spec.a")},
		"the same in the status":        {before: `status: {a: "2020-01-01T00:00:00.5Z"}`, after: `status: {a: "2020-01-01T00:00:00Z"}`},
		"a large number, as a float":    {before: `spec: {a: 9223372036854775807}`, after: `spec: {a: 9223372036854775808}`, want: changed("spec.a")},
		"a small number, rounded":       {before: `spec: {a: 1.25e-12}`, after: `spec: {a: 1.2e-12}`, want: changed("spec.a")},
		"a large number, rounded":       {before: `spec: {a: 9007199254740993}`, after: `spec: {a: 9007199254740992}`, want: changed("spec.a")},
		"a list in another order":       {before: `spec: {args: [a, b]}`, after: `spec: {args: [b, a]}`, want: changed("spec.args[*]")},
		"a shorter list":                {before: `spec: {args: [a, b]}`, after: `spec: {args: [a]}`, want: changed("spec.args")},
		"a set in another order":        {before: `spec: {zones: [a, b]}`, after: `spec: {zones: [b, a]}`},
		"a set without a member":        {before: `spec: {zones: [a, b]}`, after: `spec: {zones: [b]}`, want: dropped("spec.zones[*]")},
		"a field of a keyed item": {
			before: `spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}`, after: `spec: {ports: [{name: b, port: 2}, {name: a}]}`, want: dropped("spec.ports[*].port"),
		},
		"a label without a value": {before: `metadata: {labels: {a: ""}}`, after: `metadata: {}`, want: dropped("metadata.labels[a]")},
		"a dropped annotation":    {before: `metadata: {annotations: {a: b}}`, after: `metadata: {}`, want: dropped("metadata.annotations[a]")},
		"an overwritten annotation": {
			before: `metadata: {annotations: {a: b}}`, between: `metadata: {annotations: {a: c}}`, after: `metadata: {annotations: {a: c}}`, want: changed("metadata.annotations[a]"),
		},
		"an annotation that the webhook adds":           {before: `metadata: {}`, after: `metadata: {annotations: {kept: b}}`},
		"an annotation that it takes off and puts back": {before: `metadata: {annotations: {kept: a}}`, between: `metadata: {}`, after: `metadata: {annotations: {kept: b}}`},
		"an annotation in which it writes JSON anew": {
			before: `metadata: {annotations: {kept: '{"a":1}'}}`, between: `metadata: {annotations: {kept: '{"a":1}'}}`, after: `metadata: {annotations: {kept: '{"a":2}'}}`,
		},
		"metadata that the API server puts back": {before: `metadata: {finalizers: [a], generation: 2}`, after: `metadata: {}`},
	} {
		t.Run(name, func(t *testing.T) {
			got := d.Losses("v1", d.AsStored("v1", read(test.before)), read(test.between), d.AsStored("v1", read(test.after)))
			if diff := cmp.Diff(test.want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}
