package wiring

import (
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apiserver/pkg/admission"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func parse(t *testing.T, documents ...string) []*manifest.Object {
	t.Helper()
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(strings.Join(documents, "\n---\n"))}})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Objects
}

func world(t *testing.T, documents ...string) *World {
	t.Helper()
	var objects []*unstructured.Unstructured
	for _, object := range parse(t, documents...) {
		objects = append(objects, &object.Unstructured)
	}
	return New(objects, nil, nil)
}

func registration(version, entry string) string {
	return `{apiVersion: admissionregistration.k8s.io/` + version + `, kind: MutatingWebhookConfiguration, metadata: {name: hook},
		webhooks: [{name: a.example.test, clientConfig: {service: {namespace: ns, name: hook}, caBundle: "not base64"}, ` + entry + `}]}`
}

func TestAWebhookHasTheDefaultsOfItsAPIVersion(t *testing.T) {
	for version, strict := range map[string]bool{"v1": true, "v1beta1": false} {
		e := world(t, registration(version, "")).Endpoints()[0]
		if e.FailClosed != strict || e.Equivalent != strict || e.Port != 443 || e.Service != IDOf(kinds.Service, "ns", "hook") {
			t.Errorf("%s: %+v", version, e)
		}
	}
}

func TestConversionIsReadInBothAPIVersions(t *testing.T) {
	const config = "{service: {namespace: ns, name: hook, port: 9443, path: /convert}}"
	for version, conversion := range map[string]string{"v1": "webhook: {clientConfig: " + config + "}", "v1beta1": "webhookClientConfig: " + config} {
		e := world(t, `{apiVersion: apiextensions.k8s.io/`+version+`, kind: CustomResourceDefinition,
			metadata: {name: as.example.test, annotations: {issuer.test/inject-ca-from: ns/cert}}, spec: {conversion: {strategy: Webhook, `+conversion+`}}}`).Endpoints()[0]
		if e.Role != Conversion || e.Port != 9443 || e.Path != "/convert" || e.CASource.String() != "Certificate ns/cert" {
			t.Errorf("%s: %+v", version, e)
		}
	}
}

func TestRulesMatchAsTheAPIServersDo(t *testing.T) {
	old := kinds.Deployment
	old.Version = "v1beta2"
	var catalog kinds.Catalog
	catalog.Add(kinds.Deployment)
	catalog.Add(old)
	for _, test := range []struct {
		rule, policy string
		resource     kinds.Resource
		want         bool
	}{
		{`apiGroups: [apps], apiVersions: [v1], resources: [deployments]`, "Exact", kinds.Deployment, true},
		{`apiGroups: [apps], apiVersions: [v1], resources: [deployments]`, "Exact", old, false},
		{`apiGroups: [apps], apiVersions: [v1], resources: [deployments]`, "Equivalent", old, true},
		{`apiGroups: [apps], apiVersions: [v1], resources: [deployments/scale]`, "Exact", kinds.Deployment, false},
		{`apiGroups: ["*"], apiVersions: ["*"], resources: ["*/*"]`, "Exact", kinds.Namespace, true},
		{`apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], scope: Namespaced`, "Exact", kinds.Namespace, false},
		{`apiGroups: ["*"], apiVersions: ["*"], resources: ["*"]`, "Exact", kinds.Validating, false},
	} {
		e := world(t, registration("v1", "matchPolicy: "+test.policy+", rules: [{operations: [CREATE], "+test.rule+"}]")).Endpoints()[0]
		if got := e.Covers(test.resource, &catalog, admission.Create); got != test.want {
			t.Errorf("%s, %s on %v: %t", test.rule, test.policy, test.resource, got)
		}
	}
}

func pod(name, spec string) string {
	return `{apiVersion: v1, kind: Pod, metadata: {name: ` + name + `, namespace: ns}, spec: {serviceAccountName: ` + name + `, ` + spec + `}}`
}

func bind(account, role string) string {
	return `{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: ` + account + `},
		roleRef: {kind: ClusterRole, name: ` + role + `}, subjects: [{kind: ServiceAccount, namespace: ns, name: ` + account + `}]}`
}

