package observe

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// statusProbeTime bounds the probes of a status, beyond a webhook's usual time-out.
const statusProbeTime = 12 * time.Second

// Status says how each object of a planner's bundle fares, and names those that a prune has kept.
func Status(ctx context.Context, client *cluster.Client, planner *plan.Planner) ([]event.Outcome, error) {
	for _, ask := range []func(*lookups){
		func(q *lookups) { q.askAboutDefinitions(ctx, false) },
		func(q *lookups) { q.askAboutItems(ctx, false); q.askAboutVolumes(ctx) },
	} {
		if err := lookUp(ctx, ask, Subject{client, planner}); err != nil {
			return nil, err
		}
	}
	s := &statusReader{client: client, planner: planner, prober: probe.NewProber(client, planner.World, planner.Bundle.StateNamespace, planner.Snapshot.NamespaceLabels())}
	outcomes := s.all(ctx)
	for _, record := range planner.Stale() {
		if record.Retained && planner.Snapshot.Live[record.ID] != nil {
			outcomes = append(outcomes, event.Outcome{Object: planner.Object(record.ID), State: event.StateKept, Message: "it is no longer declared, and was not pruned"})
		}
	}
	return outcomes, nil
}

// A statusReader finds out how the objects of a bundle fare.
type statusReader struct {
	client  *cluster.Client
	planner *plan.Planner
	prober  *probe.Prober
	owners  examine.Owners
}

func (s *statusReader) all(ctx context.Context) []event.Outcome {
	ctx, cancel := cluster.Within(ctx, statusProbeTime)
	defer cancel()
	outcomes, _ := cluster.Map(s.planner.Items(), func(item *plan.Item) (event.Outcome, error) { return s.one(ctx, item), nil })
	return outcomes
}

func (s *statusReader) one(ctx context.Context, item *plan.Item) event.Outcome {
	outcome := event.Outcome{Object: s.planner.Object(item.ID), State: event.StateReady}
	live, record := s.planner.Snapshot.Live[item.ID], s.planner.Record(item.ID)
	change := s.planner.Decide(item, live)
	switch {
	case s.planner.Snapshot.Unreadable[item.ID] != "":
		outcome.State, outcome.Message = event.StateWaiting, "it cannot be read: "+s.planner.Snapshot.Unreadable[item.ID]
	case live == nil && change != event.Unchanged:
		outcome.State = event.StateMissing
	case live == nil:
		outcome.Message = "it finished, and was cleaned up"
	default:
		if outcome.Message, outcome.Cause = s.trouble(ctx, item, live); outcome.Message != "" {
			outcome.State = event.StateWaiting
		}
		if outcome.Message != "" && (s.planner.Exempt(item) || record != nil && (record.Unverified || s.static(record, live))) {
			outcome.State = event.StateUnverified
		}
		if later := slices.IndexFunc(webhook.Endpoints(live), s.planner.ServiceComesLater); later >= 0 && outcome.Message == "" {
			outcome.State, outcome.Message = event.StateUnverified, plan.WithoutService(webhook.Endpoints(live)[later])
		}
		switch {
		case change == event.Unchanged && outcome.Message == "" && s.planner.UsesInstalled(item, live):
			outcome.Message = "it is shared, and the bundle uses " + s.planner.InstalledCopy(item, live)
		case change == event.Unchanged, outcome.State == event.StateWaiting:
		case record != nil && record.Hash == "":
			outcome.State, outcome.Message = event.StateWaiting, "the run that applies it has not finished"
		default:
			outcome.State, outcome.Message = event.StateDrifted, "an apply would "+string(change)+" it"
		}
	}
	return outcome
}

// static reports whether a run has concluded that an object gets no status, and that still holds.
func (s *statusReader) static(record *state.Record, live *unstructured.Unstructured) bool {
	return record.NoStatus != 0 && record.NoStatus == live.GetGeneration() && record.UID == live.GetUID() && ready.Blank(live) && !s.planner.Health.Has(record.ID)
}

// trouble says why an object is not ready or does not answer, or returns "".
func (s *statusReader) trouble(ctx context.Context, item *plan.Item, live *unstructured.Unstructured) (string, *event.Cause) {
	conditions, err := s.prober.Conditions(ctx, item.Resource)
	if err != nil {
		return "its CRD cannot be read: " + err.Error(), nil
	}
	if verdict := s.planner.Health.Judge(live, conditions); verdict.Phase != ready.Ready {
		if !kinds.Builtin(item.ID.Group) {
			return verdict.Message, causeOf(s.planner, s.owners.Trouble(ctx, s.client, live))
		}
		return verdict.Message, causeOf(s.planner, examine.Object(ctx, s.client, live))
	}
	for _, e := range slices.DeleteFunc(webhook.Endpoints(live), s.planner.ServiceComesLater) {
		if answer := s.prober.Endpoint(ctx, e, live); answer.Proof == probe.Down || answer.Proof == probe.Again && ctx.Err() != nil {
			return e.String() + " does not respond: " + answer.Failure, causeOf(s.planner, examine.Endpoint(ctx, s.client, e, answer.Failure))
		}
	}
	return "", nil
}

// causeOf returns the cause of a finding, with its file and line, or nil for none.
func causeOf(planner *plan.Planner, finding *diagnose.Finding) *event.Cause {
	if finding == nil {
		return nil
	}
	return planner.Locate(new(finding.Cause))
}
