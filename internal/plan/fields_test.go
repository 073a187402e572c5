package plan

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// ownedInPart has keyed lists, a set and an atomic list, each with something that Slipway does not own.
func ownedInPart(t testing.TB) *unstructured.Unstructured {
	live := &unstructured.Unstructured{}
	err := live.UnmarshalJSON([]byte(`{"apiVersion": "v1", "kind": "Pod",
	"metadata": {"name": "a", "finalizers": ["ours", "theirs"], "labels": {"a": "1", "b": "2"},
	  "managedFields": [{"manager": "slipway", "operation": "Apply", "fieldsV1": {
	    "f:metadata": {"f:finalizers": {"v:\"ours\"": {}}, "f:labels": {".": {}, "f:a": {}, "f:gone": {}}},
	    "f:spec": {"f:containers": {"k:{\"name\":\"main\"}": {".": {}, "f:name": {}, "f:args": {},
	      "f:env": {"k:{\"name\":\"A\\u003cB\"}": {".": {}, "f:name": {}, "f:value": {}}},
	      "f:ports": {"k:{\"containerPort\":80,\"protocol\":\"TCP\"}": {".": {}, "f:containerPort": {}}}}}}}}]},
	"spec": {"containers": [{"name": "sidecar"}, {"name": "main", "image": "theirs", "args": ["x", "y"],
	  "env": [{"name": "A<B", "value": "1"}, {"name": "C"}],
	  "ports": [{"containerPort": 80}, {"containerPort": 80, "protocol": "UDP"}, {"containerPort": 81}]}]}}`))
	if err != nil {
		t.Fatal(err)
	}
	return live
}

func TestSeenKeepsTheHashThatInventoriesHold(t *testing.T) {
	if got, want := Seen(ownedInPart(t)), "56e16276f916581fe4d207d9"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func BenchmarkSeen(b *testing.B) {
	live := ownedInPart(b)
	b.ReportAllocs()
	for b.Loop() {
		Seen(live)
	}
}
