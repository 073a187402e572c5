package kustomize_test

import (
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/sourcetest"
	"github.com/slipway-k8s/slipway/source/kustomize"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  template:
    spec:
      containers:
        - name: main
          image: web:1
          envFrom: [{configMapRef: {name: settings}}]
`

const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {password: hunter2}\n"

func overlay(t *testing.T, extra string) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"base/kustomization.yaml": "resources: [all.yaml]\nconfigMapGenerator: [{name: settings, literals: [a=b]}]\n",
		"base/all.yaml":           "# two objects\n" + sourcetest.ConfigMap("web") + "---\n" + deployment,
		"empty/Kustomization":     "resources: []\n",
		"prod/kustomization.yml": extra + `resources: [../base, ../empty]
namePrefix: prod-
namespace: apps
images: [{name: web, newTag: "2"}]
patches:
  - patch: |
      {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {template: {spec: {containers: [{name: sidecar, image: s}]}}}}
`,
	})
}

func TestTheObjectsAreThoseOfKustomize(t *testing.T) {
	for _, extra := range []string{"", "buildMetadata: [originAnnotations]\n", "buildMetadata: [transformerAnnotations]\n"} {
		overlay(t, extra)
		built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(filesys.MakeFsOnDisk(), "prod")
		if err != nil {
			t.Fatal(err)
		}
		text, err := built.AsYaml()
		if err != nil {
			t.Fatal(err)
		}
		_, want := sourcetest.Read(t, source.Bytes("built", text), source.Target{})
		_, got := sourcetest.Read(t, kustomize.Dir("prod"), source.Target{})
		if len(got) != len(want) {
			t.Fatalf("got %d objects, want %d", len(got), len(want))
		}
		for i := range want {
			if diff := cmp.Diff(want[i].Object, got[i].Object); diff != "" {
				t.Errorf("with %q: %s", extra, diff)
			}
		}
	}
}

func TestObjectsAndFieldsKeepTheirFileAndLine(t *testing.T) {
	overlay(t, "")
	objects := sourcetest.WantObjects(t, kustomize.Dir("prod/kustomization.yml"),
		"prod-web@base/all.yaml:2 prod-web@base/all.yaml:6 prod-settings-4h2mbtbbt6@base/kustomization.yaml")
	for path, want := range map[string]int{
		`spec.template.spec.containers[name="main"].image`:    15,
		`spec.template.spec.containers[name="sidecar"].image`: 13,
		"metadata.namespace": 8,
	} {
		if got := objects[1].Locate(path).Line; got != want {
			t.Errorf("%s is at line %d, want %d", path, got, want)
		}
	}
}

func TestARemoteFileIsDownloadedLikeAnyOther(t *testing.T) {
	sourcetest.Isolate(t)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "\n"+sourcetest.ConfigMap("far"))
	}))
	defer server.Close()
	address := strings.Replace(server.URL, "//", "//me:hunter2@", 1) + "/a.yaml"
	sourcetest.Write(t, map[string]string{
		"good/kustomization.yaml": "resources: ['" + address + "']\n",
		"bad/kustomization.yaml":  "resources: ['" + address + "#sha256=" + strings.Repeat("0", 64) + "']\n",
	})
	sourcetest.WantObjects(t, kustomize.Dir("good"), "far@"+server.URL+"/a.yaml:2")
	sourcetest.WantError(t, kustomize.Dir("bad"), "bad/kustomization.yaml: ", "wrong checksum")
}

func TestEncryptedFilesAreDecryptedBeforeTheBuild(t *testing.T) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"k/kustomization.yaml": "namespace: apps\nresources: [s.yaml]\nsecretGenerator: [{name: g, envs: [db.env], files: [id.key]}]\n",
		"k/s.yaml":             secret, "k/db.env": "TOKEN=from-env\n", "k/id.key": "from-file",
	})
	sourcetest.Encrypt(t, "k/s.yaml", "--encrypted-regex", "^stringData$")
	sourcetest.Encrypt(t, "k/db.env")
	sourcetest.Encrypt(t, "k/id.key")
	sourcetest.WantError(t, kustomize.Dir("k"), "encrypted with SOPS", advice.SOPS.String())
	files, objects := sourcetest.Read(t, source.SOPS(kustomize.Dir("k")), source.Target{})
	if want := []string{"from-env", "from-file", "hunter2"}; !slices.Equal(files[0].Secrets, want) {
		t.Errorf("the secrets are %q", files[0].Secrets)
	}
	if diff := cmp.Diff(map[string]any{"TOKEN": "ZnJvbS1lbnY=", "id.key": "ZnJvbS1maWxl"}, objects[1].Object["data"]); diff != "" {
		t.Error(diff)
	}
}

func TestADecryptedValueIsNotSubstitutedInAnyFile(t *testing.T) {
	sourcetest.Isolate(t)
	sourcetest.Write(t, map[string]string{
		"k/kustomization.yaml": "resources: [a.yaml, s.yaml]\npatches: [{path: p.yaml}]\n",
		"k/a.yaml":             sourcetest.ConfigMap("a") + "data: {plain: '${NAME}'}\n",
		"k/s.yaml":             strings.Replace(secret, "hunter2", "'${NAME}'", 1),
		"k/p.yaml":             strings.Replace(secret, "password: hunter2", "token: pa$$word", 1),
	})
	sourcetest.Encrypt(t, "k/s.yaml", "--encrypted-regex", "^stringData$")
	sourcetest.Encrypt(t, "k/p.yaml", "--encrypted-regex", "^stringData$")
	s := source.Substitute(source.SOPS(kustomize.Dir("k")), func(string) (string, bool) { return "value", true })
	_, objects := sourcetest.Read(t, s, source.Target{})
	want := []any{map[string]any{"plain": "value"}, map[string]any{"password": "${NAME}", "token": "pa$$word"}}
	if diff := cmp.Diff(want, []any{objects[0].Object["data"], objects[1].Object["stringData"]}); diff != "" {
		t.Error(diff)
	}
}

// A generated Secret is in no file, and kustomize quotes its values in base64.
func TestAFailedReplacementQuotesNoGeneratedValue(t *testing.T) {
	for says, from := range map[string]string{
		"out of bounds":   `fieldPath: data.p, options: {delimiter: ":", index: 4}`,
		"wrong node kind": "fieldPath: data.p.q",
	} {
		t.Run(says, func(t *testing.T) {
			sourcetest.Isolate(t)
			sourcetest.Write(t, map[string]string{"k/kustomization.yaml": "secretGenerator: [{name: s, literals: [p=hunter2]}]\n" +
				"replacements: [{source: {kind: Secret, " + from + "}, targets: [{select: {kind: Secret}, fieldPaths: [data.p]}]}]"})
			_, err := kustomize.Dir("k").Read(t.Context(), source.Target{})
			if err == nil || !strings.Contains(err.Error(), says) || strings.Contains(err.Error(), base64.RawStdEncoding.EncodeToString([]byte("hunter2"))) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAFailedBuildNamesItsCauseAndNoSecret(t *testing.T) {
	for says, files := range map[string]map[string]string{
		"no kustomization.yaml":       {"k/a.yaml": secret},
		"'b/gone.yaml': no such file": {"k/kustomization.yaml": "resources: [../b]", "b/kustomization.yaml": "resources: [gone.yaml]"},
		"unknown field":               {"k/kustomization.yaml": "resource: [a.yaml]"},
		"k/a.yaml:4: invalid YAML":    {"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": strings.Replace(secret, "2}", "2", 1)},
		"metadata.name":               {"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": strings.Replace(secret, "name: s", "", 1)},
		"missing kind":                {"k/kustomization.yaml": "resources: [a.yaml]", "k/a.yaml": strings.Replace(secret, "kind", "knd", 1)},
		"already registered":          {"k/kustomization.yaml": "resources: [a.yaml, b.yaml]", "k/a.yaml": secret, "k/b.yaml": secret},
		"literal":                     {"k/kustomization.yaml": "secretGenerator: [{name: s, literals: [a=hunter2, b]}]"},
		"[e]: a line is not valid":    {"k/kustomization.yaml": "secretGenerator: [{name: s, envs: [e]}]", "k/e": "a=hunter2\xe4"},
		"no matches":                  {"k/kustomization.yaml": "patches: [{path: a.yaml}]", "k/a.yaml": secret},
		"unable to parse":             {"k/kustomization.yaml": "patches: [{patch: 'password: hunter2'}]"},
		advice.Chart.String():         {"k/kustomization.yaml": "helmCharts: [{name: a}]"},
		"is not in or below":          {"k/kustomization.yaml": "resources: [../a.yaml]", "a.yaml": secret},
	} {
		t.Run(says, func(t *testing.T) {
			sourcetest.Isolate(t)
			sourcetest.Write(t, files)
			sourcetest.WantError(t, kustomize.Dir("k"), says)
		})
	}
	sourcetest.WantError(t, kustomize.Dir("https://me:hunter2@127.0.0.1/r"), advice.Git.String())
}
