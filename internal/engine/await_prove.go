package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// prove asks each of a world's endpoints, and writes nothing. One that no probe
// can prove has to look sound, and is returned as a warning.
func (t *task) prove(ctx context.Context, prober *probe.Prober, world *wiring.World, endpoints []wiring.Endpoint) (unproven []event.Cause, _ *obstacle) {
	answers := make([]probe.Answer, len(endpoints))
	var group sync.WaitGroup
	for i, e := range endpoints {
		group.Go(func() {
			answers[i] = consecutively(t.successes(ctx, true), func() probe.Answer { return askUnaided(ctx, prober, world, e) })
		})
	}
	group.Wait()
	// One that is down hides those behind it, so it is named first.
	for _, proof := range []probe.Proof{probe.Down, probe.Again} {
		if i := slices.IndexFunc(answers, func(a probe.Answer) bool { return a.Proof == proof }); i >= 0 {
			return nil, t.silent(endpoints[i], answers[i].Failure)
		}
	}
	for i, e := range endpoints {
		if answers[i].Proof == probe.Answered {
			continue
		}
		cause, o := t.byReading(ctx, e, answers[i].Failure)
		if o != nil {
			return nil, o
		}
		unproven = append(unproven, *cause)
	}
	return unproven, nil
}

// byReading judges an endpoint that no probe has proven, for the reason given.
// If it looks sound, the result is the warning that says what is not known.
func (t *task) byReading(ctx context.Context, e wiring.Endpoint, reason string) (*event.Cause, *obstacle) {
	seen, fix := " has a ready backend and a CA, but", ""
	if e.URL != "" {
		seen = " is called at a URL, and"
	}
	if kube.ClassifyText(reason).Class == kube.Forbidden {
		if _, err := t.hasAddress(ctx, e); kube.Is(err, kube.Forbidden) {
			cause := t.because("forbidden", "cannot probe "+e.String()+", nor read its backend: "+err.Error(), "deploy/rbac/wait.yaml has a role that may read it")
			return nil, &obstacle{cause: cause, patience: momentPatience}
		}
		reason, fix = "you may not send the dry-run that would show it", "to rule out a wrong CA or a firewall, run as a user who may create the API's objects"
	}
	if !t.looksSound(ctx, e) {
		o := t.silent(e, "")
		if lacksCA(e) {
			o.cause = t.because("ca-missing", "the API server does not trust "+e.String()+": it has no valid CA", "`slipway doctor` traces what should provide it")
		}
		return nil, o
	}
	return t.plan.Cause("unproven", e.Owner, e.String()+seen+" was not seen to answer: "+reason, fix), nil
}

// askUnaided makes the most of a webhook's probes where no canary may be registered.
func askUnaided(ctx context.Context, prober *probe.Prober, world *wiring.World, e wiring.Endpoint) probe.Answer {
	answer := askOnce(ctx, prober, e, world.Object(e.Owner))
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
	case fault.Class == kube.WebhookDown, fault.Class == kube.ConversionDown:
		answer.Proof = probe.Again
	case fault.Class == kube.Denied && e.Role == wiring.Mutating && e.FailClosed && slices.ContainsFunc(world.Endpoints(), validates):
		// Validation comes after every mutating webhook has answered.
		return probe.Answer{Proof: probe.Answered}
	}
	return answer
}

// looksSound reports whether an endpoint has a CA and an address, and no fault that can be seen.
// A Service that the caller may not read gets the benefit of the doubt.
func (t *task) looksSound(ctx context.Context, e wiring.Endpoint) bool {
	if lacksCA(e) {
		return false
	}
	has, err := t.hasAddress(ctx, e)
	return (has || kube.Is(err, kube.Forbidden)) && examine.Sound(ctx, t.client, e)
}

// lacksCA reports whether the API server has nothing to verify a Service's certificate with.
func lacksCA(e wiring.Endpoint) bool {
	return e.URL == "" && !e.Insecure && !wiring.UsableCA(e.CA, time.Now())
}

// hasAddress reports whether an endpoint has a URL, an external name or a ready pod.
func (t *task) hasAddress(ctx context.Context, e wiring.Endpoint) (bool, error) {
	if e.URL != "" {
		return true, nil
	}
	service, err := cluster.GetAs[corev1.Service](ctx, t.client, kube.At(kinds.Service, e.Service.Namespace, e.Service.Name))
	if service == nil || service.Spec.Type == corev1.ServiceTypeExternalName {
		return service != nil, err
	}
	all, err := t.endpointSlices(ctx, e.Service)
	return slices.ContainsFunc(all, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	}), err
}
