package probe

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Proof is what one probe showed.
type Proof int

// The proofs.
const (
	// Again means that the probe showed nothing, and that another may.
	Again Proof = iota
	// Answered means that the endpoint answered, provided that the API server has loaded its registration.
	Answered
	// Down means that the endpoint failed.
	Down
	// Unproven means that no probe can tell.
	Unproven
)

// An Answer is a proof, and the server's words if the probe failed. An endpoint
// that answered has a Failure if its answer was an error, such as a 500.
type Answer struct {
	Proof   Proof
	Failure string
}

// maskedFor is how long a probe waits for something else that is in its way,
// such as a sibling webhook that is about to get its CA, before it tries another object.
const maskedFor = 3 * time.Second

// A Trial probes one admission webhook, with one object after another until
// one gets through to it. It is not safe for concurrent use.
type Trial struct {
	prober   *Prober
	endpoint wiring.Endpoint
	canaries bool
	makers   []maker
	subject  *subject
	// foreign is true when the subject is of a kind that the webhook does not expect.
	foreign bool
	masked  time.Time
	failure string
}

// Try starts a trial. With canaries, the caller promises to register the one
// that Canary returns before each Ask. Without, only a fail-closed webhook or a
// denial can be proven.
func (p *Prober) Try(ctx context.Context, e wiring.Endpoint, canaries bool) *Trial {
	t := &Trial{prober: p, endpoint: e, canaries: canaries, makers: p.makers(e), failure: "Slipway cannot build a test object that matches its rules and selectors"}
	t.next(ctx)
	return t
}

func (t *Trial) next(ctx context.Context) {
	t.masked = time.Time{}
	for len(t.makers) > 0 && !t.endpoint.SideEffects {
		t.subject, t.makers = t.makers[0](ctx), t.makers[1:]
		if t.subject != nil && (t.subject.direct || t.canaries || t.endpoint.Conditional) {
			return
		}
	}
	t.subject = nil
	if t.canaries && !t.foreign {
		t.subject, t.foreign = emptySubject(kinds.ConfigMap, t.prober.home), true
	}
}

// Canary returns the canary that the next Ask relies on, if any.
func (t *Trial) Canary() (webhook.Canary, bool) {
	if !t.canaries || t.subject == nil || t.subject.direct && t.endpoint.FailClosed {
		return webhook.Canary{}, false
	}
	return webhook.Canary{Of: t.endpoint.Name, Resource: t.subject.ref.Resource}, true
}

// Ask sends one probe.
func (t *Trial) Ask(ctx context.Context) Answer {
	if t.subject == nil {
		return Answer{Unproven, t.failure}
	}
	name, token := t.endpoint.Name, ""
	if canary, ok := t.Canary(); ok {
		name = canary.Name(t.endpoint.Owner)
		token = webhook.ProbeToken(name)
	}
	_, err := t.prober.send(ctx, t.subject, token)
	fault := t.prober.classify(ctx, err)
	ours := fault.Webhook == name || fault.Webhook == t.endpoint.Name
	fault.Message = strings.ReplaceAll(fault.Message, name, t.endpoint.Name)
	return t.read(ctx, fault, ours, t.endpoint.FailClosed || token != "")
}

func (t *Trial) read(ctx context.Context, fault kube.Fault, ours, closed bool) Answer {
	switch {
	case ours && fault.Class == kube.Denied:
		return Answer{Proof: Answered}
	case ours && fault.Class == kube.WebhookDown, fault.Class == kube.BadPatch && t.alonePatches():
		return t.failed(fault)
	case fault.Class == kube.None, t.endpoint.Role == wiring.Mutating && validated(fault):
		if t.endpoint.Conditional && !t.canaries {
			return Answer{Unproven, "its matchConditions may exclude the test request"}
		}
		if closed {
			return Answer{Proof: Answered}
		}
		return Answer{Unproven, "it has failurePolicy Ignore, so a test request succeeds even if it is down"}
	case ctx.Err() != nil, fault.Class == kube.Transient, fault.Class == kube.Throttled:
		return Answer{Again, fault.Message}
	case passing(fault):
		t.masked = cmp.Or(t.masked, time.Now())
		if t.foreign || time.Since(t.masked) < maskedFor {
			return Answer{Again, fault.Message}
		}
	}
	t.failure = "the test request failed before it reached the webhook: " + fault.Message
	t.next(ctx)
	return Answer{Proof: Again}
}

// failed reads the failure of the trial's own webhook. Any answer from its code shows that it is reached and trusted.
func (t *Trial) failed(fault kube.Fault) Answer {
	switch {
	case fault.Unreached():
		return Answer{Down, fault.Message}
	case fault.Call == kube.HungUp:
		return hungUp(fault)
	case t.foreign:
		return Answer{Proof: Answered} // it cannot be expected to handle that kind
	}
	return Answer{Answered, fault.Message}
}

// alonePatches reports whether a patch of the subject can only be from the trial's webhook. The cluster may have
// webhooks that the world lacks, so a trial with canaries goes on to a subject that only its canary is meant to take.
func (t *Trial) alonePatches() bool {
	if t.canaries {
		return t.endpoint.Role == wiring.Mutating && t.foreign
	}
	return t.prober.aloneMutates(t.endpoint, t.subject)
}

// validated reports whether a request got as far as validation, which follows mutating admission.
func validated(fault kube.Fault) bool {
	return fault.Class == kube.Invalid && strings.Contains(fault.Message, " is invalid: ")
}

// passing reports whether what is in a probe's way may clear by itself. Another webhook's answer to the probe will not.
func passing(fault kube.Fault) bool {
	return fault.Unreached() || fault.Class == kube.NotServed || fault.Class == kube.NamespaceMissing
}

// Sentinel reports whether the API server calls a sentinel. It is not sure when
// something else refused the probe, which may have hidden the sentinel.
func (p *Prober) Sentinel(ctx context.Context, name string) (called, sure bool) {
	_, err := p.send(ctx, emptySubject(kinds.ConfigMap, p.home), webhook.ProbeToken(name))
	called = kube.Classify(err).Webhook == name
	return called, called || err == nil
}
