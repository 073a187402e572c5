package preflight

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// secondOpinionTime bounds the requests about suspects, which a dead webhook could hold up.
const secondOpinionTime = 5 * time.Second

// suspects returns the objects of a plan that the API server may refuse. It sends no request unless there are any.
func (c *checker) suspects(ctx context.Context) []plan.Suspect {
	suspects := c.planner.Suspects(c.plan.Writing(), nil)
	if len(suspects) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, secondOpinionTime)
	defer cancel()
	if slices.ContainsFunc(suspects, func(s plan.Suspect) bool { return slices.ContainsFunc(s.Problems, validate.Problem.Repairable) }) {
		steps := make([]*plan.Step, len(suspects))
		for i, s := range suspects {
			steps[i] = s.Step
		}
		suspects = c.planner.Suspects(steps, observe.Mutators(ctx, c.client, c.planner.Snapshot.Catalog))
	}
	return c.planner.Answered(c.plan, suspects, c.dryRuns(ctx, suspects))
}

// dryRuns returns the API server's answer for each suspect that can be tried.
func (c *checker) dryRuns(ctx context.Context, suspects []plan.Suspect) map[manifest.ID]kube.Fault {
	tried := slices.DeleteFunc(slices.Clone(suspects), func(s plan.Suspect) bool { return !c.planner.CanTry(s.Step) })
	faults, _ := cluster.Map(tried, func(s plan.Suspect) (kube.Fault, error) {
		item := c.planner.Item(s.Step.ID)
		_, err := c.client.DryRun(ctx, item.Ref(), c.planner.Body(item, c.planner.Live(item.ID)))
		return kube.Classify(err), nil
	})
	answers := map[manifest.ID]kube.Fault{}
	for i, s := range tried {
		answers[s.Step.ID] = faults[i]
	}
	return answers
}

// Offline returns a plan for an empty cluster with all the faults that its objects show by themselves.
func Offline(ctx context.Context, planner *plan.Planner, p *plan.Plan) *plan.Plan {
	return planner.WithSuspects(Predict(ctx, nil, planner, p), planner.Suspects(p.Writing(), nil))
}
