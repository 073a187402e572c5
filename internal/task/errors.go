package task

import (
	"context"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/graph"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// How long a cause may take to clear, once nothing else in the run advances.
const (
	// CachePatience covers the API server's caches: of roles, webhooks, schemas and namespaces.
	CachePatience = 2 * time.Second
	// OperatorPatience covers a workload of the bundle making what is missing, once it is ready.
	OperatorPatience = 30 * time.Second
	// parametersPatience covers the 30 s that an API server takes to notice the new kind of an admission policy's parameters.
	parametersPatience = 45 * time.Second
	// LeasePatience covers a leader's lease passing on, which can take 75 s.
	LeasePatience = 2 * time.Minute
	// Forever is a patience that only the run's time-out ends.
	Forever = graph.Forever
)

// A policy is what a run makes of a class of API error.
type policy struct {
	id, fix  string
	patience time.Duration
	// waiting is set where the error is an ordinary part of a run.
	waiting string
}

func policyOf(class kube.Class) policy {
	switch class {
	case kube.WebhookDown, kube.ConversionDown:
		return policy{"webhook-down", "get the webhook's pods running again; " + advice.Slipway.Quoted("doctor") + " says what is wrong with them", LeasePatience, ""}
	case kube.QuotaPending:
		return policy{
			"quota-pending", advice.RunAgain.String() + " once the quota has a status", Forever,
			"a ResourceQuota has not counted its kind yet, which for a new kind can take five minutes",
		}
	case kube.Denied:
		return policy{"denied", "change the object, or the policy that denies it", CachePatience, ""}
	case kube.BadPatch:
		return policy{"bad-patch", "a mutating webhook sent a patch that does not fit this object: add the field that the patch expects, or correct the webhook", CachePatience, ""}
	case kube.Forbidden:
		return policy{event.IDForbidden, "ask for that permission, or " + advice.OtherUser.String(), CachePatience, ""}
	case kube.Unauthorized:
		return policy{event.IDUnauthorized, "renew your credentials", CachePatience, ""}
	case kube.Invalid, kube.Exists:
		return policy{event.IDInvalid, "correct the object", CachePatience, ""}
	case kube.UnknownField:
		return policy{"unknown-field", "correct or remove the field; if it is spelt right, the cluster or the CRD is too old for it", CachePatience, ""}
	case kube.Immutable:
		return policy{"immutable-field", "restore the field, give the object a new name, or delete it by hand and apply again", 0, ""}
	case kube.NamespaceMissing:
		return policy{"namespace-missing", "", CachePatience, ""}
	case kube.NamespaceTerminating:
		return policy{"namespace-terminating", "wait until it is gone, and " + advice.RunAgain.String(), Forever, ""}
	case kube.NotServed, kube.NotFound:
		// A cluster with several API servers gives a new CRD five seconds to spread.
		return policy{"kind-not-served", "check that its CRD or APIService is in place", 15 * time.Second, "the API server does not serve its kind yet"}
	case kube.Transient, kube.Throttled:
		return policy{"server-unavailable", "check the API server, and " + advice.RunAgain.String(), LeasePatience, ""}
	}
	return policy{"api-error", "", CachePatience, ""}
}

// Failed turns the error of a request into a blocker. It returns nil for no error.
func (t *Task) Failed(err error) *Blocker { return t.Fault(kube.Classify(err)) }

// Fault is Failed for an error that has been classified.
func (t *Task) Fault(fault kube.Fault) *Blocker {
	switch fault.Class {
	case kube.None:
		return nil
	case kube.Conflict, kube.Expired:
		return Again
	}
	if t.Item != nil {
		fault.Message = redact.Short(t.Item.Content(), fault.Message)
	}
	p := policyOf(fault.Class)
	if fault.LacksParameters() {
		p.fix, p.patience = "check that the policy's parameters exist, and that their kind is served", parametersPatience
	}
	b := &Blocker{Patience: p.patience, Waiting: p.waiting, Expected: p.waiting != ""}
	switch fault.Class {
	case kube.WebhookDown, kube.ConversionDown:
		b.Diagnose = t.Shared("fault "+fault.Webhook+event.WithoutNumbers(fault.Message), func(ctx context.Context) *diagnose.Finding { return t.run.Examiner.Failure(ctx, fault) })
	case kube.Invalid:
		if strings.Contains(fault.Message, "expected string, got") {
			p.fix = "put the value in quotes"
		}
	case kube.NamespaceMissing:
		if p.fix = "add Namespace " + t.Step.ID.Namespace + " to the bundle, or create it first"; len(t.run.Planner.World.Creators(kinds.Namespace, "")) > 0 {
			b.Patience = OperatorPatience
		}
	case kube.NamespaceTerminating:
		b.Diagnose = t.WhyTerminating(kube.At(kinds.Namespace, "", t.Step.ID.Namespace))
	}
	b.Cause = t.Cause(p.id, fault.Message, p.fix)
	// The cause points at the line of the first field that the server names.
	if t.Item != nil && len(fault.Fields) > 0 {
		b.Cause = plan.AtField(b.Cause, t.Item, fault.Fields[0])
	}
	return b
}
