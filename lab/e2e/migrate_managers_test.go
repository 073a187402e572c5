package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestMigrateLeavesEachManagerItsOwnFields(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-managers"}, func(v1, v2 map[string]any) {
		for _, version := range []map[string]any{v1, v2} {
			version["subresources"] = map[string]any{"status": map[string]any{}}
			properties := version["schema"].(map[string]any)["openAPIV3Schema"].(map[string]any)["properties"].(map[string]any)
			properties["status"] = map[string]any{"type": "object", "x-kubernetes-preserve-unknown-fields": true}
		}
	})
	const n = 50
	s.fill(n)
	s.each(n, func(name string, _ int64) error {
		for _, edit := range []struct {
			version, patch string
			subresource    []string
		}{
			{"v1", `{"metadata":{"labels":{"a":"a"}}}`, nil},
			{"v2", `{"metadata":{"labels":{"b":"b"}}}`, nil},
			{"v1", `{"status":{"phase":"up"}}`, []string{"status"}},
		} {
			options := metav1.PatchOptions{FieldManager: "editor"}
			if _, err := s.widgets(edit.version).Patch(t.Context(), name, types.MergePatchType, []byte(edit.patch), options, edit.subresource...); err != nil {
				return err
			}
		}
		return nil
	})
	requests := s.requestsOf(func() { s.run(migrateToV2()) })
	if dryRuns := len(slices.DeleteFunc(requests, func(r lab.Request) bool { return !r.DryRun })); dryRuns > 5 {
		t.Errorf("%d objects of one shape took %d dry-runs", n, dryRuns)
	}

	widget, err := s.widgets("v2").Get(t.Context(), "w7", metav1.GetOptions{})
	s.must(err)
	got := map[string]string{}
	for _, e := range widget.GetManagedFields() {
		got[fmt.Sprint(e.Manager, "/", e.Subresource, " ", e.APIVersion == widget.GetAPIVersion())] += e.FieldsV1.GetRawString()
	}
	want := map[string]string{
		"owner/ true":        `{"f:spec":{"f:capacity":{}}}`,
		"editor/ true":       `{"f:metadata":{"f:labels":{".":{},"f:a":{},"f:b":{}}}}`,
		"editor/status true": `{"f:status":{".":{},"f:phase":{}}}`,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// The garbage collector would take a 404 for the removed version as the owner's absence.
func TestMigrateMovesOwnerReferencesOffARemovedVersion(t *testing.T) {
	t.Parallel()
	s := newMigrateScene(t, shared(t), testaddon.Options{Name: "mig-owners"}, nil)
	s.fill(1)
	owner, err := s.widgets("v1").Get(t.Context(), "w0", metav1.GetOptions{})
	s.must(err)
	references := []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	secrets := s.lab.Client.CoreV1().Secrets(s.name)
	_, err = secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "owned", OwnerReferences: references}}, metav1.CreateOptions{})
	s.must(err)
	widget := s.addon.Widget("v1", s.name, "owned", 1)
	widget.SetOwnerReferences(references)
	_, err = s.apply(widget)
	s.must(err)

	s.run(migrateToV2())

	secret, err := secrets.Get(t.Context(), "owned", metav1.GetOptions{})
	s.must(err)
	widget, err = s.widgets("v2").Get(t.Context(), "owned", metav1.GetOptions{})
	s.must(err)
	references[0].APIVersion = s.addon.Group + "/v2"
	for _, dependent := range []metav1.Object{secret, widget} {
		if diff := cmp.Diff(references, dependent.GetOwnerReferences()); diff != "" {
			t.Errorf("%T: %s", dependent, diff)
		}
	}
	if _, err := s.apply(s.addon.Widget("v2", s.name, "owned", 2)); err != nil {
		t.Errorf("its manager can no longer apply it: %v", err)
	}
}

func TestAnApplyThatStopsServingAVersionMovesOwnerReferencesOffIt(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	definition := func(served bool) slipway.Bundle {
		return bundleOf(p.name, fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: owners.%[1]s.test},
  spec: {group: %[1]s.test, scope: Cluster, names: {kind: Owner, plural: owners}, versions: [
    {name: v1, served: %[2]t, storage: false, schema: {openAPIV3Schema: {type: object}}}, {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, p.name, served))
	}
	p.apply(definition(true), slipway.ApplyOptions{})
	owner := &unstructured.Unstructured{Object: map[string]any{"apiVersion": p.name + ".test/v1", "kind": "Owner", "metadata": map[string]any{"name": "one"}}}
	owner, err := p.cluster.Dynamic.Resource(schema.GroupVersionResource{Group: p.name + ".test", Version: "v1", Resource: "owners"}).
		Apply(t.Context(), "one", owner, metav1.ApplyOptions{FieldManager: "user"})
	labCheck(t, err)
	roles := p.cluster.Client.RbacV1().ClusterRoles()
	references := []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}
	_, err = roles.Create(t.Context(), &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: p.name, OwnerReferences: references}}, metav1.CreateOptions{})
	labCheck(t, err)

	p.apply(definition(false), slipway.ApplyOptions{})

	role, err := roles.Get(t.Context(), p.name, metav1.GetOptions{})
	labCheck(t, err)
	references[0].APIVersion = p.name + ".test/v2"
	if diff := cmp.Diff(references, role.OwnerReferences); diff != "" {
		t.Error(diff)
	}
}
