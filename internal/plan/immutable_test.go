package plan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestOnlyAnImmutableFieldHasAnObjectRecreated(t *testing.T) {
	for _, test := range []struct {
		kind, rest, from, to string
		want                 event.Change
		refused              bool
	}{
		{"apps/v1 Deployment", "spec: {selector: {matchLabels: {%s}}}", "a: b", "a: c", event.Recreate, false},
		{"apps/v1 Deployment", "spec: {selector: {matchLabels: {%s}}}", "a: b, c: d", "a: b", event.Recreate, false},
		{"apps/v1 Deployment", "spec: {selector: {matchLabels: {a: b}}, replicas: %s}", "1", "2", event.Update, false},
		{"apps/v1 StatefulSet", "spec: {serviceName: %s}", "a", "b", event.Recreate, false},
		{"apps/v1 StatefulSet", "spec: {serviceName: a, %s}", "podManagementPolicy: OrderedReady", "", event.Update, false},
		{"batch/v1 Job", "spec: {template: {spec: {containers: [{name: a, image: %s}]}}}", "a", "b", event.Recreate, false},
		{"batch/v1 Job", "spec: {backoffLimit: %s}", "1", "2", event.Update, false},
		{"batch/v1 Job", "spec: {template: {spec: {containers: [{name: a, args: [%s]}]}}}", "a, b", "a", event.Recreate, false},
		{"batch/v1 Job", "spec: {template: {spec: {containers: [{name: a, %s}]}}}", "env: [{name: A}]", "", event.Recreate, false},
		{"v1 Pod", "spec: {containers: [{name: a, image: %s}]}", "a", "b", event.Update, false},
		{"v1 Pod", "spec: {containers: [{name: a, args: [%s]}]}", "a", "b", event.Recreate, false},
		{"v1 Service", "spec: {type: LoadBalancer, %s}", "", "loadBalancerClass: a", event.Recreate, true},
		{"v1 Service", "spec: {type: LoadBalancer, %s}", "loadBalancerClass: a", "", event.Recreate, true},
		{"v1 Service", "spec: {%s}", "type: ClusterIP", "type: LoadBalancer, loadBalancerClass: a", event.Update, false},
		{"v1 Service", "spec: {ipFamilies: [%s]}", "IPv4", "IPv4, IPv6", event.Update, false},
		{"v1 Service", "spec: {ipFamilies: [%s]}", "IPv4", "IPv6", event.Recreate, false},
		{"v1 ConfigMap", "immutable: true, data: {%s}", "a: b, c: d", "a: b", event.Recreate, false},
		{"v1 ConfigMap", "data: {a: b}, immutable: %s", "true", "false", event.Recreate, false},
		{"rbac.authorization.k8s.io/v1 RoleBinding", "roleRef: {kind: Role, name: %s}", "a", "b", event.Recreate, false},
		{"rbac.authorization.k8s.io/v1 RoleBinding", "roleRef: {kind: Role, name: a, apiGroup: %s}", "rbac.authorization.k8s.io", "''", event.Update, false},
		{"v1 Service", "spec: {%s}", "clusterIP: 198.18.0.9", "clusterIP: None", event.Recreate, false},
		{"v1 Service", "spec: {%s}", "clusterIP: None", "type: ClusterIP", event.Recreate, false},
		{"v1 Service", "spec: {%s}", "clusterIP: 198.18.0.9", "type: ClusterIP", event.Update, false},
		{"v1 Service", "spec: {%s}", "clusterIP: None", "type: ExternalName", event.Update, false},
		{"v1 ConfigMap", "immutable: true, data: {a: %s}", "b", "c", event.Recreate, false},
		{"v1 ConfigMap", "data: {a: b}, immutable: %s", "false", "true", event.Update, false},
		{"v1 Secret", "immutable: true, stringData: {a: %s}", "b", "c", event.Recreate, false},
		{"v1 PersistentVolumeClaim", "spec: {storageClassName: %s}", "a", "b", event.Update, true},
	} {
		apiVersion, kind, _ := strings.Cut(test.kind, " ")
		document := func(value string) string {
			return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: x}, %s}", apiVersion, kind, fmt.Sprintf(test.rest, value))
		}
		p := newSituation(t).installed(document(test.from)).plan(Options{}, document(test.to))
		if got := p.Step(p.Items()[0].ID, event.ActionApply).Change; got != test.want || len(p.Refusals) > 0 != test.refused {
			t.Errorf("%s from %q to %q: %s, with the refusals %v", kind, test.from, test.to, got, causeIDs(p.Refusals))
		}
	}
}

