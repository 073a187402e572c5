package e2e

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5"
	gitobject "github.com/go-git/go-git/v5/plumbing/object"
	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/structpb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/source"
)

func configMap(name, value string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\ndata: {key: %q}\n", name, value)
}

func workload(image string) string {
	return `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "` + image + `"}]}}}}`
}

// scene returns a Bundle whose name is also that of its namespace.
func scene(t *testing.T, name string, inputs object) (*lab.Cluster, *resource, object) {
	t.Helper()
	t.Parallel()
	c := shared(t)
	return c, start(t, object{}, "KUBECONFIG="+c.Kubeconfig).resource("Bundle", name), with(inputs, object{"namespace": name})
}

func TestADiffNoticesAChangeToAnySource(t *testing.T) {
	c, r, inputs := scene(t, "sources", object{
		"files": []any{"plain"}, "kustomize": []any{"overlay"}, "chart": "chart", "valueFiles": []any{"values.yaml"}, "values": object{"b": "inline"},
		"manifests": []any{configMap("inline", "${WHO}")}, "variables": object{"WHO": "me"},
	})
	r.file("plain/a.yaml", configMap("plain", "1"))
	r.file("overlay/kustomization.yaml", "resources: [a.yaml]")
	r.file("overlay/a.yaml", configMap("built", "1"))
	r.file("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	r.file("chart/templates/a.yaml", configMap("rendered", "{{ .Values.a }} {{ .Values.b }}"))
	r.file("values.yaml", "{a: file, b: file}")
	_, err := r.preview(inputs)
	must(t, err)
	if says(t, r.output(), "create ConfigMap sources/plain"); uid(t, c, configMaps, "sources", "plain") != "" {
		t.Fatal("a preview made an object")
	}
	must(t, r.up(inputs))
	for name, want := range map[string]string{"rendered": "file inline", "inline": "me", "built": "1"} {
		if got, err := c.Client.CoreV1().ConfigMaps("sources").Get(t.Context(), name, metav1.GetOptions{}); err != nil || got.Data["key"] != want {
			t.Errorf("%s is %v, %v; want %q", name, got, err, want)
		}
	}
	r.file("plain/a.yaml", "# Only a comment is new.\n"+configMap("plain", "1"))
	r.wantDiff(inputs, "")
	for _, change := range []struct{ file, content, input string }{
		{"plain/a.yaml", configMap("plain", "2"), "files[0]"},
		{"plain/b.yaml", configMap("added", "1"), "files[0]"},
		{"overlay/a.yaml", configMap("built", "2"), "kustomize[0]"},
		{"values.yaml", "{a: other}", "chart"},
	} {
		r.file(change.file, change.content)
		r.wantDiff(inputs, change.input)
		must(t, r.up(inputs))
	}
	r.file("plain/a.yaml", "apiVersion: v1\nkind: [")
	r.wantDiff(inputs, "revision")
	_, err = r.preview(inputs)
	refused(t, err, filepath.Join("plain", "a.yaml")+":2")
}

func TestADiffNoticesACommit(t *testing.T) {
	dir := t.TempDir()
	c, r, inputs := scene(t, "commits", object{"git": dir, "gitRef": "master", "gitPaths": []any{"chart"}, "values": object{"a": "inline"}})
	repo, err := git.PlainInit(dir, false)
	must(t, err)
	tree, err := repo.Worktree()
	must(t, err)
	commit := func(file, content string) {
		write(t, filepath.Join(dir, file), content)
		_, err := tree.Add(file)
		must(t, err)
		_, err = tree.Commit("Change "+file, &git.CommitOptions{Author: &gitobject.Signature{Name: "test"}})
		must(t, err)
	}
	commit("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	commit("chart/templates/a.yaml", configMap("{{ .Values.a }}", "1"))
	if must(t, r.up(inputs)); uid(t, c, configMaps, "commits", "inline") == "" {
		t.Error("the values did not reach the chart")
	}
	commit("elsewhere.yaml", configMap("other", "1"))
	r.wantDiff(inputs, "")
	commit("chart/templates/a.yaml", configMap("{{ .Values.a }}", "2"))
	r.wantDiff(inputs, "git")
}

func TestAFailedCreateStaysInTheStateAndIsResumed(t *testing.T) {
	c, r, inputs := scene(t, "resumed", object{"files": []any{"web.yaml"}, "manifests": []any{configMap("fine", "1")}})
	r.file("web.yaml", workload(lab.UnpullableImage))
	done := make(chan error)
	go func() { done <- r.up(inputs) }()
	var output string
	must(t, lab.Eventually(t.Context(), func(context.Context) error {
		if output += r.output(); !strings.Contains(output, "WARNING") || !strings.Contains(output, lab.UnpullableImage) {
			return errors.New("the cause is not shown while the run goes on:\n" + output)
		}
		return nil
	}))
	_, err := r.provider.Cancel(t.Context(), &emptypb.Empty{})
	must(t, err)
	refused(t, <-done, "Deployment resumed/web (web.yaml:1)", "it was cancelled")
	if r.id != "resumed" || r.get("ready") != false {
		t.Fatalf("the ID is %q and the state %v", r.id, r.state.AsMap())
	}
	first := uid(t, c, configMaps, "resumed", "fine")

	r.engine = start(t, object{"kubeconfig": c.Kubeconfig})
	r.refresh() // which makes Pulumi forget the failure
	r.file("web.yaml", workload("lab.example/web:1"))
	says(t, r.diff(inputs), "ready")
	must(t, r.up(inputs))
	if r.wantDiff(inputs, ""); first == "" || uid(t, c, configMaps, "resumed", "fine") != first {
		t.Error("what had converged did not stay")
	}
	r.file("web.yaml", workload(lab.HangingImage))
	r.file("job.yaml", `{apiVersion: batch/v1, kind: Job, metadata: {name: slow}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: "`+lab.HangingImage+`"}]}}}}`)
	r.timeout = 2
	refused(t, r.up(with(inputs, object{"files": []any{"web.yaml", "job.yaml"}})), "the time ran out")
}

func TestNoReplacementDeletesTheBundle(t *testing.T) {
	c, old, inputs := scene(t, "replaced", object{"manifests": []any{configMap("a", "1")}, "deleteData": true})
	must(t, old.up(inputs))
	first := uid(t, c, configMaps, "replaced", "a")
	refused(t, old.up(with(inputs, object{"name": "other"})), "`name` cannot change from replaced to other")
	refused(t, old.up(with(inputs, object{"stateNamespace": "other"})), "`stateNamespace` cannot change")

	// As with `pulumi up --replace`.
	replacement := old.resource("Bundle", "replaced")
	must(t, replacement.up(inputs))
	old.destroy()
	// As when the resource gets a new name and no alias.
	inputs["name"] = "replaced"
	renamed := old.resource("Bundle", "Renamed")
	refused(t, renamed.up(inputs), "it belongs to "+old.urn, "alias")
	must(t, renamed.up(with(inputs, object{"takeOwnership": true})))
	replacement.destroy()
	// As the refusal of a new name advises.
	second := old.resource("Bundle", "second")
	must(t, second.up(with(inputs, object{"name": "second", "takeOwnership": true})))
	renamed.destroy()
	if uid(t, c, configMaps, "replaced", "a") != first {
		t.Fatal("the object did not outlast the replacements")
	}
	second.destroy()
	if second.refresh(); uid(t, c, configMaps, "replaced", "a") != "" || second.id != "" {
		t.Error("the last resource did not delete the bundle")
	}
}

func TestOnlyADeleteThatIsToldToRemovesData(t *testing.T) {
	c, r, inputs := scene(t, "data", object{"deleteData": true, "backup": "saved.yaml", "allowNamespaceChange": true})
	in := func(namespace string) object {
		return with(inputs, object{"namespace": namespace, "manifests": []any{"{apiVersion: v1, kind: Namespace, metadata: {name: " + namespace + "}}", configMap("ours", "1")}})
	}
	for _, namespace := range []string{"data", "data-2"} {
		must(t, r.up(in(namespace)))
		must(t, c.Apply(t.Context(), []byte(configMap("theirs, namespace: "+namespace, "precious"))))
	}
	if uid(t, c, configMaps, "data", "ours") != "" || uid(t, c, configMaps, "data", "theirs") == "" {
		t.Error("a new namespace did not move the bundle's object alone")
	}
	r.destroy()
	if says(t, read(t, filepath.Join(r.dir, "saved.yaml")), "precious"); uid(t, c, configMaps, "data-2", "theirs") != "" {
		t.Error("deleteData left the data")
	}
}

func TestABundleOfTheCommandLinesIsImportedNotOverwritten(t *testing.T) {
	c, r, inputs := scene(t, "imported", object{"manifests": []any{configMap("a", "1")}, "stateNamespace": "tenant"})
	client, err := slipway.New(c.Config, slipway.Options{StateNamespace: "tenant"})
	must(t, err)
	_, err = client.Apply(t.Context(), slipway.Bundle{Name: "imported", Namespace: "imported", Sources: []source.Source{source.Bytes("a", []byte(configMap("a", "1")))}}, slipway.ApplyOptions{})
	must(t, err)
	first := uid(t, c, configMaps, "imported", "a")
	refused(t, r.up(inputs), "does not belong to this resource", "import")

	r.id = "tenant/imported"
	r.refresh()
	refused(t, r.up(r.inputs.AsMap()), "no source is given: pass `files`")
	r.wantDiff(inputs, "manifests namespace")
	must(t, r.up(inputs))
	if r.wantDiff(inputs, ""); uid(t, c, configMaps, "imported", "a") != first {
		t.Error("the import replaced the object")
	}
}

func TestSecretsStaySecret(t *testing.T) {
	const first, second = "hunter2-first", "Hunter2 second"
	_, r, inputs := scene(t, "secrets", object{"chart": "chart", "values": object{"password": secret(first), "label": "fine"}})
	r.file("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}")
	r.file("chart/templates/a.yaml", configMap("a", "{{ .Values.password | upper }}"))
	r.file("chart/templates/b.yaml", "{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {type: ExternalName, externalName: '{{ .Values.label }}'}}")
	must(t, r.up(inputs))
	inputs["values"] = object{"password": "public now", "label": secret(second)}
	r.wantDiff(inputs, "values.label values.password")
	_, err := r.preview(inputs)
	must(t, err)
	err = r.up(inputs) // The API server quotes the name that it refuses.
	refused(t, err, "spec.externalName", "[secret]")
	output := r.output()
	says(t, output, "data.key")
	omits(t, strings.ToLower(output+err.Error()), "hunter2")
	r.refresh()
	if got := fmt.Sprint(r.get("values").(object)["label"]); got != fmt.Sprint(secret(second)) || strings.Count(fmt.Sprint(r.state.AsMap()), second) != 1 {
		t.Errorf("the state is %v", r.state.AsMap())
	}
}

// A later release adds a sample for a new format, and changes none that is here.
func TestTheStateOfFormat1StillOpens(t *testing.T) {
	c, r, _ := scene(t, "sample", object{})
	r.id, r.inputs, r.state = "sample", &structpb.Struct{}, &structpb.Struct{}
	must(t, protojson.Unmarshal([]byte(read(t, "testdata/format1/inputs.json")), r.inputs))
	must(t, protojson.Unmarshal([]byte(read(t, "testdata/format1/outputs.json")), r.state))
	inputs := r.inputs.AsMap()
	must(t, r.resource("Bundle", "sample").up(inputs))
	must(t, c.Apply(t.Context(), []byte(read(t, "testdata/format1/claim.yaml"))))
	r.wantDiff(inputs, "")
	r.refresh()
	r.wantDiff(inputs, "")

	r.state.Fields["__format"] = structpb.NewNumberValue(2)
	_, err := r.provider.Delete(t.Context(), &rpc.DeleteRequest{Urn: r.urn, Id: r.id, Properties: r.state})
	refused(t, err, "use a newer provider")
	r.state.Fields["__format"] = structpb.NewNumberValue(1)
	if r.destroy(); uid(t, c, configMaps, "sample", "a") != "" {
		t.Error("the sample's bundle was not deleted")
	}
}
