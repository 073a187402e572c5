package engine

import (
	"cmp"
	"context"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// statusProbeTime bounds the probes of a status, beyond a webhook's usual time-out.
const statusProbeTime = 12 * time.Second

// List describes every bundle.
func (e *Engine) List(ctx context.Context) ([]event.Summary, error) { return e.store().List(ctx) }

// History returns a bundle's stored revisions, oldest first.
func (e *Engine) History(ctx context.Context, name string) ([]event.Revision, error) {
	inv, err := e.store().Load(ctx, name)
	if inv == nil {
		return nil, cmp.Or(err, e.noBundle(name))
	}
	revisions := make([]event.Revision, len(inv.Revisions))
	for i, revision := range inv.Revisions {
		revisions[i] = revision.Revision
	}
	return revisions, nil
}

// Status compares a bundle's latest revision with the cluster.
func (e *Engine) Status(ctx context.Context, name string) (*event.Status, error) {
	g, err := e.prepare(ctx, Request{Name: name, Options: plan.Options{NoHooks: true, NoPrune: true}})
	if err != nil {
		return nil, err
	}
	if !g.stored {
		return nil, e.noBundle(name)
	}
	draft, err := e.draft(ctx, g)
	if err != nil {
		return nil, err
	}
	g.redactStoredLater(ctx)
	q := &inquiry{client: e.client, draft: draft}
	if err := q.collect(ctx, func() { q.askAboutItems(ctx, false); q.askAboutVolumes(ctx) }); err != nil {
		return nil, g.redactor.Error(err)
	}
	s := &survey{client: e.client, draft: draft, prober: probe.NewProber(e.client, draft.World, e.namespace, draft.Snapshot.NamespaceLabels())}
	status := &event.Status{Bundle: g.inventory.Summary(), Objects: s.all(ctx), Healthy: true}
	for i, outcome := range status.Objects {
		status.Objects[i] = g.redactor.Outcome(outcome)
		status.Healthy = status.Healthy && (outcome.State == event.StateReady || outcome.State == event.StateUnverified)
	}
	for _, record := range draft.Stale() {
		if record.Retained && draft.Snapshot.Live[record.ID] != nil {
			status.Objects = append(status.Objects, event.Outcome{Object: draft.Object(record.ID), State: event.StateKept, Message: "it is no longer declared, and was not pruned"})
		}
	}
	status.LockedBy, _ = e.store().Holder(ctx, name) // who may not read the lock can still learn the rest
	return status, context.Cause(ctx)
}

type survey struct {
	client *cluster.Client
	draft  *plan.Draft
	prober *probe.Prober
}

func (s *survey) all(ctx context.Context) []event.Outcome {
	ctx, cancel := cluster.Within(ctx, statusProbeTime)
	defer cancel()
	items := s.draft.Items()
	outcomes := make([]event.Outcome, len(items))
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for i, item := range items {
		group.Go(func() error { outcomes[i] = s.one(ctx, item); return nil })
	}
	_ = group.Wait()
	return outcomes
}

func (s *survey) one(ctx context.Context, item *plan.Item) event.Outcome {
	outcome := event.Outcome{Object: s.draft.Object(item.ID), State: event.StateReady}
	live, record := s.draft.Snapshot.Live[item.ID], s.draft.Record(item.ID)
	change := s.draft.Decide(item, live)
	switch {
	case s.draft.Snapshot.Unreadable[item.ID] != "":
		outcome.State, outcome.Message = event.StateWaiting, "it cannot be read: "+s.draft.Snapshot.Unreadable[item.ID]
	case live == nil && change != event.Unchanged:
		outcome.State = event.StateMissing
	case live == nil:
		outcome.Message = "it finished, and was cleaned up"
	default:
		if outcome.Message, outcome.Cause = s.trouble(ctx, item, live); outcome.Message != "" {
			outcome.State = event.StateWaiting
		}
		if outcome.Message != "" && (s.draft.Exempt(item) || record != nil && record.Unverified) {
			outcome.State = event.StateUnverified
		}
		switch {
		case change == event.Unchanged, outcome.State == event.StateWaiting:
		case record != nil && record.Hash == "":
			outcome.State, outcome.Message = event.StateWaiting, "the run that applies it has not finished"
		default:
			outcome.State, outcome.Message = event.StateDrifted, "an apply would "+string(change)+" it"
		}
	}
	return outcome
}

// trouble says why an object is not ready or does not answer, or returns "".
func (s *survey) trouble(ctx context.Context, item *plan.Item, live *unstructured.Unstructured) (string, *event.Cause) {
	conditions, err := s.prober.Conditions(ctx, item.Resource)
	if err != nil {
		return "its CRD cannot be read: " + err.Error(), nil
	}
	if verdict := ready.Judge(live, conditions); verdict.Phase != ready.Ready {
		if !kinds.Builtin(item.ID.Group) {
			return verdict.Message, nil
		}
		return verdict.Message, s.cause(examine.Object(ctx, s.client, live))
	}
	for _, e := range webhook.Endpoints(live) {
		if answer := askOnce(ctx, s.prober, e, live); answer.Proof == probe.Down || answer.Proof == probe.Again && ctx.Err() != nil {
			return e.String() + " does not answer: " + answer.Failure, s.cause(examine.Endpoint(ctx, s.client, e, answer.Failure))
		}
	}
	return "", nil
}

func (s *survey) cause(finding *diagnose.Finding) *event.Cause {
	if finding == nil {
		return nil
	}
	return s.draft.Locate(new(finding.Cause))
}
