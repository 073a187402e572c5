package probe

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Interval is the time between the probes of an endpoint. It is short, because all that the endpoint admits is waiting.
const Interval = 200 * time.Millisecond

// Consecutively returns the first answer that is no proof, or else the last of enough that are.
func Consecutively(enough int, ask func() Answer) (answer Answer) {
	for range enough {
		if answer = ask(); answer.Proof != Answered {
			break
		}
	}
	return answer
}

// Endpoint probes an endpoint of a live registration, and writes nothing.
func (p *Prober) Endpoint(ctx context.Context, e wiring.Endpoint, live *unstructured.Unstructured) Answer {
	switch e.Role {
	case wiring.Aggregated:
		return p.aggregated(ctx, e)
	case wiring.Conversion:
		definition, err := crd.Read(live)
		if err != nil {
			return Answer{Proof: Unproven, Failure: err.Error()}
		}
		return p.Conversion(ctx, definition)
	}
	trial := p.Try(ctx, e, false)
	for {
		// Each such answer has used up one of a few objects.
		if answer := trial.Ask(ctx); answer.Proof != Again || answer.Failure != "" {
			return answer
		}
	}
}
