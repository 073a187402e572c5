package kube

import (
	"testing"

	"k8s.io/apimachinery/pkg/fields"
)

// A role's name may hold the characters that separate a selector's terms.
func TestNamedSelectsTheWholeName(t *testing.T) {
	for _, name := range []string{"web", "a,b", "a=b", `a\b`, "a,metadata.namespace=b"} {
		selector, err := fields.ParseSelector(Named(name).Query().Get("fieldSelector"))
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		if got, _ := selector.RequiresExactMatch("metadata.name"); got != name || len(selector.Requirements()) != 1 {
			t.Errorf("the selector for %s is %s", name, selector)
		}
	}
}
