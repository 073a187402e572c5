package preflight

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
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
		suspects = c.planner.Suspects(steps, c.mutators(ctx))
	}
	return c.planner.Answered(c.plan, suspects, c.dryRuns(ctx, suspects))
}

// mutators returns the cluster's mutating webhook configurations and policies, as far as the caller may list them.
func (c *checker) mutators(ctx context.Context) (all []*unstructured.Unstructured) {
	for _, kind := range []kinds.Resource{kinds.Mutating, kinds.MutatingPolicy} {
		if resource, served := c.planner.Snapshot.Catalog.Preferred(kind.GroupKind()); served {
			found, _ := c.client.List(ctx, kube.In(resource, ""), kube.Filter{})
			all = append(all, found...)
		}
	}
	return all
}

// dryRuns returns the API server's answer for each suspect that can be tried.
func (c *checker) dryRuns(ctx context.Context, suspects []plan.Suspect) map[manifest.ID]kube.Fault {
	answers := map[manifest.ID]kube.Fault{}
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for _, s := range suspects {
		if id := s.Step.ID; c.planner.CanTry(s.Step) {
			group.Go(func() error {
				item := c.planner.Item(id)
				_, err := c.client.DryRun(ctx, kube.At(item.Resource, id.Namespace, id.Name), c.planner.Body(item, c.planner.Live(id)))
				mu.Lock()
				defer mu.Unlock()
				answers[id] = kube.Classify(err)
				return nil
			})
		}
	}
	_ = group.Wait() // each error is an answer
	return answers
}

// Offline returns a plan for an empty cluster with all the faults that its objects show by themselves.
func Offline(ctx context.Context, planner *plan.Planner, p *plan.Plan) *plan.Plan {
	return planner.WithSuspects(Foresee(ctx, nil, planner, p), planner.Suspects(p.Writing(), nil))
}
