package kustomize_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

// stderrOf returns what f writes to the process's standard error.
func stderrOf(t *testing.T, f func()) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = file
	f()
	text, err := os.ReadFile(file.Name())
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func deprecatedOverlay(t *testing.T, fields string) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"base/kustomization.yaml": "resources: [all.yaml]\ncommonLabels: {tier: base}\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n",
		"base/all.yaml":           sourcetest.ConfigMap("a") + "---\n" + sourcetest.ConfigMap("b") + "---\n" + deployment,
		"part/kustomization.yaml": "kind: Component\ncommonAnnotations: {part: x}\npatchesStrategicMerge: ['{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 7}}']\n",
		"prod/kustomization.yaml": fields,
		"prod/patches/merge.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {tier: null}}, spec: {replicas: 2}}\n" +
			"---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, $patch: delete}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, $patch: delete}\n",
		// It works only after the labels and the prefix, and before the images.
		"prod/json.yaml": "- {op: copy, from: /metadata/labels/team, path: /metadata/labels/owner}\n- {op: copy, from: /metadata/name, path: /metadata/labels/was}\n" +
			"- {op: replace, path: /spec/template/spec/containers/0/image, value: other}\n",
		"outside.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}\n",
	})
}

func TestDeprecatedFieldsGiveTheSameObjectsAndPrintNothing(t *testing.T) {
	const jsonPatch = "patchesJson6902: [{path: json.yaml, target: {group: apps, version: v1, kind: Deployment, name: web}}]\n"
	for _, fields := range []string{
		"bases: [../base]\nimages: [{name: web, newName: w}]\nimageTags: [{name: w, newTag: '2'}]\n",
		"Bases: [../base]\nCommonLabels: {team: a}\nlabels: [{pairs: {team: b, only: metadata}}]\n",
		"resources: [../base]\ncommonLabels: {}\npatchesStrategicMerge: []\npatchesJson6902: []\n",
		"resources: [../base]\ncomponents: [../part]\npatchesStrategicMerge: [patches/merge.yaml]\n",
		"resources: [../base]\nnamespace: apps\nnamePrefix: prod-\ncommonLabels: {team: a}\nimages: [{name: other, newTag: '2'}]\npatchesStrategicMerge: [patches/merge.yaml]\n" + jsonPatch +
			"patches: [{patch: '- {op: replace, path: /spec/replicas, value: 5}', target: {kind: Deployment}}]\nsecretGenerator: [{name: s, literals: [c=d]}]\n",
	} {
		t.Run("", func(t *testing.T) {
			deprecatedOverlay(t, fields)
			var text []byte
			if warning := stderrOf(t, func() {
				built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "prod")
				if err != nil {
					t.Fatal(err)
				}
				text, _ = built.AsYaml() // a failure shows as a difference
			}); !strings.Contains(warning, "deprecated") {
				t.Fatalf("kustomize itself prints %q", warning)
			}
			objects := func(s source.Source) (all []map[string]any) {
				_, read := sourcetest.Read(t, s, source.Target{})
				for _, o := range read {
					all = append(all, o.Object)
				}
				return all
			}
			var got []map[string]any
			if printed := stderrOf(t, func() { got = objects(kustomize.Dir("prod")) }); printed != "" {
				t.Errorf("it printed %s", printed)
			}
			if diff := cmp.Diff(objects(source.Bytes("built", text)), got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestADeprecatedPatchFailsAsItsUserWroteIt(t *testing.T) {
	for patch, want := range map[string]string{"missing.yaml": "prod/missing.yaml", "link.yaml": "is not in or below"} {
		t.Run(patch, func(t *testing.T) {
			deprecatedOverlay(t, "resources: [../base]\npatchesStrategicMerge: ["+patch+"]\n")
			if err := os.Symlink("../outside.yaml", "prod/link.yaml"); err != nil {
				t.Skip(err)
			}
			_, err := kustomize.Dir("prod").Read(t.Context(), source.Target{})
			if err == nil || !strings.Contains(filepath.ToSlash(err.Error()), want) || strings.Contains(err.Error(), "component") {
				t.Errorf("got %v", err)
			}
		})
	}
}
