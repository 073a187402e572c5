package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	removalSecret = "{apiVersion: v1, kind: Secret, metadata: {name: s}, data: {declared: eA==}}"
	removalTLS    = "{apiVersion: v1, kind: Secret, type: kubernetes.io/tls, metadata: {name: tls, namespace: ns}}"
	removalClaim  = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, namespace: ns}, spec: {volumeName: v}}"
	removalSpace  = "{apiVersion: v1, kind: Namespace, metadata: {name: own}}"
)

func removalChange(value any, path ...string) func(*unstructured.Unstructured) {
	return func(live *unstructured.Unstructured) { set(live.Object, value, path...) }
}

func TestTheFateOfWhatIsNoLongerDeclared(t *testing.T) {
	some := []manifest.ID{{Kind: "Secret", Namespace: "own", Name: "x"}}
	data, both := Options{Operation: Delete, ApplyOptions: event.ApplyOptions{DeleteData: true}}, Options{Operation: Delete, DeleteTLSSecrets: true, ApplyOptions: event.ApplyOptions{DeleteData: true}}
	keptCRD := strings.Replace(crdDoc("Thing"), "metadata: {", "metadata: {annotations: {helm.sh/resource-policy: keep}, ", 1)
	for name, tc := range map[string]struct {
		document string
		change   func(*unstructured.Unstructured)
		impact   Impact
		options  Options
		want     Fate
	}{
		"as it was applied":            {document: removalSecret, want: Deleted},
		"replaced by a copy":           {document: removalSecret, change: removalChange("other", "metadata", "uid"), options: both, want: Disowned},
		"in another bundle":            {document: removalSecret, change: removalChange("other", "metadata", "labels", manifest.BundleLabel), options: both, want: Disowned},
		"under another state":          {document: removalSecret, change: removalChange("other", "metadata", "annotations", manifest.StateAnnotation), want: Disowned},
		"adopted by Flux":              {document: removalSecret, change: removalChange("app", "metadata", "labels", "kustomize.toolkit.fluxcd.io/name"), want: Disowned},
		"with Flux's declared label":   {document: configMapDoc("c", "labels: {kustomize.toolkit.fluxcd.io/name: app}"), want: Deleted},
		"with a key of someone else":   {document: removalSecret, change: removalChange("eA==", "data", "other"), want: Retained},
		"with such a key, and a flag":  {document: removalSecret, change: removalChange("eA==", "data", "other"), options: data, want: BackedUp},
		"a bound claim":                {document: removalClaim, want: Retained},
		"the same in a delete":         {document: removalClaim, options: Options{Operation: Delete}, want: Kept},
		"a ConfigMap that was filled":  {document: configMapDoc("c", ""), change: removalChange("x", "data", "other"), want: Retained},
		"an empty namespace":           {document: removalSpace, want: Deleted},
		"a namespace with data":        {document: removalSpace, impact: Impact{Data: some}, want: Retained},
		"a namespace with a key pair":  {document: removalSpace, impact: Impact{Data: some, TLS: some}, options: data, want: Kept},
		"the same with both flags":     {document: removalSpace, impact: Impact{Data: some, TLS: some}, options: both, want: BackedUp},
		"an unreadable namespace":      {document: removalSpace, impact: Impact{Failure: "down"}, options: both, want: Kept},
		"a namespace of Kubernetes":    {document: "{apiVersion: v1, kind: Namespace, metadata: {name: default}}", options: both, want: Kept},
		"the namespace of the state":   {document: "{apiVersion: v1, kind: Namespace, metadata: {name: slipway-system}}", options: both, want: Kept},
		"marked, whatever the flags":   {document: configMapDoc("c", "annotations: {helm.sh/resource-policy: keep}"), options: both, want: Kept},
		"a CRD that its chart marks":   {document: keptCRD, options: Options{Operation: Delete}, want: Kept},
		"the same in a prune of data":  {document: keptCRD, options: Options{ApplyOptions: event.ApplyOptions{DeleteData: true}}, want: Kept},
		"the same in a delete of data": {document: keptCRD, impact: Impact{Data: some}, options: data, want: BackedUp},
		"a CRD that its user marked":   {document: crdDoc("Thing"), change: removalChange("keep", "metadata", "annotations", helmPolicy), options: both, want: Kept},
	} {
		s := newSituation(t).installed(tc.document)
		record := &s.inventory.Records[0]
		live := s.snapshot.Live[record.ID]
		if tc.change != nil {
			tc.change(live)
		}
		got, cause := NewPlanner(s.bundle(configMapDoc("stays", "")), s.inventory, s.snapshot, tc.options).Fate(record, live, tc.impact)
		if got != tc.want || got.Goes() != (cause == nil) {
			t.Errorf("%s: the fate is %d because of %v, want %d", name, got, cause, tc.want)
		}
	}
}

