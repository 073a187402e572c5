package validate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

func parse(t testing.TB, documents ...string) []*manifest.Object {
	t.Helper()
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(strings.Join(documents, "\n---\n"))}})
	if err != nil {
		t.Fatal(err)
	}
	return parsed.Objects
}

func contents(t *testing.T, documents ...string) (all []*unstructured.Unstructured) {
	for _, o := range parse(t, documents...) {
		all = append(all, &o.Unstructured)
	}
	return all
}

// expect checks one document. Each wanted problem is its ID and path, with "?" in front for a warning.
func expect(t *testing.T, options Options, document string, want ...string) []Problem {
	t.Helper()
	problems := Objects(parse(t, document), options).Problems
	var got []string
	for _, p := range problems {
		line := strings.TrimSpace(string(p.ID) + " " + p.Path)
		if !p.Fault() {
			line = "?" + line
		}
		if got = append(got, line); strings.Contains(fmt.Sprint(p), "hunter2") || p.Fix == "" {
			t.Errorf("it quotes a value, or has no fix: %+v", p)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s\n%v\n%s", document, problems, diff)
	}
	return problems
}

func onVersion(minor uint) Options { return Options{Version: version.MajorMinor(1, minor)} }

func pod(container string) string {
	return "{apiVersion: v1, kind: Pod, metadata: {name: a}, spec: {containers: [{name: a, " + container + "}]}}"
}

func TestBuiltInKindsAreHeldToTheirTypes(t *testing.T) {
	const container = "spec.containers[0]."
	for document, want := range map[string][]string{
		pod("resources: {limits: {cpu: 0.5, memory: 1Gi, pods: 3}}, livenessProbe: {httpGet: {port: http}}, startupProbe: {tcpSocket: {port: 80}}"): nil,
		pod("args: [a, null], env: null, gone: null"):                                                nil,
		pod("imagee: hunter2"):                                                                       {"unknown-field " + container + "imagee"},
		pod("Image: hunter2"):                                                                        {"unknown-field " + container + "Image"},
		pod("env: [{name: A, value: 1}, {name: B, value: true}]"):                                    {"wrong-type " + container + "env[0].value", "wrong-type " + container + "env[1].value"},
		pod("env: {}, securityContext: [], tty: hunter2"):                                            {"wrong-type " + container + "env", "wrong-type " + container + "securityContext", "wrong-type " + container + "tty"},
		pod("ports: [{containerPort: '80', hostPort: 4294967376}]"):                                  {"wrong-type " + container + "ports[0].containerPort", "wrong-type " + container + "ports[0].hostPort"},
		pod("resources: {limits: {memory: hunter2, cpu: true}}"):                                     {"wrong-type " + container + "resources.limits[cpu]", "wrong-type " + container + "resources.limits[memory]"},
		pod("livenessProbe: {httpGet: {port: 1.5}}"):                                                 {"wrong-type " + container + "livenessProbe.httpGet.port"},
		"{apiVersion: v1, kind: Secret, metadata: {name: a}, immutable: hunter2, status: {a: b}}":    {"wrong-type immutable"},
		"{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: a}, data: {any: [thing]}}": nil,
		"{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: v1.a.b}, spec: {caBundle: hunter2, grup: a.b}}": {"wrong-type spec.caBundle", "unknown-field spec.grup"},
	} {
		expect(t, Options{}, document, want...)
	}
}

func TestAProblemHasTheLineOfItsFieldAndTheNearestName(t *testing.T) {
	problems := expect(t, Options{}, "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n  lables: {}\nimmutable: 'true'\ndataa:\n  a: b\n",
		"unknown-field metadata.lables", "wrong-type immutable", "unknown-field dataa")
	var got []string
	for _, p := range problems {
		got = append(got, p.Cause().String()+"; "+p.Fix)
	}
	want := []string{
		"in.yaml:5: ConfigMap/a has the unknown field metadata.lables; rename it to labels, or remove it",
		"in.yaml:6: ConfigMap/a has a string at immutable, which must be a boolean; write true or false, without quotes",
		"in.yaml:7: ConfigMap/a has the unknown field dataa; rename it to data, or remove it",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestMetadataIsHeldToTheRulesOfItsKind(t *testing.T) {
	object := func(apiVersion, kind, metadata string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {%s}}", apiVersion, kind, metadata)
	}
	for document, want := range map[string][]string{
		object("rbac.authorization.k8s.io/v1", "Role", "name: 'System:A', annotations: {Example.com/A: ' '}"):              nil,
		object("other.example/v1", "Thing", "name: A_b"):                                                                   nil,
		object("other.example/v1", "Thing", "name: a, label: {}"):                                                          {"unknown-field metadata.label"},
		object("networking.k8s.io/v1", "Ingress", "name: A_b"):                                                             {"invalid-metadata metadata.name"},
		object("v1", "Secret", "name: a, labels: {a: hunter2+1, 'b c': d}"):                                                {"invalid-metadata metadata.labels[a]", "invalid-metadata metadata.labels[b c]"},
		object("v1", "Secret", "name: a, annotations: {a/b/c: d}, finalizers: [a b]"):                                      {"invalid-metadata metadata.annotations[a/b/c]", "invalid-metadata metadata.finalizers[0]"},
		object("v1", "Secret", "name: a, annotations: {a: "+strings.Repeat("x", 1<<18)+"}"):                                {"invalid-metadata metadata.annotations"},
		"{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {metadata: {labels: {v: 1.0+a}}}}}": {"invalid-metadata spec.template.metadata.labels[v]"},
	} {
		expect(t, Options{}, document, want...)
	}
}

func TestAnAPIIsServedFromOneReleaseToAnother(t *testing.T) {
	const fault, warning = "kind-not-served apiVersion", "?kind-not-served apiVersion"
	for _, c := range []struct {
		apiVersion, kind string
		minor            uint
		want, fix        string
	}{
		{"batch/v1beta1", "CronJob", 24, "", ""},
		{"batch/v1beta1", "CronJob", 25, fault, "batch/v1,"},
		{"batch/v1beta1", "CronJob", 0, warning, "batch/v1,"},
		{"extensions/v1beta1", "Ingress", 22, fault, "networking.k8s.io/v1,"},
		{"apiextensions.k8s.io/v1beta1", "CustomResourceDefinition", 22, fault, "apiextensions.k8s.io/v1,"},
		{"apiregistration.k8s.io/v1beta1", "APIService", 22, fault, "apiregistration.k8s.io/v1,"},
		{"policy/v1beta1", "PodSecurityPolicy", 24, "", ""},
		{"policy/v1beta1", "PodSecurityPolicy", 25, fault, "Pod Security Admission"},
		{"autoscaling/v2beta2", "HorizontalPodAutoscaler", 26, fault, "autoscaling/v2,"},
		{"autoscaling/v2", "HorizontalPodAutoscaler", 22, fault, "autoscaling/v2beta2,"},
		{"flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", 26, fault, "v1beta3,"},
		{"flowcontrol.apiserver.k8s.io/v1beta1", "FlowSchema", 32, fault, "k8s.io/v1,"},
		{"admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", 29, fault, "v1beta1,"},
		{"v1", "Deployment", 0, fault, "apps/v1,"},
		{"apps/v1", "Deploymnet", 0, "kind-not-served kind", "kind to Deployment"},
		{"apps/v2", "Deployment", 99, warning, "apps/v1,"},
		{"resource.k8s.io/v1alpha2", "ResourceClass", 0, warning, ""},
	} {
		options, want := onVersion(c.minor), []string{c.want}
		if c.minor == 0 {
			options.Version = nil
		}
		if c.want == "" {
			want = nil
		}
		document := fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: as.b.c}}", c.apiVersion, c.kind)
		if c.kind == "CustomResourceDefinition" {
			document = strings.TrimSuffix(document, "}") + ", spec: {group: b.c, version: v1, names: {kind: A, plural: as}}}"
		}
		for _, p := range expect(t, options, document, want...) {
			if !strings.Contains(p.Fix, c.fix) {
				t.Errorf("%s on 1.%d: the fix is %q", c.apiVersion, c.minor, p.Fix)
			}
		}
	}
}

