package write

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestAPreconditionLeavesTheDeclaredObjectAsItIs(t *testing.T) {
	declared := object(t, "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {a: b}}, data: {key: value}}")
	before, want := declared.DeepCopy(), declared.DeepCopy()
	want.SetResourceVersion("7")
	if diff := cmp.Diff(want, withVersion(declared, "7")) + cmp.Diff(before, declared); diff != "" {
		t.Error(diff)
	}
}
