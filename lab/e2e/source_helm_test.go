package e2e

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/certchart"
	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/helm"
)

// A sourceRelease renders one chart for a namespace of its own.
type sourceRelease struct {
	t       *testing.T
	cluster *lab.Cluster
	chart   helm.Chart
	target  source.Target
}

func newSourceRelease(t *testing.T, cluster *lab.Cluster, name string, templates map[string]string) *sourceRelease {
	dir := t.TempDir()
	err := errors.Join(os.Mkdir(filepath.Join(dir, "templates"), 0o700),
		os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("apiVersion: v2\nname: app\nversion: 1.0.0\n"), 0o600),
		cluster.Apply(t.Context(), []byte("{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")))
	for file, text := range templates {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, "templates", file), []byte(text), 0o600))
	}
	if err != nil {
		t.Fatal(err)
	}
	return &sourceRelease{t, cluster, helm.Chart{Ref: dir}, source.Target{Bundle: name, Namespace: name, Config: cluster.Config}}
}

// sourceObjects holds a render's objects, by "Kind/name".
type sourceObjects map[string]map[string]any

func sourceRead(t *testing.T, s source.Source, target source.Target) sourceObjects {
	t.Helper()
	files, err := s.Read(t.Context(), target)
	if err != nil {
		t.Fatal(err)
	}
	var input []manifest.File
	for _, f := range files {
		input = append(input, manifest.File{Name: f.Name, Data: f.Data, Lines: f.Lines})
	}
	bundle, err := manifest.Parse(input)
	if err != nil {
		t.Fatal(err)
	}
	objects := sourceObjects{}
	for _, o := range bundle.Objects {
		objects[o.GetKind()+"/"+o.GetName()] = o.Object
	}
	return objects
}

func (r *sourceRelease) render(set ...string) sourceObjects {
	r.t.Helper()
	r.chart.Set = set
	return sourceRead(r.t, r.chart, r.target)
}

// text follows keys, and takes the first item of any list on the way.
func (o sourceObjects) text(object string, keys ...string) string {
	var value any = o[object]
	for _, key := range keys {
		if list, ok := value.([]any); ok {
			value = list[0]
		}
		value = value.(map[string]any)[key]
	}
	return value.(string)
}

func TestSourceChartSeesTheClusterPastADeadAPIService(t *testing.T) {
	t.Parallel()
	c := fresh(t, lab.Options{NoNode: true})
	r := newSourceRelease(t, c, "source-lookup", map[string]string{"a.yaml": `apiVersion: v1
kind: ConfigMap
metadata: {name: seen}
data:
  out: >-
    {{ .Capabilities.KubeVersion.Version }}
    {{ range list "apps/v1" "apps/v1/Deployment" "dead.example.com/v1" "absent.example.com/v1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end -}}
    {{ (lookup "v1" "Secret" .Release.Namespace "s").data.k | b64dec }}
    {{ (lookup "v1" "Secret" .Release.Namespace "").items | len }}
    {{ (lookup "v1" "Namespace" "" "default").metadata.name }}
    {{ lookup "v1" "Secret" .Release.Namespace "absent" | len }}
    {{ lookup "dead.example.com/v1" "Thing" "" "" | len }}
{{ if .Values.fail }}{{ fail ((lookup "v1" "Secret" .Release.Namespace "s").data.k | b64dec) }}{{ end }}
`, "cure.yaml": `{{ if not .Values.bystander }}{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}}{{ end }}`})
	err := c.Apply(t.Context(), []byte(`{apiVersion: v1, kind: Secret, metadata: {name: s, namespace: source-lookup}, stringData: {k: hunter2}}`),
		[]byte(`{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.dead.example.com}, spec: {group: dead.example.com, version: v1,
          groupPriorityMinimum: 100, versionPriority: 10, insecureSkipTLSVerify: true, service: {name: absent, namespace: default}}}`))
	if err != nil {
		t.Fatal(err)
	}
	version, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		t.Fatal(err)
	}
	want := version.GitVersion + " true true true false hunter2 1 default 0 0"
	if err := lab.Eventually(t.Context(), func(context.Context) error { // until discovery lists the new group
		if got := r.render().text("ConfigMap/seen", "data", "out"); got != want {
			return fmt.Errorf("got %q, want %q", got, want)
		}
		return nil
	}); err != nil {
		t.Error(err)
	}
	r.chart.Set = []string{"bystander=true"}
	if _, err := r.chart.Read(t.Context(), r.target); err == nil || !strings.Contains(err.Error(), "dead.example.com/v1, which is unavailable") {
		t.Errorf("a chart that cannot fix the API gave %v", err)
	}
	r.chart.Set = []string{"fail=true"}
	if _, err := r.chart.Read(t.Context(), r.target); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a failure that quotes a live Secret gave %v", err)
	}
}

func TestSourceChartRendersCertManagerAsHelmDoes(t *testing.T) {
	t.Parallel()
	dir, err := certchart.Dir(t.Context(), t.TempDir(), certchart.Version)
	if err != nil {
		t.Fatal(err)
	}
	text, err := exec.CommandContext(t.Context(), helmBinary(t), "template", "cm", dir, "--namespace=cm", "--set=crds.enabled=true", "--kube-version=1.37.0").Output()
	if err != nil {
		t.Fatal(err)
	}
	target := source.Target{Bundle: "cm", Namespace: "cm", Config: shared(t).Config}
	got := sourceRead(t, helm.Chart{Ref: dir, Set: []string{"crds.enabled=true"}}, target)
	if diff := cmp.Diff(sourceRead(t, source.Bytes("helm", text), target), got); diff != "" {
		t.Error(diff)
	}
	if hook := got.text("Job/cm-cert-manager-startupapicheck", "metadata", "annotations", "helm.sh/hook"); hook != "post-install" {
		t.Errorf("the start-up check is a hook for %q", hook)
	}
}