func TestTheFateOfADescendant(t *testing.T) {
	const ephemeral = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: c, ownerReferences: [{apiVersion: v1, kind: Pod, controller: true}]}, spec: {volumeName: v}}"
	full := Impact{Data: []manifest.ID{{Kind: "Thing", Name: "x"}}}
	for _, tc := range []struct {
		document string
		impact   Impact
		// The fates are without a flag, with DeleteData and with DeleteTLSSecrets.
		want [3]Fate
	}{
		{configMapDoc("made", ""), Impact{}, [3]Fate{Deleted, Deleted, Deleted}},
		{configMapDoc("stays", "namespace: ns"), Impact{}, [3]Fate{Kept, Kept, Kept}},
		{configMapDoc("marked", "annotations: {slipway.dev/keep: 'true'}"), Impact{}, [3]Fate{Kept, Kept, Kept}},
		{removalSecret, Impact{}, [3]Fate{Deleted, BackedUp, BackedUp}},
		{removalTLS, Impact{}, [3]Fate{Kept, Kept, BackedUp}},
		{removalClaim, Impact{}, [3]Fate{Kept, BackedUp, Kept}},
		{ephemeral, Impact{}, [3]Fate{Deleted, Deleted, Deleted}},
		{crdDoc("Thing"), Impact{}, [3]Fate{Deleted, Deleted, Deleted}},
		{crdDoc("Thing"), full, [3]Fate{Kept, Kept, Kept}},
		{removalSpace, full, [3]Fate{Kept, BackedUp, Kept}},
	} {
		for i, options := range []Options{{}, {ApplyOptions: event.ApplyOptions{DeleteData: true}}, {DeleteTLSSecrets: true}} {
			if got := newSituation(t).plan(options, configMapDoc("stays", "")).FateOfDescendant(liveObject(t, tc.document), tc.impact); got != tc.want[i] {
				t.Errorf("%s with %+v: the fate is %d, want %d", tc.document, options, got, tc.want[i])
			}
		}
	}
}

func TestWhatCountsAsData(t *testing.T) {
	const leader = "annotations: {control-plane.alpha.kubernetes.io/leader: x}"
	p := newSituation(t).installed(serviceDoc("web")).plan(Options{Operation: Delete}, serviceDoc("web"))
	for _, tc := range []struct {
		document       string
		descends, data bool
	}{
		{configMapDoc("users", ""), false, true},
		{configMapDoc("made", ""), true, false},
		{configMapDoc("kube-root-ca.crt", ""), false, false},
		{configMapDoc("lock", leader), false, false},
		{"{apiVersion: example.test/v1, kind: Thing, metadata: {name: x, " + leader + "}}", false, true},
		{"{apiVersion: v1, kind: ServiceAccount, metadata: {name: default}}", false, false},
		{"{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: lock}}", false, false},
		{"{apiVersion: v1, kind: Endpoints, metadata: {name: web, namespace: ns}}", false, false},
		{"{apiVersion: v1, kind: Endpoints, metadata: {name: other, namespace: ns}}", false, true},
		{removalTLS, true, true},
		{removalClaim, true, true},
	} {
		var impact Impact
		if p.AddToImpact(&impact, liveObject(t, tc.document), tc.descends); len(impact.Data) > 0 != tc.data {
			t.Errorf("%s: the holding is %+v", tc.document, impact)
		}
	}
}

// removalAddOn has a registration, "made", that its pods made at run time.
func removalAddOn(t *testing.T, readyReplicas int64) *builder {
	documents := []string{
		crdDoc("Thing"), customDoc("Thing", "own", ""), deploymentDoc("hook", ""), serviceDoc("hook"), webhookDoc("hook", "example.test", "things", ""),
		rightsDocs("hook", kinds.Validating.Group, kinds.Validating.Plural, "create"),
	}
	s := newSituation(t).installed(documents...)
	set(s.snapshot.Live[wiring.IDOf(kinds.Deployment, "ns", "hook")].Object, readyReplicas, "status", "readyReplicas")
	made, helms := liveObject(t, webhookDoc("hook", "", "pods", "")), liveObject(t, webhookDoc("hook", "", "pods", ""))
	made.SetName("made")
	helms.SetName("helms")
	helms.SetAnnotations(map[string]string{"meta.helm.sh/release-name": "other"})
	s.snapshot.Others = []*unstructured.Unstructured{made, helms, liveObject(t, webhookDoc("elsewhere", "", "pods", ""))}
	return s.plan(Options{Operation: Delete}, documents...)
}

