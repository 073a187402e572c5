package remove

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

func TestOneWarningNamesAllThatOutlivesItsOwner(t *testing.T) {
	r := &Remover{}
	if warning := r.Spared(); warning != nil {
		t.Errorf("it warns that %s", warning.Message)
	}
	for _, next := range []struct {
		name, start string
		evidence    []string
	}{
		{"b", "Secret ns/b stays", []string{"Secret ns/b"}},
		{"a", "Secret ns/a and 1 more stay", []string{"Secret ns/a", "Secret ns/b"}},
	} {
		r.spared.Store(wiring.IDOf(kinds.Secret, "ns", next.name), true)
		if warning := r.Spared(); !strings.HasPrefix(warning.Message, next.start) || !slices.Equal(warning.Evidence, next.evidence) {
			t.Errorf("got %q with %q", warning.Message, warning.Evidence)
		}
	}
}

func TestAServiceLeadsToAPodOnlyThroughAReadyEndpoint(t *testing.T) {
	pods := []corev1.Pod{{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: "new"}}}
	fresh, old := &corev1.ObjectReference{Name: "web", UID: "new"}, &corev1.ObjectReference{Name: "web", UID: "old"}
	for name, test := range map[string]struct {
		target *corev1.ObjectReference
		ready  *bool
		want   bool
	}{
		"ready":                  {fresh, new(true), true},
		"without a condition":    {fresh, nil, true},
		"not ready":              {fresh, new(false), false},
		"an old pod of its name": {old, new(true), false},
		"a bare address":         {nil, new(true), false},
	} {
		slice := discoveryv1.EndpointSlice{Endpoints: []discoveryv1.Endpoint{{TargetRef: old}, {TargetRef: test.target, Conditions: discoveryv1.EndpointConditions{Ready: test.ready}}}}
		if leadsTo(slice, pods) != test.want {
			t.Errorf("%s: want %t", name, test.want)
		}
	}
}
