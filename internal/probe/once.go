package probe

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Once probes an admission webhook on a cluster that nobody is changing. It
// registers nothing and waits for nothing: where something else is in the way,
// it goes straight on to the next object. The answer is never Again.
func (p *Prober) Once(ctx context.Context, e wiring.Endpoint) Answer {
	t := p.Try(ctx, e, false)
	if e.SideEffects {
		return Answer{Unproven, "it declares side effects, so the API server does not send it dry-run requests"}
	}
	if e.Conditional {
		t.failure = "its matchConditions may exclude the test request"
	}
	forbidden := ""
	for t.subject != nil && ctx.Err() == nil {
		s := t.subject
		reply, err := p.send(ctx, s, "")
		fault := p.classify(ctx, err)
		if fault.Class == kube.Forbidden && forbidden == "" && !s.update {
			forbidden = fault.Message
		}
		answer := t.read(ctx, fault, fault.Webhook == e.Name, e.FailClosed || p.mutatedBy(e, s, reply))
		if answer.Proof != Again {
			return answer
		}
		if t.subject == s && ctx.Err() == nil {
			t.failure = "the test request failed before it reached the webhook: " + answer.Failure
			// Another object of the kind would only wait for the same obstacle.
			for t.subject != nil && t.subject.ref.Resource == s.ref.Resource {
				t.next(ctx)
			}
		}
	}
	if forbidden != "" {
		return Answer{Unproven, forbidden}
	}
	return Answer{Unproven, t.failure}
}
