package prove

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Ask asks some of a world's endpoints, and writes nothing. One that no probe
// can prove has to look healthy, and is returned as a warning.
func (p *Prover) Ask(ctx context.Context, t *task.Task, world *wiring.World, endpoints []wiring.Endpoint) (unproven []event.Cause, _ *task.Blocker) {
	answers := p.askAll(ctx, true, endpoints, func(e wiring.Endpoint) probe.Answer { return askWithoutCanary(ctx, p.Prober, world, e) })
	// One that is down hides those behind it, so it is named first.
	for _, proof := range []probe.Proof{probe.Down, probe.Again} {
		if i := slices.IndexFunc(answers, func(a probe.Answer) bool { return a.Proof == proof }); i >= 0 {
			return nil, p.noAnswer(t, endpoints[i], answers[i].Failure)
		}
	}
	for i, e := range endpoints {
		if answers[i].Proof == probe.Answered {
			continue
		}
		cause, b := p.byReading(ctx, t, e, answers[i].Failure)
		if b != nil {
			return nil, b
		}
		unproven = append(unproven, *cause)
	}
	return unproven, nil
}

// byReading judges an endpoint that no probe has proven, for the reason given.
// If it looks healthy, the result is the warning that says what is not known.
func (p *Prover) byReading(ctx context.Context, t *task.Task, e wiring.Endpoint, reason string) (*event.Cause, *task.Blocker) {
	seen, fix := " has a ready pod and a CA, but", ""
	if e.URL != "" {
		seen = " is called at a URL, and"
	}
	if kube.ClassifyText(reason).Class == kube.Forbidden {
		if _, err := p.hasAddress(ctx, e); kube.Is(err, kube.Forbidden) {
			cause := t.Cause(event.IDForbidden, "cannot test "+e.String()+", or read its Service and pods: "+err.Error(), "deploy/rbac/wait.yaml has a role that allows reading them")
			return nil, &task.Blocker{Cause: cause, Patience: task.CachePatience}
		}
		reason, fix = "you are not allowed to send dry-run requests", "to rule out a wrong CA or a firewall, run as a user who may create the API's objects"
	}
	if !p.LooksHealthy(ctx, e) {
		b := p.noAnswer(t, e, "")
		if lacksCA(e) {
			b.Cause = t.Cause("ca-missing", "the API server does not trust "+e.String()+": it has no valid CA", "find out why with: "+advice.Slipway.Command("doctor"))
		}
		return nil, b
	}
	return p.Planner.Cause("unproven", e.Owner, e.String()+seen+" could not be tested: "+reason, fix), nil
}

// askWithoutCanary makes the most of a webhook's probes where no canary may be registered.
func askWithoutCanary(ctx context.Context, prober *probe.Prober, world *wiring.World, e wiring.Endpoint) probe.Answer {
	answer := prober.Endpoint(ctx, e, world.Object(e.Owner))
	if answer.Proof != probe.Unproven || !e.Admits() {
		return answer
	}
	answer = prober.Once(ctx, e)
	fault := kube.ClassifyText(answer.Failure)
	validates := func(other wiring.Endpoint) bool {
		return other.Role == wiring.Validating && other.Name == fault.Webhook
	}
	switch {
	case answer.Proof != probe.Unproven:
	case fault.Unreached():
		answer.Proof = probe.Again
	case (fault.Class == kube.Denied || fault.Class == kube.WebhookDown) && e.Role == wiring.Mutating && e.FailClosed && slices.ContainsFunc(world.Endpoints(), validates):
		// Validation comes after every mutating webhook has answered.
		return probe.Answer{Proof: probe.Answered}
	}
	return answer
}

// LooksHealthy reports whether an endpoint has a CA and an address, and no fault that can be seen.
// A Service that the caller may not read gets the benefit of the doubt.
func (p *Prover) LooksHealthy(ctx context.Context, e wiring.Endpoint) bool {
	if lacksCA(e) {
		return false
	}
	has, err := p.hasAddress(ctx, e)
	return (has || kube.Is(err, kube.Forbidden)) && examine.LooksHealthy(ctx, p.Client, e)
}

// lacksCA reports whether the API server has nothing to verify a Service's certificate with.
func lacksCA(e wiring.Endpoint) bool {
	return e.URL == "" && !e.Insecure && !wiring.UsableCA(e.CA, time.Now())
}

// hasAddress reports whether an endpoint has a URL, an external name or a ready pod.
func (p *Prover) hasAddress(ctx context.Context, e wiring.Endpoint) (bool, error) {
	if e.URL != "" {
		return true, nil
	}
	service, err := cluster.GetAs[corev1.Service](ctx, p.Client, kube.At(kinds.Service, e.Service.Namespace, e.Service.Name))
	if service == nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return service != nil, err
	}
	all, err := observe.EndpointSlices(ctx, p.Client, e.Service)
	return slices.ContainsFunc(all, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	}), err
}
