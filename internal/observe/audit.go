package observe

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// slowKindTime is how long a kind may be merely slow, as while its cache fills. To
// take a working conversion webhook for dead would replace it too early.
const slowKindTime = 30 * time.Second

// audit checks a CRD's objects against its new schemas, and that they can be converted.
func (q *lookups) audit(ctx context.Context, item *plan.Item) error {
	var audit plan.Audit
	served := q.planner.Converts(item.ID)
	harm, err := Audit(ctx, q.client, q.planner, item)
	for began := time.Now(); served && kube.Is(err, kube.Transient) && time.Since(began) < slowKindTime && cluster.Pause(ctx, task.LongestPause) == nil; {
		harm, err = Audit(ctx, q.client, q.planner, item)
	}
	if audit.Harm = harm; err != nil {
		audit.Failure = err.Error()
	} else if served {
		audit.Failure = conversionFailure(ctx, q.client, q.planner, item, time.Second)
	}
	return q.answer(func(s *plan.Snapshot) { s.Audits[item.ID] = audit })
}

// AwaitConversion gives a CRD's webhook time to answer, since a ready pod is not yet one that the API server calls.
func AwaitConversion(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item) {
	_ = conversionFailure(ctx, client, planner, item, slowKindTime) // the next plan reports it
}

// conversionFailure asks a live CRD's webhook, since ready pods and a list from
// the server's cache prove nothing. A failure counts once it has lasted for patience.
func conversionFailure(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, patience time.Duration) string {
	live, _ := planner.Definitions(item)
	if !live.Converts {
		return ""
	}
	ctx, cancel := cluster.Within(ctx, slowKindTime)
	defer cancel()
	prober := probe.NewProber(client, wiring.New([]*unstructured.Unstructured{planner.Live(item.ID)}, planner.Snapshot.Catalog, nil), planner.Bundle.StateNamespace, nil)
	for began := time.Now(); ; {
		answer := prober.Conversion(ctx, live)
		switch {
		case answer.Proof == probe.Answered, answer.Proof == probe.Unproven && ctx.Err() == nil:
			return ""
		case answer.Proof == probe.Again && kube.ClassifyText(answer.Failure).Class == kube.WebhookDown:
			return "" // only a create meets an admission webhook, so there is no object to convert
		case answer.Proof == probe.Down && time.Since(began) > patience, cluster.Pause(ctx, probe.Interval) != nil:
			return cmp.Or(answer.Failure, "the conversion webhook did not respond in time")
		}
	}
}

// Audit checks a CRD's stored objects against its new schemas, but for those that the run itself rewrites or deletes.
func Audit(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item) ([]crd.Harm, error) {
	return auditExcept(ctx, client, planner, item, planner.Supersedes)
}

func auditExcept(ctx context.Context, client *cluster.Client, planner *plan.Planner, item *plan.Item, superseded func(*unstructured.Unstructured) bool) ([]crd.Harm, error) {
	live, desired := planner.Definitions(item)
	audit, err := crd.NewAudit(live, desired)
	if err != nil || !audit.Needed() {
		return nil, nil // the API server has better words for a schema that cannot be read
	}
	for _, version := range audit.Versions() {
		err := pages(ctx, client, kube.In(live.Resource(version), ""), func(page []*unstructured.Unstructured) error {
			for _, object := range page {
				if !superseded(object) {
					audit.Add(object)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return audit.Report(), nil
}
