package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
)

func fromYAML[T any](t *testing.T, format string, args ...any) T {
	t.Helper()
	var v T
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), &v); err != nil {
		t.Fatal(err)
	}
	return v
}

// schemaOf returns a schema in which v2 renames a field of every kind.
func schemaOf(version string) string {
	names := []any{version, "size", "ports", "tags", "env", "args", "mode", "timeout: {type: string}, memory: {type: string}", "phase"}
	if version == "v2" {
		names = []any{version, "capacity", "listeners", "marks", "variables", "command", "policy",
			"limits: {type: object, properties: {time: {type: string}, memory: {type: string}}}", "state"}
	}
	return fmt.Sprintf(`{type: object, x-kubernetes-group-version-kind: [{group: example.test, version: %s, kind: Widget}], properties: {
  apiVersion: {type: string}, kind: {type: string}, metadata: {type: object, x-kubernetes-preserve-unknown-fields: true},
  spec: {type: object, properties: {tier: {type: string}, %s: {type: integer},
    %s: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, properties: {name: {type: string}, port: {type: integer}}}},
    %s: {type: array, x-kubernetes-list-type: set, items: {type: string}},
    %s: {type: object, additionalProperties: {type: string}},
    %s: {type: array, items: {type: string}}, %s: {type: string}, %s}},
  status: {type: object, properties: {%s: {type: string}}}}}`, names...)
}

// webhook converts between the versions of schemaOf. It knows only one mode.
type webhook struct{ runtime.ObjectConvertor }

func (webhook) ConvertToVersion(in runtime.Object, to runtime.GroupVersioner) (runtime.Object, error) {
	out, target := in.DeepCopyObject().(*unstructured.Unstructured), to.(schema.GroupVersion)
	if out.GetAPIVersion() == target.String() {
		return out, nil
	}
	out.SetAPIVersion(target.String())
	for _, pair := range [][]string{
		{"spec.size", "spec.capacity"}, {"spec.timeout", "spec.limits.time"}, {"spec.memory", "spec.limits.memory"},
		{"spec.ports", "spec.listeners"}, {"spec.tags", "spec.marks"}, {"spec.env", "spec.variables"},
		{"spec.args", "spec.command"}, {"spec.mode", "spec.policy"}, {"status.phase", "status.state"},
	} {
		isMode := pair[0] == "spec.mode"
		if target.Version == "v1" {
			slices.Reverse(pair)
		}
		from := strings.Split(pair[0], ".")
		if value, found, _ := unstructured.NestedFieldNoCopy(out.Object, from...); found {
			unstructured.RemoveNestedField(out.Object, from...)
			if err := unstructured.SetNestedField(out.Object, value, strings.Split(pair[1], ".")...); err != nil || isMode && value != "fast" {
				return nil, errors.New("cannot convert")
			}
		}
	}
	if target.Version == "v1" {
		unstructured.RemoveNestedField(out.Object, "spec", "limits")
	}
	return out, nil
}

func (webhook) Default(runtime.Object) {}

func (webhook) New(kind schema.GroupVersionKind) (runtime.Object, error) {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(kind)
	return u, nil
}

func groupVersion(version string) schema.GroupVersion {
	return schema.GroupVersion{Group: "example.test", Version: version}
}

// fieldManager returns the API server's own field manager, set up as for a CRD with a status subresource.
func fieldManager(t *testing.T, version, subresource string) *managedfields.FieldManager {
	t.Helper()
	types, err := managedfields.NewTypeConverter(map[string]*spec.Schema{
		"v1": fromYAML[*spec.Schema](t, "---\n%s", schemaOf("v1")), "v2": fromYAML[*spec.Schema](t, "---\n%s", schemaOf("v2")),
	}, false)
	if err != nil {
		t.Fatal(err)
	}
	gv, reset := groupVersion(version), map[string]string{"": "status", "status": "spec"}[subresource]
	m, err := managedfields.NewDefaultCRDFieldManager(types, webhook{}, webhook{}, webhook{}, gv.WithKind("Widget"), gv, subresource,
		fieldpath.NewExcludeFilterSetMap(map[fieldpath.APIVersion]*fieldpath.Set{fieldpath.APIVersion(gv.String()): fieldpath.NewSet(fieldpath.MakePathOrDie(reset))}))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func apply(t *testing.T, live *unstructured.Unstructured, manager, subresource, fields string) *unstructured.Unstructured {
	t.Helper()
	config := &unstructured.Unstructured{Object: fromYAML[map[string]any](t, "apiVersion: %s\nkind: Widget\n%s", live.GetAPIVersion(), fields)}
	result, err := fieldManager(t, live.GroupVersionKind().Version, subresource).Apply(live, config, manager, false)
	if err != nil {
		t.Fatal(err)
	}
	return result.(*unstructured.Unstructured)
}

func emptyWidget() *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.test/v1", "kind": "Widget"}}
}

