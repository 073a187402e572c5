package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"
)

func TestOnlyWhatTheManifestLacksCountsAsAdded(t *testing.T) {
	read := func(text string) (value map[string]any) {
		if err := yaml.Unmarshal([]byte(text), &value); err != nil {
			t.Fatal(err)
		}
		return value
	}
	const item = `'k:{"name":"web"}'`
	declared := read(`spec: {replicas: 1, containers: [{name: web, image: a}]}`)
	for _, test := range []struct {
		name, set, ignored, live string
		want                     map[string]string
	}{
		{name: "a changed value is drift", set: `f:spec: {f:replicas: {}}`, live: `spec: {replicas: 3}`},
		{name: "a default has no manager", set: `f:spec: {f:paused: {}}`, live: `spec: {paused: true, revisionHistoryLimit: 10}`, want: map[string]string{"spec.paused": "true"}},
		{
			name: "each key of new labels", set: `f:metadata: {f:labels: {.: {}, f:a: {}, f:x.io/b: {}}}`, live: `metadata: {labels: {a: one, x.io/b: two}}`,
			want: map[string]string{"metadata.labels.a": `"one"`, "metadata.labels[x.io/b]": `"two"`},
		},
		{
			name: "an item inside a declared item", set: `f:spec: {f:containers: {` + item + `: {f:image: {}, f:env: {.: {}, ` + item + `: {.: {}, f:name: {}, f:value: {}}}}}}`,
			live: `spec: {containers: [{name: web, image: b, env: [{name: web, value: x}]}]}`,
			want: map[string]string{"spec.containers[name=web].env[name=web]": `{"name":"web","value":"x"}`},
		},
		{name: "an address from before the adoption", set: `f:spec: {f:clusterIP: {}}`, ignored: `f:spec: {f:clusterIP: {}}`, live: `spec: {clusterIP: None}`},
		{name: "a restart", set: `f:metadata: {f:annotations: {.: {}, f:` + restartedAt + `: {}}}`, live: `metadata: {annotations: {` + restartedAt + `: now}}`},
	} {
		a := additions{show: (&comparison{}).show}
		a.find("", fieldsOf(map[string]any{"fieldsV1": read(test.set)}), fieldsOf(map[string]any{"fieldsV1": read(test.ignored)}), read(test.live), declared)
		var got map[string]string
		for _, field := range a.found {
			if got == nil {
				got = map[string]string{}
			}
			got[field.Path] = field.Value
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s:\n%s", test.name, diff)
		}
	}
}