func TestTheWorkloadWhoseRoleNamesARegistrationIsItsInjector(t *testing.T) {
	admin := []string{registration("v1", ""), pod("admin", ""), bind("admin", "cluster-admin"), pod("idle", "")}
	named := func(name string) []string {
		return append(slices.Clone(admin), pod("injector", ""), bind("injector", "whole"),
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: whole}, aggregationRule: {clusterRoleSelectors: [{matchLabels: {part: "yes"}}]}}`,
			`{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: part, labels: {part: "yes"}},
			rules: [{apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], resourceNames: [`+name+`], verbs: [update]}]}`)
	}
	for i, test := range []struct {
		documents []string
		want      string
	}{{admin, "admin"}, {named("hook"), "injector"}, {named("another"), "admin"}} {
		w := world(t, test.documents...)
		if got := IDs(w.Injectors(w.Endpoints()[0])); len(got) != 1 || got[0].Name != test.want {
			t.Errorf("case %d: %v", i, got)
		}
	}
}

func TestAWorkloadUsesAllThatItsPodSpecNames(t *testing.T) {
	w := world(t, pod("p", `priorityClassName: high, imagePullSecrets: [{name: pull}],
		volumes: [{name: a, projected: {sources: [{secret: {name: projected, optional: true}}]}}, {name: b, persistentVolumeClaim: {claimName: data}}],
		initContainers: [{name: i, envFrom: [{configMapRef: {name: settings}}]}],
		containers: [{name: c, env: [{name: A, value: a}, {name: B, valueFrom: {secretKeyRef: {name: login, key: k}}}]}]`))
	var got []string
	for _, use := range w.Workloads()[0].Uses() {
		got = append(got, use.ID.String()+map[bool]string{true: "?"}[use.Optional])
	}
	want := []string{"Secret ns/projected?", "PersistentVolumeClaim ns/data", "ConfigMap ns/settings", "Secret ns/login", "Secret ns/pull?", "PriorityClass/high"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}

func TestPatternsPickObjectsAsUsersWriteThem(t *testing.T) {
	id := IDOf(kinds.Deployment, "ns", "web")
	for text, want := range map[string]bool{
		"Deployment": true, "deployments/web": true, "deployment.apps/ns/web": true,
		"Deployment/other": false, "Deployment/other/web": false, "Deployment.batch": false, "Service/web": false,
	} {
		if patterns, err := ParsePatterns([]string{text}); err != nil || patterns[0].Matches(id) != want {
			t.Errorf("%s: %v", text, err)
		}
	}
	for _, text := range []string{"", "Deployment/", "a/b/c/d"} {
		if _, err := ParsePatterns([]string{text}); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestABadAnnotationIsReportedAtItsLine(t *testing.T) {
	for _, annotation := range []string{DependsOnAnnotation + ": Deployment/web", DependsOnAnnotation + ": /namespaces/ns/Secret/..", WaveAnnotation + ": first", manifest.WaitAnnotation + ": never", manifest.IgnoreNeedsAnnotation + ": a//b"} {
		problems := Check(parse(t, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: c\n  annotations:\n    "+annotation)[0])
		if len(problems) != 1 || problems[0].Origin.Line != 6 {
			t.Errorf("%s: %v", annotation, problems)
		}
	}
}

func TestAHookPodThatEndsIsNoBackend(t *testing.T) {
	const service = `{apiVersion: v1, kind: Service, metadata: {name: hook, namespace: ns}, spec: {selector: {app: hook}}}`
	const hook = "annotations: {helm.sh/hook: post-install}"
	for _, test := range []struct {
		metadata, spec string
		backends       int
	}{{hook, "restartPolicy: Never", 0}, {hook, "restartPolicy: OnFailure", 0}, {hook, "", 1}, {"", "restartPolicy: Never", 1}} {
		w := world(t, registration("v1", ""), service,
			`{apiVersion: v1, kind: Pod, metadata: {name: p, namespace: ns, labels: {app: hook}, `+test.metadata+`}, spec: {`+test.spec+`}}`)
		if got := w.Backends(w.Endpoints()[0]); len(got) != test.backends {
			t.Errorf("%+v: %v", test, IDs(got))
		}
	}
}

func TestAReferenceLeadsToTheNamespaceThatItNames(t *testing.T) {
	source := func(namespace string) string {
		return `{apiVersion: example.test/v1, kind: Source, metadata: {name: main, namespace: ` + namespace + `}}`
	}
	for field, want := range map[string]string{"": "ns", "namespace: other": "other"} {
		w := world(t, source("ns"), source("other"),
			`{apiVersion: example.test/v1, kind: Widget, metadata: {name: w, namespace: ns}, spec: {sourceRef: {kind: Source, name: main, `+field+`}}}`)
		if needs := w.Needs(); len(needs) != 1 || needs[0].To.ID.Namespace != want {
			t.Errorf("with %q: %+v", field, needs)
		}
	}
}

func TestOfTwoRequestsForACATheSameOneAlwaysWins(t *testing.T) {
	for range 20 {
		_, source := injection(map[string]string{"cert-manager.io/inject-ca-from": "ns/ca", "certmanager.k8s.io/inject-ca-from": "ns/ca"})
		if source.Group != "cert-manager.io" {
			t.Fatalf("the CA comes from %+v", source)
		}
	}
}
