package crd

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func drawCRD(t *testing.T, r *rapid.T, label string) *unstructured.Unstructured {
	names := rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"v1", "v2", "v3", "v4"}), 1, 4, rapid.ID).Draw(r, label)
	storage := rapid.SampledFrom(names).Draw(r, "storage")
	var versions []string
	for _, name := range names {
		versions = append(versions, versionWith(name, rapid.Bool().Draw(r, "served"), name == storage, "description: "+label))
	}
	return widgets(t, apiV1, "versions: ["+strings.Join(versions, ", ")+"]")
}

func TestAStagedCRDTakesNothingFromTheLiveOne(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		desired, live, serveNew := drawCRD(t, r, "desired"), drawCRD(t, r, "live"), rapid.Bool().Draw(r, "serveNew")
		before := []*unstructured.Unstructured{desired.DeepCopy(), live.DeepCopy()}
		staged, err := Read(Stage(desired, live, serveNew))
		if err != nil {
			r.Fatal(err)
		}
		for _, name := range []string{"v1", "v2", "v3", "v4"} {
			old, had := mustRead(t, live).Version(name)
			declared, wanted := mustRead(t, desired).Version(name)
			got, has := staged.Version(name)
			if has != (had || wanted) || got.Storage != old.Storage || got.Served != (old.Served || serveNew && declared.Served) {
				r.Fatalf("%s is %+v; live has %+v and desired %+v", name, got, old, declared)
			}
			if wanted && manifest.Field[string](staged.details[name].schema, "properties", "spec", "description") != "desired" {
				r.Fatalf("%s lacks the desired schema", name)
			}
		}
		if diff := cmp.Diff(before, []*unstructured.Unstructured{desired, live}); diff != "" {
			r.Fatalf("an input changed: %s", diff)
		}
	})
}

func TestStagingV1beta1SharesAFieldOnlyWhereAllVersionsAgree(t *testing.T) {
	const form = `version: %s, subresources: {status: {}}, validation: {openAPIV3Schema: {required: [%s]}}`
	got := Stage(widgets(t, apiV1beta1, fmt.Sprintf(form, "v2", "b")), widgets(t, apiV1beta1, fmt.Sprintf(form, "v1", "a")), true)
	want := widgets(t, apiV1beta1, `version: v2, subresources: {status: {}}, versions: [
  {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {required: [b]}}},
  {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {required: [a]}}}]`)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestStagingKeepsAWebhookThatLiveVersionsNeed(t *testing.T) {
	v2 := versionWith("v2", true, true, "required: [b]")
	live := widgets(t, apiV1, "conversion: {strategy: Webhook}, versions: ["+versionWith("v1", true, false, "required: [a]")+", "+v2+"]")
	if !mustRead(t, Stage(widgets(t, apiV1, "versions: ["+v2+"]"), live, true)).Converts {
		t.Error("versions with different schemas are left without conversion")
	}
}

func TestLeavesFollowTheSchemasListAndMapTypes(t *testing.T) {
	d := withSpec(t, `properties: {
  args: {type: array, items: {type: string}},
  tags: {type: array, x-kubernetes-list-type: set, items: {type: string}},
  ports: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object}},
  selector: {type: object, x-kubernetes-map-type: atomic}, labels: {type: object, additionalProperties: {type: string}}}`)
	var got []string
	for _, leaf := range d.Leaves("v1", widget(t, "v1", "a", `spec: {args: [a], tags: [b], ports: [{name: c, number: 1}], selector: {d: e}, labels: {f: g}}`).Object) {
		got = append(got, leaf.Path.String())
	}
	want := []string{".spec.args", ".spec.labels.f", `.spec.ports[name="c"].name`, `.spec.ports[name="c"].number`, ".spec.selector", `.spec.tags[="b"]`}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
