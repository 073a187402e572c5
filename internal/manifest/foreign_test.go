package manifest

import (
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/advice"
)

func besideAManifest(name, text string) []File {
	return append(named(widget), File{Name: name, Data: []byte(text), Discovered: true})
}

func TestADiscoveredFileThatIsPlainlyNoManifestIsSkipped(t *testing.T) {
	for _, c := range []struct{ file, text, says string }{
		{"prod.yaml", "kind: DaemonSet\nimage: {tag: {{ x }}}\n", "no apiVersion"},
		{"values.yaml", "kind: Deployment\nspec: {}\nextra:\n  - apiVersion: v1\n", "another tool"},
		{"Chart.yaml", "apiVersion: v2\nname: a\nversion: 1.0.0\n", "Chart.yaml"},
		{"kustomization.yaml", "resources: [a.yaml]\n", "kustomization"},
		{"k.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n", "kustomization"},
		{".gitlab-ci.yml", "job: {script: !reference [a, b]}\n", "no apiVersion"},
		{"package.json", `{"name": "a", "version": "1"}`, "no apiVersion"},
		{"tsconfig.json", "{\n// a: b\n\"a\": 1 /* c */ \"b\"}", "another tool"},
		{"cluster.yaml", "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n", "for kind"},
		{"admin.yaml", "apiVersion: v1\nkind: Config\n", "kubeconfig"},
		{"datasources.yaml", "apiVersion: 1\ndatasources: []\n", "no apiVersion"},
		{"patch.json", `[{"op": "remove", "path": "/a"}]`, "a list"},
		{"notes.yaml", "to do\n", "plain text"},
		{"empty.yaml", "# later\n", "no objects"},
		{"fn.yaml", widget + "  annotations: {config.kubernetes.io/local-config: 'true'}\n", "local-config"},
	} {
		bundle, err := Parse(besideAManifest(c.file, c.text))
		if err != nil || len(bundle.Objects) != 1 || len(bundle.Skipped) != 1 ||
			bundle.Skipped[0].Origin.File != c.file || !strings.Contains(bundle.Skipped[0].Cause, c.says) {
			t.Errorf("%s: skipped %v, error %v; want it skipped as %q", c.file, bundle.Skipped, err, c.says)
		}
	}
}

func TestADiscoveredManifestWithAMistakeIsRefused(t *testing.T) {
	for text, says := range map[string]string{
		"apiVersion: v1\nmetadata: {name: a}\n":           "no kind",
		"kind: Secret\nmetadata: {name: a}\n":             "no apiVersion",
		"metadata: {name: a}\nspec: {}\n":                 "no kind",
		"apiVersion:v1\nkind:Secret\n":                    "space after each colon",
		"a: [\n":                                          "invalid YAML",
		configMap("a") + "---\ndata: {a: b}\n":            "not a Kubernetes object",
		"password: x\nsops: {mac: x}\n":                   "SOPS",
		"version https://git-lfs.github.com/spec/v1\n":    "LFS",
		"{{- if .Values.a }}\n" + widget + "{{- end }}\n": "template",
	} {
		if got := problemsOf(t, besideAManifest("a.yaml", text)).Error(); !strings.Contains(got, says) {
			t.Errorf("%q: got %s, want %q", text, got, says)
		}
	}
}

func TestANamedFileIsToldWhatItIs(t *testing.T) {
	testRefusals(t, []refusal{
		{"a kustomization", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", 1, "with " + advice.Kustomize.String()},
		{"a chart", "apiVersion: v2\nname: a\nversion: 1.0.0\n", 1, advice.Chart.String()},
		{"values", "replicas: 2\n", 1, "not a Kubernetes object"},
		{"SOPS", "apiVersion: ENC[AES256_GCM,data:x]\nsops: {mac: x}\n", 1, "SOPS"},
		{"SOPS without its block", head("v1", "Secret", "a") + "data:\n  k: ENC[AES256_GCM,data:x]\n", 5, "SOPS"},
	})
}

func TestObjectsThatOnlyResembleToolFilesAreKept(t *testing.T) {
	testListings(t, []listing{
		{"Flux's Kustomization", head("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "a"), "Kustomization/a:1"},
		{"an operator's SopsSecret", head("isindir.github.com/v1alpha3", "SopsSecret", "a") + "sops: {mac: x}", "SopsSecret/a:1"},
	})
}

func TestADirectoryWithAKustomizationGetsAPointer(t *testing.T) {
	files := besideAManifest("Kustomization", "resources: [in.yaml]\n")
	if bundle, err := Parse(files); err != nil || !strings.Contains(bundle.Skipped[0].Fix, advice.Kustomize.String()) {
		t.Errorf("skipped %v, error %v", bundle.Skipped, err)
	}
	for name, files := range map[string][]File{
		"alone":          files[1:],
		"beside a patch": append(files, File{Name: "patch.yaml", Data: []byte("kind: Deployment\nspec: {}\n"), Discovered: true}),
	} {
		if got := problemsOf(t, files).Error(); !strings.Contains(got, "Kustomization: this is a kustomization") || !strings.Contains(got, advice.Kustomize.String()) {
			t.Errorf("%s: got %s", name, got)
		}
	}
}
