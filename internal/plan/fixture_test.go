package plan

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// A tester is a test or a property.
type tester interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
}

var fixtureTarget = Target{Name: "addon", Namespace: "ns", StateNamespace: "slipway-system"}

// A situation is a cluster, as far as a plan can tell.
type situation struct {
	t         tester
	snapshot  *Snapshot
	inventory state.Bundle
	// generated names the entries that the sources of a command line make up.
	generated []string
}

func newSituation(t tester) *situation {
	catalog := &kinds.Catalog{}
	for _, r := range []kinds.Resource{
		kinds.APIService, kinds.Autoscaler, kinds.ClusterRole, kinds.ClusterRoleBinding, kinds.ConfigMap, kinds.CRD, kinds.Deployment, kinds.Job,
		kinds.Mutating, kinds.Namespace, kinds.Pod, kinds.Role, kinds.RoleBinding, kinds.Secret, kinds.Service, kinds.ServiceAccount,
		kinds.Validating, kinds.VolumeClaim,
	} {
		catalog.Add(r)
	}
	s := &situation{t: t, snapshot: NewSnapshot(time.Now(), catalog, version.MajorMinor(1, 37)), inventory: state.Bundle{}}
	s.exists(fixtureObjects(t, "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}")[0].DeepCopy())
	return s
}

func fixtureObjects(t tester, documents ...string) []*manifest.Object {
	t.Helper()
	parsed, err := manifest.Parse([]manifest.File{{Name: "in.yaml", Data: []byte(strings.Join(documents, "\n---\n"))}})
	if err != nil {
		t.Fatalf("%v", err)
	}
	return parsed.Objects
}

func (s *situation) bundle(documents ...string) *Bundle {
	s.t.Helper()
	bundle, err := NewBundle(fixtureTarget, fixtureObjects(s.t, documents...), s.snapshot.Catalog)
	if err != nil {
		s.t.Fatalf("%v", err)
	}
	return bundle
}

func (s *situation) plan(options Options, documents ...string) *builder {
	s.t.Helper()
	if options.Wait == "" {
		options.Wait = event.WaitAll
	}
	return NewPlanner(s.bundle(documents...), s.inventory, s.snapshot, options).build()
}

func (s *situation) exists(object *unstructured.Unstructured) {
	id := manifest.IDOf(object)
	object.SetUID(types.UID("uid of " + id.String()))
	object.SetResourceVersion("1")
	s.snapshot.Live[id] = object
	if definition := readCRD(object); definition != nil {
		for _, name := range definition.Served() {
			s.snapshot.Catalog.Add(definition.Resource(name))
		}
	}
}

// installed leaves the cluster and the inventory as a run of these documents would.
func (s *situation) installed(documents ...string) *situation {
	draft := NewPlanner(s.bundle(documents...), s.inventory, s.snapshot, Options{})
	for _, item := range draft.Bundle.Items {
		live := draft.Body(item, nil).DeepCopy()
		setManager(live, kube.Manager, "Apply", fieldSetOf(managed(live)))
		s.exists(live)
		s.inventory.Records = append(s.inventory.Records, state.Record{
			ID: item.ID, UID: live.GetUID(), ResourceVersion: "1", Hash: item.Hash, Seen: Seen(live), Ready: true,
		})
	}
	return s
}

func setManager(live *unstructured.Unstructured, name, operation string, owned map[string]any) {
	entries := slices.DeleteFunc(list(live.Object, "metadata", "managedFields"), func(entry any) bool { return entry.(map[string]any)["manager"] == name })
	set(live.Object, append(entries, map[string]any{"manager": name, "operation": operation, "fieldsV1": owned}), "metadata", "managedFields")
}

// appliedFields returns the fieldsV1 of Slipway's applies, for a test to change.
func appliedFields(live *unstructured.Unstructured) map[string]any {
	for _, entry := range manifest.ManagedFields(live) {
		if entry["manager"] == kube.Manager {
			return child(entry, "fieldsV1")
		}
	}
	return nil
}

func nameKey(name string) string { return fmt.Sprintf(`k:{"name":%q}`, name) }

// fieldSetOf takes a list of named items for a map, and any other for one value.
func fieldSetOf(value any) map[string]any {
	owned := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			owned["f:"+key] = fieldSetOf(field)
		}
	case []any:
		for name, item := range byName(value) {
			owned[nameKey(name)] = fieldSetOf(item)
		}
	}
	return owned
}

// stepOf finds a step by its action and its object's name in messages, such as "apply Service ns/web".
func stepOf(p *builder, name string) *node {
	for _, step := range p.Steps {
		if string(step.Action)+" "+step.ID.String() == name {
			return step
		}
	}
	return nil
}

// expectOrder takes lines such as "apply Service ns/web > apply Namespace/ns",
// where ">" means "waits for" and "|" means "does not wait for".
func expectOrder(t tester, p *builder, lines ...string) {
	t.Helper()
	for _, line := range lines {
		later, earlier, waits := strings.Cut(line, " > ")
		if !waits {
			later, earlier, _ = strings.Cut(line, " | ")
		}
		if stepOf(p, later) == nil || stepOf(p, earlier) == nil {
			t.Errorf("the plan lacks a step of %q", line)
		} else if reach([]*node{stepOf(p, later)}, anyStep)[stepOf(p, earlier)] != waits {
			t.Errorf("not so: %s", line)
		}
	}
}

func causeIDs(causes []event.Cause) []string {
	var ids []string
	for _, cause := range causes {
		ids = append(ids, cause.ID)
	}
	return ids
}

func asJSON(value any) string {
	content, _ := json.Marshal(value)
	return string(content)
}

// The documents below are in flow style, and take further fields as text.

func configMapDoc(name, metadata string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, %s}}", name, metadata)
}

func deploymentDoc(name, pod string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: %[1]s}},
		template: {metadata: {labels: {app: %[1]s}}, spec: {serviceAccountName: %[1]s, containers: [{name: main, image: one}], %s}}}}`, name, pod)
}

func serviceDoc(name string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: %[1]s}, ports: [{port: 443}]}}", name)
}

// rightsDocs gives the pods of a Deployment one rule.
func rightsDocs(name, group, resource, verb string) string {
	return fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: %s}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: %[1]s}, rules: [{apiGroups: [%q], resources: [%q], verbs: [%q]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: %[1]s}, roleRef: {kind: ClusterRole, name: %[1]s},
 subjects: [{kind: ServiceAccount, name: %[1]s, namespace: ns}]}`, name, group, resource, verb)
}

func webhookDoc(name, group, resource, entry string) string {
	return fmt.Sprintf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %s},
		webhooks: [{name: %[1]s.example.test, sideEffects: None, clientConfig: {service: {namespace: ns, name: %[1]s}},
		rules: [{apiGroups: [%q], apiVersions: ["*"], operations: [CREATE, UPDATE], resources: [%q]}], %s}]}`, name, group, resource, entry)
}

func crdDoc(kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %ss.example.test},
		spec: {group: example.test, scope: Namespaced, names: {kind: %s, plural: %[1]ss}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: {type: integer}}}}}}}]}}`, strings.ToLower(kind), kind)
}

func customDoc(kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: example.test/v1, kind: %s, metadata: {name: %s}, spec: {%s}}", kind, name, spec)
}
