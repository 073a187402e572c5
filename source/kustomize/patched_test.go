package kustomize_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

const unpatched = `# An app.
apiVersion: apps/v1
kind: Deployment
metadata: {name: app, labels: {tier: web}}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec:
      containers:
        - {name: main, image: app:1, args: [a], env: [{name: A, value: "1"}]}
        - {name: side, image: side:1}
---
apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: other}, data: {"on": "yes", big: "1.10"}}
  - {apiVersion: v1, kind: ConfigMap, metadata: {name: two, labels: {tier: web}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: hunter2}}
`

func patchedBy(path string) kustomize.Patched {
	return kustomize.Patched{Sources: []source.Source{source.Path("app.yaml")}, Patches: []kustomize.Patch{{Path: path}}}
}

func contentOf(t *testing.T, s source.Source) map[string]map[string]any {
	t.Helper()
	_, objects := sourcetest.Read(t, s, source.Target{})
	content := map[string]map[string]any{}
	for _, o := range objects {
		content[o.ID().String()] = o.Object
	}
	return content
}

func TestPatchesDoWhatTheyDoInAKustomization(t *testing.T) {
	const pods = "spec: {template: {spec: {containers: "
	for name, patches := range map[string]string{
		"a merge by name":    `[{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: app}, ` + pods + `[{name: main, env: [{name: B, value: "2"}]}, {name: side, $patch: delete}]}}}}'}]`,
		"a merge by target":  `[{target: {labelSelector: tier=web}, patch: '{kind: Any, metadata: {name: any, annotations: {a: b}}}'}]`,
		"a namespace":        `[{target: {kind: Config.*, namespace: other}, patch: '{kind: X, metadata: {name: x, namespace: y}, data: {$patch: replace, n: "no"}}'}]`,
		"a deletion":         `[{patch: '{$patch: delete, apiVersion: v1, kind: ConfigMap, metadata: {name: two}}'}]`,
		"a new name":         `[{target: {name: two}, options: {allowNameChange: true}, patch: '{kind: X, metadata: {name: three}}'}, {target: {name: two}, path: json.yaml}]`,
		"operations":         `[{target: {group: apps}, patch: '[{"op": "add", "path": "/spec/template/spec/containers/0/args/-", "value": "b"}]'}]`,
		"a first annotation": `[{target: {version: v1}, path: json.yaml}]`,
	} {
		t.Run(name, func(t *testing.T) {
			sourcetest.Isolate(t)
			sourcetest.Write(t, map[string]string{
				"app.yaml": unpatched, "json.yaml": "- {op: add, path: /metadata/annotations/a, value: b}",
				"patches.yaml": "patches: " + patches, "kustomization.yaml": "resources: [app.yaml]\npatches: " + patches,
			})
			got := contentOf(t, patchedBy("patches.yaml"))
			if diff := cmp.Diff(contentOf(t, kustomize.Dir(".")), got); diff != "" || cmp.Equal(got, contentOf(t, source.Path("app.yaml"))) {
				t.Errorf("nothing has changed, or (-kustomize +patched):\n%s", diff)
			}
		})
	}
}

func TestPatchedObjectsKeepTheirLinesAndTakeTheBundlesNamespace(t *testing.T) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{"app.yaml": unpatched, "p.yaml": "{kind: Deployment, metadata: {name: app, namespace: shop}, spec: {replicas: 2}}\n---\n{kind: ConfigMap, metadata: {name: two}, data: {a: b}}"})
	_, objects := sourcetest.Read(t, patchedBy("p.yaml"), source.Target{Namespace: "shop"})
	got := []string{objects[0].Locate("spec.template.spec.containers").String(), objects[0].Locate("spec.replicas").String(), objects[2].Origin.String(), objects[3].Origin.String(), objects[0].GetNamespace()}
	if want := []string{"app.yaml:10", "app.yaml:5", "app.yaml:18", "app.yaml:20", ""}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAFaultyPatchIsRefusedWithItsLine(t *testing.T) {
	sourcetest.Isolate(t)
	faults := map[string]string{
		"p.yaml:2: the patch matches no object with kind Deployment, name ap; correct it, or remove it: objects of that kind include app": "# x\n{kind: Deployment, metadata: {name: ap}}",
		"p.yaml:3: cannot patch Secret key (app.yaml:20)":                  "- target: {kind: Secret}\n  patch: |\n    - {op: replace, path: /a/b, value: hunter2}",
		"p.yaml:1: cannot patch Secret key (app.yaml:20)":                  "{kind: Secret, metadata: {name: key}, stringData: [hunter2]}",
		"p.yaml:1: a JSON 6902 patch needs a target":                       "- {op: remove, path: /spec}",
		"p.yaml:1: the patch does not say which object":                    "spec: {replicas: 2}",
		`p.yaml:2: this patch has the unknown field "knd"`:                 "patches:\n- {path: x, target: {knd: Secret}}",
		"p.yaml:1: a patch needs exactly one of the fields path and patch": "- target: {kind: Secret}",
		"p.yaml:1: the patch's target is not valid":                        "- {target: {name: '('}, patch: 'a: b'}",
		"p.yaml:2: only the field patches is read from this file":          "patches: [{path: x}]\nimages: []",
		"p.yaml:2: the patch is not valid YAML":                            "a: b\nc: hunter2: d",
		"p.yaml:1: this is a list of patches":                              "- path: p.yaml",
		"p.yaml: the patch is empty":                                       "# nothing",
		"gone.yaml: no such file":                                          "- path: gone.yaml",
	}
	for _, says := range slices.Sorted(maps.Keys(faults)) {
		sourcetest.Write(t, map[string]string{"app.yaml": unpatched, "p.yaml": faults[says]})
		sourcetest.WantError(t, patchedBy("p.yaml"), says)
	}
}

func TestACopyOfAnObjectsAnnotationsHoldsNoOrigin(t *testing.T) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"a.yaml": "\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {team: x}}}",
		"kustomization.yaml": "resources: [a.yaml]\nreplacements: [{source: {name: a, fieldPath: metadata.annotations}, " +
			"targets: [{select: {name: a}, fieldPaths: [data], options: {create: true}}]}]",
	})
	data := sourcetest.WantObjects(t, kustomize.Dir("."), "a@a.yaml:2")[0].Object["data"]
	if diff := cmp.Diff(map[string]any{"team": "x"}, data); diff != "" {
		t.Error(diff)
	}
}
