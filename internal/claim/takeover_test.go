package claim

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// managed gives one manager every field of an object but its identity.
func managed(t testing.TB, manager, text string) *unstructured.Unstructured {
	u, fields := object(t, text), fieldpath.NewSet()
	var walk func(path fieldpath.Path, value any)
	walk = func(path fieldpath.Path, value any) {
		switch v := value.(type) {
		case map[string]any:
			for key, child := range v {
				walk(append(slices.Clip(path), fieldpath.FieldNameElement(key)), child)
			}
		case []any:
			for i, child := range v {
				walk(append(slices.Clip(path), fieldpath.IndexElement(i)), child)
			}
		default:
			if p := Dotted(path); p != "apiVersion" && p != "kind" {
				fields.Insert(path)
			}
		}
	}
	walk(nil, u.Object)
	u.SetManagedFields([]metav1.ManagedFieldsEntry{WithFields(metav1.ManagedFieldsEntry{Manager: manager, Operation: "Update", APIVersion: "old/v0"}, fields)})
	return u
}

func pathsOf(u *unstructured.Unstructured, manager string) (paths []string) {
	for _, entry := range u.GetManagedFields() {
		for path := range FieldsOf(entry).All() {
			if entry.Manager == manager {
				paths = append(paths, Dotted(path))
			}
		}
	}
	return paths
}

func TestOnlyWhatAManifestMayRemoveIsTakenOver(t *testing.T) {
	const (
		configMap = `{apiVersion: v1, kind: ConfigMap, data: {a: b}}`
		secret    = `{apiVersion: v1, kind: Secret, type: Opaque, data: {password: YQ==, tls.key: YQ==, ca: LS0tLS1CRUdJTiBD}}`
	)
	for name, tc := range map[string]struct {
		manager, object string
		want            []string
	}{
		"kubectl":                                {clientSideApply, configMap, []string{"data.a"}},
		"a controller":                           {"operator", configMap, nil},
		"a person's edit":                        {"kubectl-edit", configMap, nil},
		"an unnamed controller":                  {genericManager, configMap, nil},
		"an unnamed installer, with more fields": {genericManager, `{apiVersion: v1, kind: Service, spec: {sessionAffinity: None, type: NodePort}}`, []string{"spec.sessionAffinity", "spec.type"}},
		"an unnamed installer":                   {genericManager, `{apiVersion: v1, kind: Service, spec: {sessionAffinity: None, clusterIP: x}}`, []string{"spec.sessionAffinity"}},
		"Helm by another name":                   {"terraform", `{apiVersion: v1, kind: ConfigMap, metadata: {annotations: {meta.helm.sh/release-name: r}}}`, []string{"metadata.annotations.meta.helm.sh/release-name"}},
		"a controller's child":                   {"operator", `{apiVersion: v1, kind: Pod, metadata: {labels: {kapp.k14s.io/app: a}, ownerReferences: [{name: o, controller: true}]}}`, nil},
		"a Secret from a file":                   {clientSideApply, secret, []string{"data.password"}},
		"a generated Secret":                     {helmManager, secret, nil},
		"unknown writers": {beforeFirstApply, `{apiVersion: v1, kind: ConfigMap, data: {a: b, filled: c},
			metadata: {annotations: {` + lastApplied.key + `: '{"data":{"a":"b"}}'}}}`, []string{"data.a", "metadata.annotations." + lastApplied.key}},
		"lifecycle":         {beforeFirstApply, `{apiVersion: x/v1, kind: W, metadata: {finalizers: [f]}, status: {a: b}, statusPage: p}`, []string{"statusPage"}},
		"a webhook's CA":    {helmManager, `{apiVersion: x/v1, kind: W, webhooks: [{name: w, clientConfig: {caBundle: c}}]}`, []string{"webhooks[].name"}},
		"aggregated rules":  {helmManager, `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, aggregationRule: a, rules: r}`, []string{"aggregationRule"}},
		"a volume's claims": {"kubectl-replace", `{apiVersion: v1, kind: PersistentVolumeClaim, spec: {volumeName: v, storageClassName: s}}`, nil},
		"a workload": {kappManager, `{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 3, template: {metadata: {
			labels: {kapp.k14s.io/app: a, helm.sh/chart: c, tier: t}, annotations: {kubectl.kubernetes.io/restartedAt: r, scrape: s}}}}}`,
			[]string{"spec.template.metadata.annotations.scrape", "spec.template.metadata.labels.tier"}},
	} {
		live := managed(t, tc.manager, tc.object)
		all, before := pathsOf(live, tc.manager), live.DeepCopy()
		if changed := TakeOver(live); changed != (tc.want != nil) {
			t.Errorf("%s: changed is %v", name, changed)
		}
		anyOrder := cmpopts.SortSlices(func(a, b string) bool { return a < b })
		if diff := cmp.Diff(tc.want, pathsOf(live, "slipway"), anyOrder); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		if diff := cmp.Diff(all, append(pathsOf(live, tc.manager), tc.want...), anyOrder); diff != "" {
			t.Errorf("%s: a field has no manager or two:\n%s", name, diff)
		}
		if TakeOver(live) {
			t.Errorf("%s: a second takeover changed something", name)
		}
		if live.Object["metadata"] = before.Object["metadata"]; !cmp.Equal(before, live) {
			t.Errorf("%s: more than metadata changed", name)
		}
	}
}