// migrated converts an object to v2, and relabels it as a writer does. It also counts the questions asked.
func migrated(t *testing.T, v1 *unstructured.Unstructured) (_ *unstructured.Unstructured, questions int) {
	t.Helper()
	converted, convertErr := webhook{}.ConvertToVersion(v1, groupVersion("v2"))
	d, readErr := crd.Read(&unstructured.Unstructured{Object: crdWith(t, "{name: v2, storage: true, schema: {openAPIV3Schema: "+schemaOf("v2")+"}}", "v2")})
	entries, entriesErr := readEntries(v1.GetManagedFields())
	if err := errors.Join(convertErr, readErr, entriesErr); err != nil {
		t.Fatal(err)
	}
	object, l := converted.(*unstructured.Unstructured), entryVersions{served: []string{"example.test/v2"}, to: "example.test/v2"}
	p := newFieldMatcher(d.Leaves("v2", object.Object), entries, l)
	moves, solveErr := p.solve(func(leaves []crd.Leaf) ([]string, bool, error) {
		questions++
		_, err := fieldManager(t, "v2", "").Apply(object.DeepCopy(), altered(object, leaves), cluster.RewriteManager, false)
		fault := kube.Classify(err)
		return fault.Fields, err == nil || fault.Class == kube.Conflict, nil
	})
	p.apply(moves, entries)
	managed, err := writeEntries(l.relabel(entries))
	if err := errors.Join(solveErr, err); err != nil {
		t.Fatal(err)
	}
	object.SetManagedFields(managed)
	return object, questions
}

func TestOwnershipFollowsRenamedFields(t *testing.T) {
	widget := apply(t, emptyWidget(), "alice", "", `spec: {size: 1, timeout: 5m, mode: fast, ports: [{name: a, port: 1}], tags: [a], args: [run], env: {a: a, b: b}}`)
	widget = apply(t, widget, "bob", "", `spec: {size: 1, memory: 1Gi, ports: [{name: b, port: 2}], tags: [b], env: {k: k}}`)
	widget = apply(t, widget, "controller", "status", `status: {phase: up}`)
	widget.Object["spec"].(map[string]any)["tier"] = "set by a webhook"
	widget, _ = migrated(t, widget)

	got := map[string]map[string]any{}
	for _, e := range widget.GetManagedFields() {
		got[e.Manager] = fromYAML[map[string]any](t, "%s", e.FieldsV1.GetRawString())
	}
	// No other mode converts, so that field's new name cannot be found.
	want := fromYAML[map[string]map[string]any](t, `
alice: {"f:spec": {"f:capacity": {}, "f:limits": {"f:time": {}}, "f:mode": {}, "f:command": {}, "f:marks": {'v:"a"': {}},
  "f:listeners": {'k:{"name":"a"}': {".": {}, "f:name": {}, "f:port": {}}}, "f:variables": {"f:a": {}, "f:b": {}}}}
bob: {"f:spec": {"f:capacity": {}, "f:limits": {"f:memory": {}}, "f:marks": {'v:"b"': {}}, "f:variables": {"f:k": {}},
  "f:listeners": {'k:{"name":"b"}': {".": {}, "f:name": {}, "f:port": {}}}}}
controller: {"f:status": {"f:state": {}}}`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the managers' fields differ: %s", diff)
	}

	widget = apply(t, apply(t, widget, "controller", "status", `status: {state: down}`), "alice", "", `spec: {policy: slow}`)
	left := fromYAML[map[string]any](t, `spec: {tier: set by a webhook, policy: slow, capacity: 1, limits: {memory: 1Gi}, listeners: [{name: b, port: 2}], marks: [b], variables: {k: k}}`)
	if diff := cmp.Diff(left["spec"], widget.Object["spec"]); diff != "" {
		t.Errorf("a manager that drops its fields must take those and no others: %s", diff)
	}
}

func TestARenamedMapTakesOneQuestionHoweverLarge(t *testing.T) {
	var pairs []string
	for i := range 100 {
		pairs = append(pairs, fmt.Sprintf("k%d: v", i))
	}
	widget, questions := migrated(t, apply(t, emptyWidget(), "alice", "", "spec: {env: {"+strings.Join(pairs, ", ")+"}}"))
	if fields := widget.GetManagedFields()[0].FieldsV1.GetRawString(); questions != 1 || strings.Count(fields, `"f:k`) != 100 || strings.Contains(fields, "f:env") {
		t.Errorf("%d questions gave %s", questions, fields)
	}
}
