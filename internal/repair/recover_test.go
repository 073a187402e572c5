package repair

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestWhatAnObjectWouldLoseInAnotherVersion(t *testing.T) {
	const definition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.example.test},
 spec: {group: example.test, scope: Namespaced, names: {kind: Widget, plural: widgets}, versions: [{name: v2, served: true, storage: true,
 schema: {openAPIV3Schema: {type: object, properties: {status: {type: object}, spec: {type: object, properties: {size: {type: integer}}}}}}}]}}
---
`
	for fields, want := range map[string]string{
		"spec: {size: 1}":                "",
		"spec: {size: big, colour: red}": "ns/a: spec.colour, spec.size",
		"status: {phase: Ready}":         "",
		"status: ready":                  "",
		"statusPage: {url: here}":        "ns/a: statusPage",
	} {
		text := definition + "{apiVersion: example.test/v1, kind: Widget, metadata: {namespace: ns, name: a}, " + fields + "}"
		parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(text)}})
		if err != nil {
			t.Fatal(err)
		}
		d, err := crd.Read(parsed.Objects[0].DeepCopy())
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(lost(d, parsed.Objects[1].DeepCopy()), "; "); got != want {
			t.Errorf("%s: got %q, want %q", fields, got, want)
		}
		if d.Converts = true; lost(d, parsed.Objects[1].DeepCopy()) != nil {
			t.Errorf("%s: it is lost although a webhook converts it", fields)
		}
	}
}
