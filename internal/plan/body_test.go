package plan

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/cert"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func someCA(t *testing.T) string {
	pem, _, err := cert.GenerateSelfSignedCertKey("ca.example.test", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(pem)
}

// rewrite changes one field of a live object as another manager. A path element in braces names a list's item.
func rewrite(live *unstructured.Unstructured, by string, value any, path ...string) {
	parent, keys := live.Object, []string{}
	for i, name := range path {
		item, isItem := strings.CutPrefix(name, "{")
		switch {
		case isItem:
			keys = append(keys, nameKey(strings.TrimSuffix(item, "}")))
			continue
		case i == len(path)-1:
			parent[name] = value
		case strings.HasPrefix(path[i+1], "{"):
			parent = byName(list(parent, name))[strings.Trim(path[i+1], "{}")].(map[string]any)
		default:
			parent = child(parent, name)
		}
		keys = append(keys, "f:"+name)
	}
	unstructured.RemoveNestedField(appliedFields(live), keys...)
	theirs := map[string]any{}
	set(theirs, map[string]any{}, keys...)
	setManager(live, by, "Update", theirs)
	live.SetResourceVersion("2")
}

func TestOnlyACAOfTheBundlesOwnIsWritten(t *testing.T) {
	ca := someCA(t)
	with := func(value string) string {
		return strings.Replace(webhookDoc("hook", "", "pods", ""), "clientConfig: {", "clientConfig: {caBundle: '"+value+"', ", 1)
	}
	injected := strings.Replace(with(ca), "metadata: {", "metadata: {annotations: {any.test/inject-ca-from: ns/c}, ", 1)
	issued := injected + "\n---\n{apiVersion: any.test/v1, kind: Certificate, metadata: {name: c}, spec: {secretName: c}}"
	for document, want := range map[string]string{with(ca): ca, with("Cg=="): "", with(""): "", with("${CA}"): "", injected: ca, issued: ""} {
		p := newSituation(t).plan(Options{}, document)
		if got := text(wiring.Entries(p.Body(p.Item(wiring.IDOf(kinds.Validating, "", "hook")), nil))[0], "clientConfig", "caBundle"); got != want {
			t.Errorf("%.150s: wrote %.20q", document, got)
		}
	}
}

