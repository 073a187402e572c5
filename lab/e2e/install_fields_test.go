package e2e

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

func TestAPlaceholderCAIsNeverWrittenAndTheAddOnsOwnKeysStay(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	addon := p.addon(testaddon.Options{Release: 2})
	release := func(note string) slipway.Bundle {
		objects := addon.Objects()
		for _, object := range objects {
			object.SetAnnotations(map[string]string{"note": note})
		}
		var lines []string
		for line := range strings.Lines(string(testaddon.YAML(objects...))) {
			if lines = append(lines, line); strings.HasSuffix(line, "clientConfig:\n") {
				lines = append(lines, strings.Repeat(" ", strings.Index(line, "clientConfig")+2)+"caBundle: Cg==\n")
			}
		}
		return p.bundle([]byte(strings.Join(lines, "")), testaddon.YAML(addon.Widget("v1", p.name, "one", 1)))
	}
	trust := func() [4]string {
		return [4]string{
			p.field(validatingKind, "/NAME", "webhooks 0 clientConfig caBundle"),
			p.field("apiextensions.k8s.io/v1 CustomResourceDefinition", "/"+addon.CRD(), "spec conversion webhook clientConfig caBundle"),
			p.field("v1 Secret", "NAME-system/NAME-tls", "data tls.key"),
			// A placeholder that was written and then healed would show here.
			p.field("apiextensions.k8s.io/v1 CustomResourceDefinition", "/"+addon.CRD(), "metadata generation"),
		}
	}
	p.apply(release("first"), slipway.ApplyOptions{})
	before := trust()
	p.apply(release("second"), slipway.ApplyOptions{})
	if after := trust(); after != before || len(after[0]) < 100 || len(after[1]) < 100 || after[2] == "" {
		t.Errorf("the CAs and the key changed or are missing: their lengths are %d, %d and %d, and the CRD went from generation %s to %s",
			len(after[0]), len(after[1]), len(after[2]), before[3], after[3])
	}
}

const sharedFields = `
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME, labels: {note: first}}
aggregationRule: {clusterRoleSelectors: [{matchLabels: {part-of: NAME}}]}
rules: []
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: NAME-part, labels: {part-of: NAME}}
rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {note: first}}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      containers:
      - name: web
        image: example.test/web:1
        resources: {requests: {cpu: 0.01}}
        env: [{name: MODE, value: fast}, {name: MODE, value: fast}]
---
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: declared}
`

const autoscaler = `{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: web, namespace: NAME},
  spec: {maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}`

func TestFieldsThatControllersOwnAreLeftToThem(t *testing.T) {
	t.Parallel()
	const role = "rbac.authorization.k8s.io/v1 ClusterRole"
	for name, declared := range map[string]bool{"with the autoscaler in the bundle": true, "with it in the cluster": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := newPlot(t, shared(t))
			manifests := p.text(sharedFields)
			if declared {
				manifests = p.text(sharedFields + "---\n" + autoscaler)
			} else {
				labCheck(t, p.cluster.Apply(t.Context(), p.text(autoscaler)))
			}
			p.apply(p.bundle(manifests), slipway.ApplyOptions{})
			p.patch("kube-controller-manager", "apps/v1 Deployment", "web", `{"spec": {"replicas": 2}}`)
			labEventually(t, func(context.Context) error {
				if p.field(role, "/NAME", "rules 0 verbs 0") == "" {
					return errors.New("the role is not aggregated")
				}
				return nil
			})
			writesOnlyItsLock(t, p.cluster, p.bundle(manifests), slipway.ApplyOptions{})

			p.apply(p.bundle(bytes.ReplaceAll(manifests, []byte("first"), []byte("second"))), slipway.ApplyOptions{})
			p.expect("apps/v1 Deployment", "web", "spec replicas", "2")
			p.expect(role, "/NAME", "rules 0 verbs 0", "get")
		})
	}
}

func TestDriftInDeclaredFieldsIsReportedAndCorrected(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	addon := p.addon(testaddon.Options{})
	bundle := p.bundle(p.text(strings.Replace(sharedFields, "name: NAME,", "name: NAME-whole,", 1)), addon.Manifest())
	p.apply(bundle, slipway.ApplyOptions{})
	p.patch("someone", "v1 Secret", "login", `{"stringData": {"password": "changed", "extra": "theirs"}}`)
	p.patch("someone", "apps/v1 Deployment", "web", `{"spec": {"replicas": 0, "template": {"spec": {"nodeSelector": {"disk": "fast"}}}}}`)
	p.patch("someone", validatingKind, "/NAME", `[{"op": "replace", "path": "/webhooks/0/failurePolicy", "value": "Ignore"}]`)
	p.delete("rbac.authorization.k8s.io/v1 ClusterRole", "/NAME-part")

	status, err := p.Status(t.Context(), p.name)
	labCheck(t, err)
	states := map[slipway.State]int{}
	for _, outcome := range status.Objects {
		states[outcome.State]++
	}
	if status.Healthy || states[slipway.StateMissing] != 1 || states[slipway.StateDrifted]+states[slipway.StateWaiting] != 3 {
		t.Errorf("status: %v", states)
	}

	if result := p.apply(bundle, slipway.ApplyOptions{}); result.Revision != 1 {
		t.Errorf("correcting drift made revision %d", result.Revision)
	}
	p.expect("v1 Secret", "login", "data", "map[extra:dGhlaXJz password:ZGVjbGFyZWQ=]")
	p.expect("apps/v1 Deployment", "web", "spec replicas", "1")
	p.expect("apps/v1 Deployment", "web", "spec template spec nodeSelector", "map[kubernetes.io/os:linux]")
	p.expect(validatingKind, "/NAME", "webhooks 0 failurePolicy", "Fail")
	if status, err = p.Status(t.Context(), p.name); err != nil || !status.Healthy {
		t.Errorf("status: %+v, %v", status, err)
	}
}

