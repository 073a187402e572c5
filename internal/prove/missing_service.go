package prove

import (
	"context"
	"time"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// serviceGrace is how long a running workload of the bundle is given to create the Service of a fail-open webhook.
const serviceGrace = 30 * time.Second

// withServices leaves out the fail-open webhooks whose Service does not exist yet, and marks the step as unverified if there are any.
func (w *webhookProbe) withServices(ctx context.Context, endpoints []wiring.Endpoint) (present []wiring.Endpoint, _ *task.Blocker) {
	t := w.task
	t.Result.Unverified, t.Result.Message = false, ""
	for _, e := range endpoints {
		if !w.Planner.ServiceComesLater(e) {
			present = append(present, e)
			continue
		}
		if t.Step.AddsProbeWebhooks && len(w.Planner.World.Creators(kinds.Service, e.Service.Namespace)) > 0 {
			switch service, err := w.Client.Get(ctx, kube.V1(e.Service)); {
			case err != nil:
				return nil, t.Failed(err)
			case service != nil:
				present = append(present, e)
				continue
			case time.Since(w.began) < serviceGrace:
				return nil, w.noAnswer(t, e, e.Service.String()+" does not exist")
			}
		}
		t.Result.Unverified, t.Result.Message = true, plan.WithoutService(e)
	}
	return present, nil
}
