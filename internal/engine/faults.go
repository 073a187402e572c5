package engine

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
)

// How long a cause may take to clear, once nothing else in the run advances.
const (
	// momentPatience covers the API server's caches: of roles, webhooks, schemas and namespaces.
	momentPatience = 2 * time.Second
	// operatorPatience covers a workload of the bundle making what is missing, once it is ready.
	operatorPatience = 30 * time.Second
	// leasePatience covers a leader's lease passing on, which can take 75 s.
	leasePatience = 2 * time.Minute
	// quotaPatience covers a ResourceQuota's counting a deletion.
	quotaPatience = 5 * time.Second
	// findingAge is how long steps share a diagnosis.
	findingAge = 2 * time.Second
)

// A prognosis is what a run makes of a class of API error.
type prognosis struct {
	id, fix  string
	patience time.Duration
	// waiting is set where the error is an ordinary part of a run.
	waiting string
}

func prognosisOf(class kube.Class) prognosis {
	switch class {
	case kube.WebhookDown, kube.ConversionDown:
		return prognosis{"webhook-down", "restore the webhook's backend; `slipway doctor` traces what is wrong with it", leasePatience, ""}
	case kube.QuotaPending:
		return prognosis{
			"quota-pending", "run the same command again once the quota has a status", forever,
			"a ResourceQuota has yet to count its kind, which for a new kind can take five minutes",
		}
	case kube.Denied:
		return prognosis{"denied", "change the object, or the policy that denies it", momentPatience, ""}
	case kube.Forbidden:
		return prognosis{"forbidden", "have that permission granted, or run as a user who has it", momentPatience, ""}
	case kube.Unauthorized:
		return prognosis{"unauthorized", "renew your credentials", momentPatience, ""}
	case kube.Invalid, kube.Exists:
		return prognosis{"invalid", "correct the object", momentPatience, ""}
	case kube.UnknownField:
		return prognosis{"unknown-field", "correct or remove the field; if it is spelt right, the cluster or the CRD is too old for it", momentPatience, ""}
	case kube.Immutable:
		return prognosis{"immutable-field", "restore the field, give the object a new name, or delete it by hand and apply again", 0, ""}
	case kube.NamespaceMissing:
		return prognosis{"namespace-missing", "", momentPatience, ""}
	case kube.NamespaceTerminating:
		return prognosis{"namespace-terminating", "wait until it is gone, and run the same command again", forever, ""}
	case kube.NotServed, kube.NotFound:
		// A cluster with several API servers gives a new CRD five seconds to spread.
		return prognosis{"kind-not-served", "check that its CRD or APIService is in place", 15 * time.Second, "the API server does not serve its kind yet"}
	case kube.Transient, kube.Throttled:
		return prognosis{"server-unavailable", "check the API server, and run the same command again", leasePatience, ""}
	}
	return prognosis{"api-error", "", momentPatience, ""}
}

// hindrance turns the error of a request into an obstacle, or returns nil.
func (t *task) hindrance(err error) *obstacle {
	if refused, ok := errors.AsType[*migrate.Refused](err); ok {
		return fatal(t.plan.Locate(new(refused.Cause)))
	}
	fault := kube.Classify(err)
	switch fault.Class {
	case kube.None:
		return nil
	case kube.Conflict, kube.Expired:
		return again
	}
	if t.step.Item != nil {
		fault.Message = redact.Short(t.step.Item.Content(), fault.Message)
	}
	p := prognosisOf(fault.Class)
	o := &obstacle{patience: p.patience, waiting: p.waiting, ordinary: p.waiting != ""}
	switch fault.Class {
	case kube.WebhookDown, kube.ConversionDown:
		o.diagnose = t.shared("fault "+fault.Webhook+withoutNumbers(fault.Message), func(ctx context.Context) *diagnose.Finding { return examine.Failure(ctx, t.client, fault) })
	case kube.Invalid:
		if strings.Contains(fault.Message, "expected string, got") {
			p.fix = "put the value in quotes"
		}
	case kube.NamespaceMissing:
		if p.fix = "add Namespace " + t.step.ID.Namespace + " to the bundle, or create it first"; len(t.plan.World.Creators(kinds.Namespace, "")) > 0 {
			o.patience = operatorPatience
		}
	case kube.NamespaceTerminating:
		o.diagnose = t.whatHolds(kube.At(kinds.Namespace, "", t.step.ID.Namespace))
	}
	o.cause = t.blame(p.id, fault, p.fix)
	return o
}

// blame points at the line of the first field that the server names.
func (t *task) blame(id string, fault kube.Fault, fix string) *event.Cause {
	cause := t.because(id, fault.Message, fix)
	if t.step.Item == nil {
		return cause
	}
	if len(fault.Fields) > 0 {
		return plan.AtField(cause, t.step.Item, fault.Fields[0])
	}
	// The server does not say which quantity it could not read.
	if path := manifest.BadQuantity(t.step.Item.Object); path != "" && strings.Contains(fault.Message, "quantit") {
		cause.Message, cause.Fix = path+" is not a quantity", "write a number with a suffix such as m, M, Mi, G or Gi"
		return plan.AtField(cause, t.step.Item, path)
	}
	return cause
}

// shared lets the steps that are held up by one thing diagnose it once.
func (r *run) shared(key string, look func(context.Context) *diagnose.Finding) func(context.Context) *diagnose.Finding {
	return func(ctx context.Context) *diagnose.Finding {
		return r.findings.get(key, findingAge, func() *diagnose.Finding { return look(ctx) })
	}
}

// whatHolds diagnoses an object that does not finish terminating.
func (r *run) whatHolds(ref kube.Ref) func(context.Context) *diagnose.Finding {
	return r.shared("held "+ref.ID().String(), func(ctx context.Context) *diagnose.Finding {
		live, _ := r.client.Get(ctx, ref)
		if live == nil {
			return nil
		}
		finding := examine.Object(ctx, r.client, live)
		r.freeNamespace(ctx, ref, finding)
		return finding
	})
}