func TestStartingValuesThatTheAddOnOrThePlatformRewriteAreNotFought(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	addon := p.addon(testaddon.Options{Hardens: true})
	objects := addon.Objects()
	for _, object := range objects {
		if object.GetKind() == "ValidatingWebhookConfiguration" {
			entry := object.Object["webhooks"].([]any)[0].(map[string]any)
			entry["rules"], entry["namespaceSelector"] = []any{}, map[string]any{"matchLabels": map[string]any{"kubernetes.io/metadata.name": p.name}}
		}
	}
	bundle := p.bundle(testaddon.YAML(objects...))
	p.apply(bundle, slipway.ApplyOptions{})
	p.patch("operator", validatingKind, "/NAME", `[{"op": "add", "path": "/webhooks/0/rules",
		"value": [{"apiGroups": ["NAME.example.test"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["widgets"]}]}]`)
	p.patch("admissionsenforcer", validatingKind, "/NAME", `[{"op": "add", "path": "/webhooks/0/namespaceSelector/matchExpressions",
		"value": [{"key": "control-plane", "operator": "DoesNotExist"}]}]`)
	labCheck(t, lab.Eventually(t.Context(), func(context.Context) error {
		if p.field(mutatingKind, "/NAME", "webhooks 0 failurePolicy") != "Fail" {
			return errors.New("the add-on has not hardened its webhook yet")
		}
		return nil
	}))

	writesOnlyItsLock(t, p.cluster, bundle, slipway.ApplyOptions{})

	p.expect(mutatingKind, "/NAME", "webhooks 0 failurePolicy", "Fail")
}

func TestACRDBeyondTheAnnotationLimitApplies(t *testing.T) {
	t.Parallel()
	p := newPlot(t, shared(t))
	bundle := p.bundle(p.text(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: tomes.NAME.example.test},
		spec: {group: NAME.example.test, scope: Namespaced, names: {kind: Tome, plural: tomes}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, description: `+strings.Repeat("words ", 60_000)+`}}}]}}`),
		p.text("{apiVersion: NAME.example.test/v1, kind: Tome, metadata: {name: one}}"))
	p.apply(bundle, slipway.ApplyOptions{})
	writesOnlyItsLock(t, p.cluster, bundle, slipway.ApplyOptions{})
}

// cert-manager's injector applies the list of webhooks in the order of its cached copy.
func TestAnInjectorsOrderOfWebhooksIsCorrectedOnlyIfOneObjectPassesBoth(t *testing.T) {
	t.Parallel()
	const head = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: NAME}, webhooks: ["
	for resource, first := range map[string]string{"gadgets": "b.example.test", "widgets": "a.example.test"} {
		p := newPlot(t, shared(t))
		address := oddAddress("hook", "allow", p.serveOddAnswers())
		hook := func(name, resource string) string {
			return "{name: " + name + ", clientConfig: " + address + ", sideEffects: None, admissionReviewVersions: [v1], " +
				"rules: [{apiGroups: [NAME.example.test], apiVersions: [v1], operations: [CREATE], resources: [" + resource + "]}]}"
		}
		bundle := p.bundle(p.text(oddKind("widget", "")+oddKind("gadget", "")), p.text(head+hook("a.example.test", "widgets")+", "+hook("b.example.test", resource)+"]}"))
		p.apply(bundle, slipway.ApplyOptions{})
		configurations, name := p.resource(mutatingKind, "/NAME")
		_, err := configurations.Patch(t.Context(), name, types.ApplyPatchType, p.text(head+"{name: b.example.test}, {name: a.example.test}]}"), metav1.PatchOptions{FieldManager: "injector"})
		labCheck(t, err)
		p.expect(mutatingKind, "/NAME", "webhooks 0 name", "b.example.test")

		p.apply(bundle, slipway.ApplyOptions{})
		p.expect(mutatingKind, "/NAME", "webhooks 0 name", first)
		p.remove(p.name, slipway.DeleteOptions{})
	}
}