func TestDeleteGoesBackwardsThroughTheWiring(t *testing.T) {
	p := removalAddOn(t, 1)
	expectOrder(t, p,
		"delete ValidatingWebhookConfiguration/hook > delete Thing ns/own",
		"delete ClusterRoleBinding/hook > delete ValidatingWebhookConfiguration/hook",
		"sweep ValidatingWebhookConfiguration/made > delete ClusterRoleBinding/hook",
		"delete Deployment ns/hook > sweep ValidatingWebhookConfiguration/made",
		"delete Service ns/hook > delete Deployment ns/hook",
		"delete CustomResourceDefinition/things.example.test > delete Service ns/hook",
	)
	if stepOf(p, "sweep ValidatingWebhookConfiguration/helms") != nil || stepOf(p, "sweep ValidatingWebhookConfiguration/elsewhere") != nil {
		t.Error("someone else's registration is swept")
	}
	if !slices.Equal(causeIDs(p.Warnings), []string{"left-dangling"}) {
		t.Errorf("the warnings are %v", p.Warnings)
	}
}

func TestDeleteRemovesDeadWebhooksFirst(t *testing.T) {
	expectOrder(t, removalAddOn(t, 0),
		"delete Thing ns/own > delete ValidatingWebhookConfiguration/hook",
		"delete Thing ns/own > sweep ValidatingWebhookConfiguration/made",
		"delete ClusterRoleBinding/hook > delete Deployment ns/hook",
	)
}

func TestAnObjectThatMovesToAnotherAPIGroupIsNotPruned(t *testing.T) {
	const ingress = "{apiVersion: %s, kind: Ingress, metadata: {name: web}}"
	old, moved := fmt.Sprintf(ingress, "extensions/v1beta1"), fmt.Sprintf(ingress, "networking.k8s.io/v1")
	s := newSituation(t)
	for _, group := range [][2]string{{"extensions", "v1beta1"}, {"networking.k8s.io", "v1"}} {
		s.snapshot.Catalog.Add(kinds.Resource{Group: group[0], Version: group[1], Kind: "Ingress", Plural: "ingresses", Namespaced: true})
	}
	id := s.installed(old).inventory.Records[0].ID
	twin := s.snapshot.Live[id].DeepCopy()
	twin.SetAPIVersion("networking.k8s.io/v1")
	s.snapshot.Live[manifest.IDOf(twin)] = twin
	if step := s.plan(Options{}, moved).Step(id, event.ActionDelete); step.Change != event.Keep {
		t.Errorf("it would %s", step.Summary)
	}
}

func TestDeleteRunsAHookThatRegistersAWebhookOfTheBundle(t *testing.T) {
	hook := strings.Replace(webhookDoc("hook", "", "pods", ""), "metadata: {", "metadata: {annotations: {helm.sh/hook: pre-delete}, ", 1)
	documents := []string{deploymentDoc("hook", ""), serviceDoc("hook")}
	p := newSituation(t).installed(documents...).plan(Options{Operation: Delete}, append(documents, hook)...)
	expectOrder(t, p, "delete Deployment ns/hook > apply ValidatingWebhookConfiguration/hook")
}

func TestDeleteSweepsAWebhookWhoseServiceWasMadeAtRunTime(t *testing.T) {
	documents := []string{removalSpace, strings.Replace(deploymentDoc("operator", ""), "metadata: {", "metadata: {namespace: own, ", 1)}
	s := newSituation(t).installed(documents...)
	s.snapshot.Impacts[namespaceID("own")] = Impact{Descendants: 1}
	s.snapshot.Others = append(s.snapshot.Others, liveObject(t, strings.Replace(webhookDoc("made", "", "pods", ""), "namespace: ns", "namespace: own", 1)))
	p := s.plan(Options{Operation: Delete}, documents...)
	if expectOrder(t, p, "delete Deployment own/operator > sweep ValidatingWebhookConfiguration/made"); !p.RemovesOperator() {
		t.Error("the registrations would not be listed")
	}
}

func TestAnAggregatedClusterRoleGoesBeforeItsParts(t *testing.T) {
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, "
	roles := []string{role + "metadata: {name: whole}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}}", role + "metadata: {name: part, labels: {a: b}}}"}
	expectOrder(t, newSituation(t).installed(roles...).plan(Options{Operation: Delete}, roles...), "delete ClusterRole/part > delete ClusterRole/whole")
}