func TestATakeoverEndsTheClaimsOfHelmAndClusterctl(t *testing.T) {
	live := object(t, `{apiVersion: v1, kind: ConfigMap, metadata: {
		labels: {app: a, app.kubernetes.io/managed-by: Helm, clusterctl.cluster.x-k8s.io: "", clusterctl.cluster.x-k8s.io/core: c},
		annotations: {note: b, meta.helm.sh/release-name: r, meta.helm.sh/release-namespace: ns, c.clusterctl.cluster.x-k8s.io/version: v1, kapp.k14s.io/original: x}}}`)
	want := object(t, `{apiVersion: v1, kind: ConfigMap, metadata: {labels: {app: a}, annotations: {note: b}}}`)
	if changed := TakeOver(live); !changed || !cmp.Equal(want, live) {
		t.Errorf("got %v, %v", changed, live)
	}
}

func TestKappsLabelsAreCarriedOnlyIntoAnUnchangedSelector(t *testing.T) {
	set := func(app, extra string) *unstructured.Unstructured {
		labels := `{app: ` + app + extra + `}`
		return object(t, `{apiVersion: apps/v1, kind: StatefulSet, spec: {selector: {matchLabels: `+labels+`},
			template: {metadata: {labels: `+labels+`}}, volumeClaimTemplates: [{metadata: {labels: `+labels+`}}]}}`)
	}
	live, same, changed := set("a", ", kapp.k14s.io/app: x"), set("a", ""), set("b", "")
	if diff := cmp.Diff(live, Carry(live, same)); diff != "" || !cmp.Equal(same, set("a", "")) {
		t.Errorf("declared is now %v\n%s", same, diff)
	}
	if Carry(live, changed) != changed || Carry(same, changed) != changed || Carry(nil, same) != same {
		t.Error("something was carried without need")
	}
}

func TestAnotherToolsMarkStaysWhereTheManifestItselfHasIt(t *testing.T) {
	live := managed(t, "slipway", `{apiVersion: v1, kind: ConfigMap, metadata: {labels: {argocd.argoproj.io/instance: app}}}`)
	entries := live.GetManagedFields()
	entries[0].Operation = metav1.ManagedFieldsOperationApply
	if live.SetManagedFields(entries); TakeOver(live) || argoInstance.value(live) != "app" {
		t.Errorf("the labels are now %v", live.GetLabels())
	}
}
