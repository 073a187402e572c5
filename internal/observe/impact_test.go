package observe

import (
	"testing"

	"github.com/slipway-k8s/slipway/internal/kinds"
)

func TestWhichKindsMayHoldData(t *testing.T) {
	for resource, want := range map[kinds.Resource]bool{
		kinds.Secret:                                                  true,
		kinds.Event:                                                   false,
		{Group: "events.k8s.io", Kind: "Event"}:                       false,
		{Group: "example.test", Kind: "Event"}:                        true,
		{Group: "extensions", Kind: "Ingress"}:                        false,
		{Group: "networking.k8s.io", Kind: "Ingress"}:                 true,
		{Group: "metrics.k8s.io", Kind: "PodMetrics", ReadOnly: true}: false,
	} {
		if Storable(resource) != want {
			t.Errorf("%s of %q: want %t", resource.Kind, resource.Group, want)
		}
	}
}
