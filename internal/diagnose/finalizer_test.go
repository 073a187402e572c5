package diagnose

import (
	"slices"
	"testing"
)

func TestOnlyAFinalizerWithoutAControllerIsOrphaned(t *testing.T) {
	const reporter = `managedFields: [{manager: provider, fieldsV1: {"f:status": {}, "f:metadata": {"f:finalizers": {"v:\"cloud.org/cleanup\"": {}}}}}],`
	rbac := objectsOf(t,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: hook}, rules: [{apiGroups: [app.example.com], resources: [widgets], verbs: [update]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: hook}, roleRef: {kind: ClusterRole, name: hook}, subjects: [{kind: ServiceAccount, namespace: addon, name: default}]}`)
	for _, test := range []struct {
		finalizers, fields string
		orphaned           []string
	}{
		{finalizers: "finalizers.example.com/cleanup"},
		{finalizers: "cleanup"},
		{finalizers: "foregroundDeletion, kubernetes.io/pvc-protection"},
		{finalizers: "cloud.org/cleanup", fields: reporter},
		{finalizers: "example.com/cleanup, backup.org/snapshot", orphaned: []string{"backup.org/snapshot"}},
	} {
		widget := objectsOf(t, `{apiVersion: app.example.com/v1, kind: Widget, metadata: {namespace: shop, name: mine, `+test.fields+`
			deletionTimestamp: "2026-03-01T11:59:55Z", finalizers: [`+test.finalizers+`]}}`)
		var orphaned []string
		for _, f := range conclude(scene{objects: slices.Concat(healthy(t), rbac, widget)}, func(s *Snapshot) []*Finding { return Deletion(s, widget[0]) }) {
			for _, fix := range f.AutoFixes {
				orphaned = append(orphaned, fix.(RemoveFinalizer).Finalizer)
			}
		}
		if !slices.Equal(orphaned, test.orphaned) {
			t.Errorf("of %s, %v would be removed, want %v", test.finalizers, orphaned, test.orphaned)
		}
	}
}

func TestAFinalizerIsNotOrphanedInANamespaceThatHasItsOwnController(t *testing.T) {
	rbac := objectsOf(t,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: shop, name: hook}, rules: [{apiGroups: [app.example.com], resources: [widgets], verbs: [update]}]}`,
		`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: shop, name: hook}, roleRef: {kind: Role, name: hook}, subjects: [{kind: ServiceAccount, namespace: addon, name: default}]}`)
	widget := func(namespace string) string {
		return `{apiVersion: app.example.com/v1, kind: Widget, metadata: {namespace: ` + namespace + `, name: mine, finalizers: [example.com/cleanup]}}`
	}
	widgets := objectsOf(t, widget("blog"), widget("shop"), widget("wiki"))
	var orphaned []string
	for _, f := range Merge(conclude(scene{objects: slices.Concat(healthy(t), rbac, widgets)}, func(s *Snapshot) []*Finding { return heldByFinalizers(s, widgets) })) {
		for _, fix := range f.AutoFixes {
			orphaned = append(orphaned, fix.(RemoveFinalizer).Ref.Namespace)
		}
	}
	if want := []string{"blog", "wiki"}; !slices.Equal(orphaned, want) {
		t.Errorf("it would be removed in %v, want %v", orphaned, want)
	}
}
