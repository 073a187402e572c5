package platform_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/platform"
	"github.com/slipway-k8s/slipway/source"
)

const chart = `
-- chart/Chart.yaml --
{apiVersion: v2, name: app, version: 1.0.0}
-- chart/templates/a.yaml --
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Release.Name }} }
data:
  dashboard: ${datasource}
  values: '{{ toJson .Values }}'
`

// folder writes an archive's files beside the chart, and returns the path of its slipway.yaml.
func folder(t *testing.T, archive string) string {
	dir := t.TempDir()
	if err := txtar.Write(txtar.Parse([]byte(archive+chart)), dir); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, platform.DefaultFile)
}

func bundles(t *testing.T, path, environment string) []slipway.PlatformBundle {
	t.Helper()
	file, err := platform.Load(t.Context(), path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	p, err := file.Platform(t.Context(), environment)
	if err != nil {
		t.Fatal(err)
	}
	return p.Bundles
}

func rendered(t *testing.T, b slipway.PlatformBundle, i int) source.File {
	t.Helper()
	files, err := b.Sources[i].Read(t.Context(), source.Target{Bundle: b.Name, Namespace: b.Namespace})
	if err != nil {
		t.Fatal(err)
	}
	return files[0]
}

const twoEnvironments = `
-- slipway.yaml --
variables: {DOMAIN: test, REPLICAS: 1, TOKEN: {file: token}, UNUSED: {env: SLIPWAY_IS_NOT_SET}, FOLDER: chart}
bundles:
  - name: web
    dependsOn: [debug]
    sources:
      - chart: ./${FOLDER}
        values: {a: inline, b: inline, c: inline, token: "${TOKEN}"}
        valueFiles: [values.yaml]
        set: ["d=${DOMAIN}"]
  - name: debug
    sources: [{chart: chart}]
environments:
  - {name: staging, contexts: [one]}
  - name: production
    contexts: [two, three]
    variables: {DOMAIN: "a,b", REPLICAS: 3}
    bundles:
      - {name: web, valueFiles: [production.yaml], values: {c: environment}}
      - {name: debug, enabled: false}
-- values.yaml --
b: file
replicas: ${REPLICAS}
-- production.yaml --
{b: production, c: production}
-- token --
pa$$word-1
`

func TestAnEnvironmentChangesValuesAndLeavesBundlesOut(t *testing.T) {
	path := folder(t, twoEnvironments)
	for environment, want := range map[string]struct {
		bundles int
		values  string
	}{
		"staging":    {2, `{"a":"inline","b":"file","c":"inline","d":"test","replicas":1,"token":"pa$$word-1"}`},
		"production": {1, `{"a":"inline","b":"production","c":"environment","d":"a,b","replicas":3,"token":"pa$$word-1"}`},
	} {
		all := bundles(t, path, environment)
		if len(all) != want.bundles || len(all[0].DependsOn) != want.bundles-1 {
			t.Errorf("%s has %d bundles, and web depends on %v", environment, len(all), all[0].DependsOn)
		}
		f := rendered(t, all[0], 0)
		if text := string(f.Data); !strings.Contains(text, want.values) || !strings.Contains(text, "${datasource}") {
			t.Errorf("%s renders to\n%s", environment, text)
		}
		if f.Name != filepath.FromSlash("chart/templates/a.yaml") || !cmp.Equal(f.Secrets, []string{"pa$$word-1"}) {
			t.Errorf("the file is %s, with the secrets %q", f.Name, f.Secrets)
		}
	}
}

func TestAFileWithEnvironmentsNeedsOne(t *testing.T) {
	file, err := platform.Load(t.Context(), folder(t, twoEnvironments))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff([]platform.Environment{{Name: "staging", Contexts: []string{"one"}}, {Name: "production", Contexts: []string{"two", "three"}}}, file.Environments); diff != "" {
		t.Error(diff)
	}
	for _, name := range []string{"", "prod"} {
		if _, err := file.Platform(t.Context(), name); err == nil || !strings.Contains(err.Error(), "staging, production") {
			t.Errorf("for %q: %v", name, err)
		}
	}
}

func TestSubstituteStillReplacesAfterRendering(t *testing.T) {
	all := bundles(t, folder(t, `
-- slipway.yaml --
variables: {NAME: a$$b, PORT: 80}
bundles:
  - name: one
    substitute: true
    sources:
      - {chart: ./chart, values: {name: "${NAME}", port: "${PORT}", text: "$${NAME}"}}
      - path: plain.yaml
  - name: two
    sources:
      - {chart: ./chart, values: {script: "echo $$ ${HOME}"}}
      - path: plain.yaml
-- plain.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: plain}, data: {name: "${NAME}"}}
`), "")
	for i, want := range []string{`{"name":"a$$b","port":"80","text":"${NAME}"}`, `"a$$b"`, `"echo $$ ${HOME}"`, `"${NAME}"`} {
		if text := string(rendered(t, all[i/2], i%2).Data); !strings.Contains(text, want) {
			t.Errorf("%s is not in\n%s", want, text)
		}
	}
}

func TestAllBadInputIsReportedAtOnceWithItsLine(t *testing.T) {
	_, err := platform.Load(t.Context(), folder(t, `
-- slipway.yaml --
variables: {DOMAIN: test}
bundles:
  - name: one
    namespce: web
    dependsOn: [none]
    sources:
      - chart: ./gone
        valueFiles:
          - gone.yaml
  - {name: two, sources: [{path: a.yaml}]}
  - {name: three, sources: [{path: b.yaml}]}
  - {name: four, sources: [{chart: ./chart, valueFiles: [values.yaml]}]}
-- a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}
-- b.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: same}}
-- values.yaml --
a: b
host: ${DOMIAN}
`))
	bad, ok := errors.AsType[*slipway.InputError](err)
	if !ok || len(bad.Problems) != 6 {
		t.Fatalf("got %v", err)
	}
	for _, want := range []string{
		"slipway.yaml:4: the key namespce", "slipway.yaml:5: the file has no bundle none", "slipway.yaml:7: the chart gone does not exist",
		"slipway.yaml:9: the values file gone.yaml does not exist", "b.yaml:1: ConfigMap default/same is declared by bundle three, and by bundle two at a.yaml:1",
		"values.yaml:2: the variable DOMIAN is not declared",
	} {
		if !strings.Contains(err.Error(), want) {
			t.Errorf("%s is not in\n%v", want, err)
		}
	}
}

func TestAMissingFileStopsOnlyWhatReadsIt(t *testing.T) {
	path := folder(t, twoEnvironments)
	if err := os.Remove(filepath.Join(filepath.Dir(path), "production.yaml")); err != nil {
		t.Fatal(err)
	}
	rendered(t, bundles(t, path, "staging")[0], 0)
	_, err := slipway.PlanPlatformOffline(t.Context(), slipway.Platform{Bundles: bundles(t, path, "production")}, slipway.PlatformOptions{})
	if err == nil || !strings.Contains(err.Error(), "slipway.yaml:18: the values file production.yaml does not exist") {
		t.Errorf("got %v", err)
	}
}

func TestTheExamplePlansOfflineInEachEnvironment(t *testing.T) {
	for environment, want := range map[string]int{"lab": 4, "production": 3} {
		p := slipway.Platform{Bundles: bundles(t, "../examples/platform/slipway.yaml", environment)}
		plan, err := slipway.PlanPlatformOffline(t.Context(), p, slipway.PlatformOptions{})
		if err != nil || len(plan.Bundles) != want || len(plan.Needs) < 2 {
			t.Errorf("%s: got %+v and %v", environment, plan, err)
		}
	}
}

func TestOfflineAChartSeesTheAPIsThatOtherBundlesDefine(t *testing.T) {
	path := folder(t, `
-- slipway.yaml --
bundles: [{name: user, sources: [{chart: ./user}]}, {name: crds, sources: [{path: crd.yaml}]}]
-- crd.yaml --
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tomes.example.test},
  spec: {group: example.test, scope: Namespaced, names: {kind: Tome, plural: tomes}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}
-- user/Chart.yaml --
{apiVersion: v2, name: user, version: 1.0.0}
-- user/templates/a.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: always}}
{{- if and (.Capabilities.APIVersions.Has "example.test/v1/Tome") (not (lookup "example.test/v1" "Tome" "default" "first")) }}
---
{apiVersion: example.test/v1, kind: Tome, metadata: {name: first}}
{{- end }}
`)
	plan, err := slipway.PlanPlatformOffline(t.Context(), slipway.Platform{Bundles: bundles(t, path, "")}, slipway.PlatformOptions{})
	if err != nil || len(plan.Needs) != 1 || plan.Needs[0].On != "crds" {
		t.Errorf("got %+v and %v", plan, err)
	}
	contents, err := slipway.TemplatePlatform(t.Context(), slipway.Platform{Bundles: bundles(t, path, "")}, slipway.PlatformOptions{})
	if err != nil || len(contents[0].Objects) != 2 {
		t.Errorf("got %+v and %v", contents, err)
	}
}