func TestAFieldMayBeTooNewForTheClusterOrForSlipway(t *testing.T) {
	expect(t, onVersion(latest().Minor()), pod("future: true"), "unknown-field spec.containers[0].future")
	expect(t, onVersion(latest().Minor()+1), pod("future: true, tty: 1"), "?unknown-field spec.containers[0].future", "wrong-type spec.containers[0].tty")
	grpc := pod("livenessProbe: {grpc: {port: 1}}")
	expect(t, onVersion(22), grpc, "server-too-old spec.containers[0].livenessProbe.grpc")
	expect(t, onVersion(23), grpc, "?server-too-old spec.containers[0].livenessProbe.grpc")
	expect(t, onVersion(24), grpc)
}

func TestExpressionsOfAdmissionAreCompiled(t *testing.T) {
	object := func(kind, rest string) string {
		return "{apiVersion: admissionregistration.k8s.io/v1, kind: " + kind + ", metadata: {name: a}, " + rest + "}"
	}
	policy := func(spec string) string { return object("ValidatingAdmissionPolicy", "spec: {"+spec+"}") }
	mutation := func(spec string) string { return object("MutatingAdmissionPolicy", "spec: {mutations: [{"+spec+"}]}") }
	for document, want := range map[string][]string{
		policy(`paramKind: {kind: A}, variables: [{name: count, expression: 'size(object.spec.a)'}], auditAnnotations: [{key: a, valueExpression: 'null'}],
			validations: [{expression: 'variables.count < params.most', messageExpression: '"for " + request.name'}]`): nil,
		policy(`validations: [{expression: 'object.a <'}, {expression: '1 + 1'}, {expression: 'params.a == 1'}]`): {
			"invalid-cel spec.validations[0].expression", "invalid-cel spec.validations[1].expression", "invalid-cel spec.validations[2].expression",
		},
		policy(`validations: [{expression: 'variables.none', messageExpression: '1'}]`): {"invalid-cel spec.validations[0].expression", "invalid-cel spec.validations[0].messageExpression"},
		mutation(`applyConfiguration: {expression: 'Object{spec: Object.spec{a: 1}}'}`): nil,
		mutation(`jsonPatch: {expression: '[JSONPatch{op: "remove", path: "/a"}]'}`):    nil,
		mutation(`jsonPatch: {expression: 'true'}`):                                     {"invalid-cel spec.mutations[0].jsonPatch.expression"},
		object("MutatingWebhookConfiguration", `webhooks: [{name: a, matchConditions: [{name: a, expression: 'request.name != ""'}, {name: b, expression: 'request.nam == ""'}]}]`): {
			"invalid-cel webhooks[0].matchConditions[1].expression",
		},
	} {
		expect(t, Options{}, document, want...)
	}
	isIP := policy(`validations: [{expression: 'isIP(object.a)'}]`)
	expect(t, onVersion(30), isIP, "invalid-cel spec.validations[0].expression")
	expect(t, onVersion(31), isIP)
}

func TestObjectsWithNoKnownSchemaAreListed(t *testing.T) {
	objects := parse(t, widgetCRD, widget("size: 1"), pod("image: a"), "{apiVersion: other.example/v1, kind: Thing, metadata: {name: a}}")
	if result := Objects(objects, Options{}); len(result.Problems) > 0 || len(result.Unchecked) != 1 || result.Unchecked[0].GetKind() != "Thing" {
		t.Errorf("%+v", result)
	}
}

func BenchmarkConfigMaps(b *testing.B) {
	documents := make([]string, 3000)
	for i := range documents {
		documents[i] = fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: c%d, namespace: a, labels: {app.kubernetes.io/name: a}}, data: {a: b}}", i)
	}
	objects := parse(b, documents...)
	b.ReportAllocs()
	for b.Loop() {
		Objects(objects, onVersion(34))
	}
}

func TestAFieldThatKubernetesHasDroppedIsAWarningForAnOldVersion(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {topologyKeys: [a]}}"
	expect(t, onVersion(21), service, "?unknown-field spec.topologyKeys")
	expect(t, onVersion(22), service, "unknown-field spec.topologyKeys")
}