func TestAChangeByAnotherManagerIsDriftUnlessTheFieldIsTheirs(t *testing.T) {
	const entry = "{hook.example.test}"
	closed, open := webhookDoc("hook", "", "pods", "failurePolicy: Fail"), webhookDoc("hook", "", "pods", "failurePolicy: Ignore")
	selective := webhookDoc("hook", "", "pods", "namespaceSelector: {matchLabels: {a: b}}")
	wider := map[string]any{"matchLabels": map[string]any{"a": "b", "c": "d"}}
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {mine: value, empty: ''}}"
	scaled := strings.Replace(deploymentDoc("app", ""), "spec: {selector", "spec: {replicas: 1, selector", 1)
	for name, test := range map[string]struct {
		document, by string
		value        any
		path         []string
		autoscaled   bool
		want         event.Change
	}{
		"a declared value":           {document: secret, by: "someone", value: "eA==", path: []string{"data", "mine"}, want: event.Update},
		"an empty value":             {document: secret, by: "operator", value: "eA==", path: []string{"data", "empty"}, want: event.Unchanged},
		"an undeclared value":        {document: secret, by: "operator", value: "eA==", path: []string{"data", "new"}, want: event.Unchanged},
		"replicas":                   {document: scaled, by: "kubectl", value: int64(3), path: []string{"spec", "replicas"}, want: event.Update},
		"autoscaled replicas":        {document: scaled, by: "hpa", value: int64(3), path: []string{"spec", "replicas"}, autoscaled: true, want: event.Unchanged},
		"hardening":                  {document: open, by: "operator", value: "Fail", path: []string{"webhooks", entry, "failurePolicy"}, want: event.Unchanged},
		"hardening by hand":          {document: open, by: "kubectl-edit", value: "Fail", path: []string{"webhooks", entry, "failurePolicy"}, want: event.Update},
		"weakening":                  {document: closed, by: "operator", value: "Ignore", path: []string{"webhooks", entry, "failurePolicy"}, want: event.Update},
		"the platform's selector":    {document: selective, by: platformManager, value: wider, path: []string{"webhooks", entry, "namespaceSelector"}, want: event.Unchanged},
		"a stranger's selector":      {document: selective, by: "someone", value: wider, path: []string{"webhooks", entry, "namespaceSelector"}, want: event.Update},
		"rules that were not blank":  {document: closed, by: "operator", value: []any{}, path: []string{"webhooks", entry, "rules"}, want: event.Update},
		"a field that is not stated": {document: closed, by: "operator", value: int64(5), path: []string{"webhooks", entry, "timeoutSeconds"}, want: event.Unchanged},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSituation(t).installed(test.document)
			id := s.inventory.Records[0].ID
			rewrite(s.snapshot.Live[id], test.by, test.value, test.path...)
			s.snapshot.Autoscaled[wiring.IDOf(kindOnly(id.Kind), id.Namespace, id.Name)] = test.autoscaled
			if got := s.plan(Options{}, test.document).Step(id, event.ActionApply).Change; got != test.want {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestAnotherOrderOfWebhooksIsDriftOnlyIfTheyMayMutateOneObject(t *testing.T) {
	hook := func(name, resource string) string {
		return "{name: " + name + ", clientConfig: {url: 'https://example.test'}, rules: [{apiGroups: [''], resources: ['" + resource + "']}]}"
	}
	for _, row := range []struct {
		kind, first, second string
		want                event.Change
	}{
		{"Validating", "pods", "pods", event.Unchanged},
		{"Mutating", "pods", "services", event.Unchanged},
		{"Mutating", "*", "pods/exec", event.Unchanged},
		{"Mutating", "pods", "pods", event.Update},
		{"Mutating", "pods", "*", event.Update},
		{"Mutating", "pods/*", "pods", event.Update},
		{"Mutating", "pods/status", "*/status", event.Update},
		{"Mutating", "*/*", "pods/exec", event.Update},
	} {
		document := "{apiVersion: admissionregistration.k8s.io/v1, kind: " + row.kind + "WebhookConfiguration, metadata: {name: hooks}, webhooks: [" +
			hook("a.example.test", row.first) + ", " + hook("b.example.test", row.second) + "]}"
		s := newSituation(t).installed(document)
		id := s.inventory.Records[0].ID
		s.snapshot.Live[id].SetResourceVersion("2")
		slices.Reverse(list(s.snapshot.Live[id].Object, "webhooks"))
		if got := s.plan(Options{}, document).Step(id, event.ActionApply).Change; got != row.want {
			t.Errorf("%s webhooks for %s and %s in reverse give %s", row.kind, row.first, row.second, got)
		}
	}
}

func TestARemovedZeroValueIsDriftAndOneThatTheServerOmitsIsNot(t *testing.T) {
	document := deploymentDoc("app", "automountServiceAccountToken: false, hostNetwork: false, tolerations: []")
	for _, removed := range []bool{false, true} {
		s := newSituation(t).installed(document)
		id := s.inventory.Records[0].ID
		live := s.snapshot.Live[id]
		live.SetResourceVersion("2")
		pod := child(live.Object, "spec", "template", "spec")
		delete(pod, "hostNetwork")
		delete(pod, "tolerations")
		if removed {
			delete(pod, "automountServiceAccountToken")
			delete(child(appliedFields(live), "f:spec", "f:template", "f:spec"), "f:automountServiceAccountToken")
		}
		if step := s.plan(Options{}, document).Step(id, event.ActionApply); step.Writes() != removed {
			t.Errorf("removed is %t, and the step is: %s", removed, step.Summary)
		}
	}
}

func TestReplicasAreTakenBackOnceTheirAutoscalerIsGone(t *testing.T) {
	document := strings.Replace(deploymentDoc("app", ""), "spec: {selector", "spec: {replicas: 1, selector", 1)
	s, scaled := newSituation(t), wiring.IDOf(kindOnly("Deployment"), "ns", "app")
	s.snapshot.Autoscaled[scaled] = true
	id := s.installed(document).inventory.Records[0].ID
	rewrite(s.snapshot.Live[id], "hpa", int64(3), "spec", "replicas")
	for _, autoscaled := range []bool{true, false} {
		s.snapshot.Autoscaled[scaled] = autoscaled
		if step := s.plan(Options{}, document).Step(id, event.ActionApply); step.Writes() == autoscaled {
			t.Errorf("autoscaled is %t, and the step is: %s", autoscaled, step.Summary)
		}
	}
}

func TestMalformedRulesAreLeftForTheServerToRefuse(t *testing.T) {
	p := newSituation(t).plan(Options{}, webhookDoc("hook", "", "pods", "rules: {resources: [pods]}"))
	if entry := wiring.Entries(p.Body(p.Items()[0], nil))[0]; entry["rules"] == nil {
		t.Errorf("the webhook is applied as %v", entry)
	}
}

func kindOnly(kind string) kinds.Resource { return kinds.Resource{Kind: kind, Namespaced: true} }

func TestCoversAllowsForWhatTheServerDoesToValues(t *testing.T) {
	for _, test := range []struct {
		declared, live any
		want           bool
	}{
		{"0.5", "500m", true}, {0.5, "500m", true}, {int64(2), "2", true}, {"1024Mi", "1Gi", true},
		{false, nil, true}, {"", nil, true}, {[]any{"a"}, []any{"b", "a"}, true},
		{"1", "1.0", false}, {true, nil, false}, {"a", "b", false}, {[]any{"a", "b"}, []any{"b", "a"}, false},
		{map[string]any{"a": "b"}, "text", false}, {"text", map[string]any{}, false},
	} {
		if got := covers(test.declared, test.live); got != test.want {
			t.Errorf("covers(%#v, %#v) is %t", test.declared, test.live, got)
		}
	}
}
