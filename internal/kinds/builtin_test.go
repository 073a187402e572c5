package kinds

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

func TestAPluralIsGuessedAsInEnglish(t *testing.T) {
	for kind, want := range map[string]string{
		"Pod": "pods", "Endpoints": "endpoints", "Ingress": "ingresses", "NetworkPolicy": "networkpolicies",
		"Gateway": "gateways", "AccessKey": "accesskeys", "Elasticsearch": "elasticsearches", "Sandbox": "sandboxes", "": "",
	} {
		if got := Guess(schema.GroupVersionKind{Kind: kind}).Plural; got != want {
			t.Errorf("%s: %q, want %q", kind, got, want)
		}
	}
}