func TestASecretWithOthersValuesIsRecreatedOnlyOnRequest(t *testing.T) {
	const secret = "{apiVersion: v1, kind: Secret, metadata: {name: x}, type: %s}"
	s := newSituation(t).installed(fmt.Sprintf(secret, "Opaque"))
	set(s.snapshot.Live[wiring.IDOf(kinds.Secret, "ns", "x")].Object, "a2V5", "data", "tls.key")
	for deleteData, want := range map[bool][]string{false: {"immutable-field"}, true: nil} {
		if got := causeIDs(s.plan(Options{ApplyOptions: event.ApplyOptions{DeleteData: deleteData}}, fmt.Sprintf(secret, "example.test/key")).Refusals); !slices.Equal(got, want) {
			t.Errorf("with DeleteData %t the refusals are %v, want %v", deleteData, got, want)
		}
	}
}

// upgradeRelabelled plans the change of a workload's selector, and of its Service's.
func upgradeRelabelled(t *testing.T, workload kinds.Resource, pod string, children ...string) *builder {
	documents := strings.Replace(deploymentDoc("web", pod), "Deployment", workload.Kind, 1) + "\n---\n" + serviceDoc("web")
	s, id := newSituation(t).installed(documents), wiring.IDOf(workload, "ns", "web")
	resource, _ := ChildResource(id)
	for _, name := range children {
		child := &unstructured.Unstructured{}
		child.SetGroupVersionKind(resource.GroupVersion().WithKind(resource.Kind))
		child.SetNamespace("ns")
		child.SetName(name)
		s.snapshot.Children[id] = append(s.snapshot.Children[id], child)
	}
	return s.plan(Options{}, strings.ReplaceAll(documents, "app: web", "name: web"))
}

func TestOldPodsServeUntilTheNewOnesHaveTheService(t *testing.T) {
	expectOrder(t, upgradeRelabelled(t, kinds.Deployment, "", "web-1"),
		"apply Service ns/web > wait Deployment ns/web", "delete ReplicaSet ns/web-1 > apply Service ns/web")
}

func TestPodsThatCannotRunSideBySideGoFirstAndOneByOne(t *testing.T) {
	expectOrder(t, upgradeRelabelled(t, kinds.StatefulSet, "", "web-10", "web-9"),
		"delete Pod ns/web-10 > delete Pod ns/web-9", "wait StatefulSet ns/web > delete Pod ns/web-10")
	expectOrder(t, upgradeRelabelled(t, kinds.DaemonSet, "hostNetwork: true", "web-a", "web-b"),
		"delete Pod ns/web-b > delete Pod ns/web-a", "wait DaemonSet ns/web > delete Pod ns/web-b")
}

func TestADroppedEmptyMapIsAChangeUnlessTheServerSetsIt(t *testing.T) {
	type fields = map[string]any
	applied, declared := fields{"name": "a", "securityContext": fields{"capabilities": fields{}}}, fields{"name": "a"}
	if !drops(applied, declared, declared, true) {
		t.Error("a map that the server would not create is not dropped")
	}
	if drops(applied, declared, applied, true) {
		t.Error("a map that the server would create is dropped")
	}
}
