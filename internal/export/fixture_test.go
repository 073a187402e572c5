package export

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"flag"
	"fmt"
	"math/big"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

var sweep = flag.Bool("sweep", false, "export the whole corpus, not a sample")

// A tester is a test or a property.
type tester interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

var (
	now   = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	tools = []Tool{Flux, ArgoCD, ConfigSync}
)

func planOfFiles(t tester, files ...manifest.File) planned {
	t.Helper()
	parsed, err := manifest.Parse(files)
	if err != nil {
		t.Fatalf("%v", err)
	}
	bundle, err := plan.NewBundle(plan.Target{Name: "addon", Namespace: "ns", StateNamespace: "slipway-system"}, parsed.Objects, nil)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return planBundle(bundle, plan.Options{ApplyOptions: event.ApplyOptions{Wait: event.WaitAll}})
}

// planned is a plan with the planner that made it.
type planned struct {
	*plan.Planner
	plan *plan.Plan
}

func planBundle(bundle *plan.Bundle, options plan.Options) planned {
	planner := plan.NewPlanner(bundle, state.Bundle{}, plan.NewSnapshot(now, nil, nil), options)
	return planned{planner, planner.Build()}
}

func build(p planned, options Options) (*Export, error) { return Build(p.Planner, p.plan, options) }

func planOf(t tester, documents ...string) planned {
	t.Helper()
	return planOfFiles(t, manifest.File{Name: "in.yaml", Data: []byte(strings.Join(documents, "\n---\n"))})
}

func exportOf(t tester, p planned, tool Tool) *Export {
	t.Helper()
	e, err := build(p, Options{For: tool, Secrets: WriteSecrets, Sync: Sync{Path: "addons/addon", URL: "https://git.example.test/cluster.git"}})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return e
}

// documentsIn returns the documents of the files whose paths end in a suffix.
func documentsIn(e *Export, suffix string) []*unstructured.Unstructured {
	var found []*unstructured.Unstructured
	for _, f := range e.Files {
		for _, document := range f.Documents {
			if strings.HasSuffix(f.Path, suffix) {
				found = append(found, &unstructured.Unstructured{Object: document})
			}
		}
	}
	return found
}

func textOf(t tester, e *Export, suffix string) string {
	t.Helper()
	var all strings.Builder
	for _, f := range e.Files {
		if strings.HasSuffix(f.Path, suffix) {
			content, err := f.Encode()
			if err != nil {
				t.Fatalf("%v", err)
			}
			fmt.Fprintf(&all, "# %s\n%s", f.Path, content)
		}
	}
	return all.String()
}

func causeIDs(causes []event.Cause) string {
	var ids []string
	for _, cause := range causes {
		ids = append(ids, cause.ID)
	}
	return strings.Join(ids, " ")
}

// caBundle returns a certificate as a manifest holds it.
func caBundle(t *testing.T, notAfter time.Time) string {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		t.Fatal(err)
	}
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: notAfter}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	return base64.StdEncoding.EncodeToString(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
}

// The documents below are in flow style, and take further fields as text.

func doc(apiVersion, kind, name, metadata, rest string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %q, %s}, %s}", apiVersion, kind, name, metadata, rest)
}

func configMap(name, metadata string) string { return doc("v1", "ConfigMap", name, metadata, "") }

func custom(kind, name, spec string) string {
	return doc("example.test/v1", kind, name, "", "spec: {"+spec+"}")
}

func podSpec(name, pod string) string {
	return fmt.Sprintf("{serviceAccountName: %s, containers: [{name: main, image: one}], %s}", name, pod)
}

// server is a Deployment and its Service.
func server(name, pod string) string {
	return doc("apps/v1", "Deployment", name, "", fmt.Sprintf("spec: {selector: {matchLabels: {app: %s}}, template: {metadata: {labels: {app: %[1]s}}, spec: %s}}", name, podSpec(name, pod))) +
		"\n---\n" + doc("v1", "Service", name, "", "spec: {selector: {app: "+name+"}, ports: [{port: 443}]}")
}

func job(name, hook, spec string) string {
	metadata := ""
	if hook != "" {
		metadata = "annotations: {helm.sh/hook: '" + hook + "'}"
	}
	return doc("batch/v1", "Job", name, metadata, "spec: {template: {spec: "+podSpec(name, "")+"}, "+spec+"}")
}

// rights gives the pods of a workload all verbs on a resource.
func rights(name, group, resource string) string {
	const rbac = "rbac.authorization.k8s.io/v1"
	return doc(rbac, "ClusterRole", name, "", fmt.Sprintf("rules: [{apiGroups: [%q], resources: [%q], verbs: ['*']}]", group, resource)) + "\n---\n" +
		doc(rbac, "ClusterRoleBinding", name, "", fmt.Sprintf("roleRef: {kind: ClusterRole, name: %s}, subjects: [{kind: ServiceAccount, name: %[1]s, namespace: ns}]", name))
}

func patchesWebhooks(name string) string {
	return rights(name, "admissionregistration.k8s.io", "validatingwebhookconfigurations")
}

// hook is one webhook that calls a server. Without a resource it has no rules.
func hook(name, group, resource, clientConfig string) string {
	rules := ""
	if resource != "" {
		rules = fmt.Sprintf("rules: [{apiGroups: [%q], apiVersions: ['*'], operations: [CREATE, UPDATE], resources: [%q]}]", group, resource)
	}
	return fmt.Sprintf("{name: %s.example.test, sideEffects: None, clientConfig: {service: {namespace: ns, name: %[1]s}, %s}, %s}", name, clientConfig, rules)
}

func registration(name, metadata string, hooks ...string) string {
	return doc("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", name, metadata, "webhooks: ["+strings.Join(hooks, ", ")+"]")
}

func webhook(name, group, resource string) string {
	return registration(name, "", hook(name, group, resource, ""))
}

func apiService(name, spec string) string {
	return doc("apiregistration.k8s.io/v1", "APIService", "v1."+name+".example.test", "",
		fmt.Sprintf("spec: {group: %s.example.test, version: v1, service: {namespace: ns, name: %[1]s}, %s}", name, spec))
}

func definition(kind, spec string) string {
	plural := strings.ToLower(kind) + "s"
	return doc("apiextensions.k8s.io/v1", "CustomResourceDefinition", plural+".example.test", "", fmt.Sprintf(
		`spec: {group: example.test, scope: Namespaced, names: {kind: %s, plural: %s}, versions: [{name: v1, served: true, storage: true,
		additionalPrinterColumns: [{name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}],
		schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}], %s}`, kind, plural, spec))
}

func conversion(name, clientConfig string) string {
	return fmt.Sprintf("conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {service: {namespace: ns, name: %s}, %s}}}", name, clientConfig)
}

func mounts(source string) string { return "volumes: [{name: v, " + source + "}]" }
