package merge

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

func podWith(t *testing.T, spec, managers string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	if err := yaml.Unmarshal([]byte("{apiVersion: v1, kind: Pod, metadata: {name: a, managedFields: ["+managers+"]}, spec: "+spec+"}"), object); err != nil {
		t.Fatal(err)
	}
	return object
}

func TestAnApplyIsPredictedFromManagedFields(t *testing.T) {
	manager := func(name, operation, fields string) string {
		return "{manager: " + name + ", operation: " + operation + ", apiVersion: v1, fieldsType: FieldsV1, fieldsV1: {'f:spec': " + fields + "}},"
	}
	ours := func(fields string) string { return manager("slipway", "Apply", fields) }
	theirs := func(fields string) string { return manager("controller", "Update", fields) }
	for name, test := range map[string]struct{ live, managers, earlier, declared, want string }{
		"a dropped field goes, and a default or another's stays": {
			live: "{a: 1, b: 2, c: 3, d: 4}", managers: ours("{'f:a': {}, 'f:b': {}}") + theirs("{'f:c': {}}"), declared: "{a: 5}", want: "{a: 5, c: 3, d: 4}",
		},
		"a shared field stays": {live: "{a: 1}", managers: ours("{'f:a': {}}") + theirs("{'f:a': {}}"), declared: "{}", want: "{a: 1}"},
		"a list is merged by its key": {
			live:     "{ports: [{port: 1, protocol: TCP, set: 1}, {port: 2, protocol: TCP}, {port: 3, protocol: TCP}]}",
			managers: ours(`{'f:ports': {'k:{"port":1,"protocol":"TCP"}': {'.': {}, 'f:port': {}}, 'k:{"port":3,"protocol":"TCP"}': {'.': {}, 'f:port': {}}}}`) + theirs(`{'f:ports': {'k:{"port":2,"protocol":"TCP"}': {'.': {}}}}`),
			declared: "{ports: [{port: 1, name: a}, {port: 4}]}", want: "{ports: [{port: 1, name: a, protocol: TCP, set: 1}, {port: 2, protocol: TCP}, {port: 4}]}",
		},
		"an atomic list keeps what the server added": {
			live: "{rules: [{a: 1, b: 1, weight: 1}, {a: 2, weight: 1}]}", managers: ours("{'f:rules': {}}"), earlier: "{rules: [{a: 1, b: 1}, {a: 2}]}",
			declared: "{rules: [{a: 2}, {a: 3}]}", want: "{rules: [{a: 2, weight: 1}, {a: 3, weight: 1}]}",
		},
		"an atomic list that was edited is replaced": {
			live: "{rules: [{a: 1, b: 1}]}", managers: theirs("{'f:rules': {}}"), earlier: "{rules: [{a: 1}]}", declared: "{rules: [{a: 1}]}", want: "{rules: [{a: 1}]}",
		},
		"a value that a webhook rewrote stays": {live: "{a: mirror/x}", managers: ours("{'f:a': {}}"), earlier: "{a: x}", declared: "{a: x}", want: "{a: mirror/x}"},
	} {
		t.Run(name, func(t *testing.T) {
			var earlier *unstructured.Unstructured
			if test.earlier != "" {
				earlier = podWith(t, test.earlier, "")
			}
			got := Applied(podWith(t, test.live, test.managers), podWith(t, test.declared, ""), earlier)
			if diff := cmp.Diff(podWith(t, test.want, "").Object["spec"], got.Object["spec"]); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestOnlyWhatTheServerRespellsIsCanonical(t *testing.T) {
	declared := "{hostNetwork: false, automountServiceAccountToken: false, newer: 1, containers: [{name: a, args: [], env: [{name: a, value: '1.0'}], resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]}"
	want := "{automountServiceAccountToken: false, newer: 1, containers: [{name: a, env: [{name: a, value: '1.0'}], resources: {limits: {cpu: 500m, memory: 1Gi}}}]}"
	if diff := cmp.Diff(podWith(t, want, "").Object["spec"], Canonical(podWith(t, declared, "")).Object["spec"]); diff != "" {
		t.Error(diff)
	}
}
