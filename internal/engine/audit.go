package engine

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// doubtTime is how long a kind may be merely slow, as while its cache fills. To
// take a working conversion webhook for dead would replace it too early.
const doubtTime = 30 * time.Second

// audit checks a CRD's objects against its new schemas, and that they can be converted.
func (q *inquiry) audit(ctx context.Context, item *plan.Item) error {
	var audit plan.Audit
	served := q.draft.Converts(item.ID)
	harm, err := auditObjects(ctx, q.client, q.draft, item)
	for began := time.Now(); served && kube.Is(err, kube.Transient) && time.Since(began) < doubtTime && cluster.Pause(ctx, longestPause) == nil; {
		harm, err = auditObjects(ctx, q.client, q.draft, item)
	}
	if audit.Harm = harm; err != nil {
		audit.Failure = err.Error()
	} else if served {
		audit.Failure = conversionFailure(ctx, q.client, q.draft, item, 2*deadAfter)
	}
	return q.answer(func(s *plan.Snapshot) { s.Audits[item.ID] = audit })
}

// conversionFailure asks a live CRD's webhook, since ready pods and a list from
// the server's cache prove nothing. A failure counts once it has lasted for patience.
func conversionFailure(ctx context.Context, client *cluster.Client, draft *plan.Draft, item *plan.Item, patience time.Duration) string {
	live, _ := draft.Definitions(item)
	if !live.Converts {
		return ""
	}
	ctx, cancel := cluster.Within(ctx, doubtTime)
	defer cancel()
	prober := probe.NewProber(client, wiring.New([]*unstructured.Unstructured{draft.Live(item.ID)}, draft.Snapshot.Catalog, nil), draft.Bundle.StateNamespace, nil)
	for began := time.Now(); ; {
		answer := prober.Conversion(ctx, live)
		switch {
		case answer.Proof == probe.Answered, answer.Proof == probe.Unproven && ctx.Err() == nil:
			return ""
		case answer.Proof == probe.Again && kube.ClassifyText(answer.Failure).Class == kube.WebhookDown:
			return "" // only a create meets an admission webhook, so there is no object to convert
		case answer.Proof == probe.Down && time.Since(began) > patience, cluster.Pause(ctx, probePoll) != nil:
			return cmp.Or(answer.Failure, "the conversion webhook did not answer in time")
		}
	}
}

// auditObjects passes over the objects that the run itself rewrites or deletes.
func auditObjects(ctx context.Context, client *cluster.Client, draft *plan.Draft, item *plan.Item) ([]crd.Harm, error) {
	live, desired := draft.Definitions(item)
	audit, err := crd.NewAudit(live, desired)
	if err != nil || !audit.Needed() {
		return nil, nil // the API server has better words for a schema that cannot be read
	}
	for _, version := range audit.Versions() {
		err := pagesOrSilence(ctx, client, kube.In(live.Resource(version), ""), func(page []*unstructured.Unstructured) error {
			for _, object := range page {
				if id := manifest.IDOf(object); draft.Item(id) == nil && (draft.Record(id) == nil || !draft.Removes()) {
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
