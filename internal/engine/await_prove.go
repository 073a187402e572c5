package engine

import (
	"cmp"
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
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// prove asks each of a world's endpoints, and writes nothing. One that no probe
// can prove has to look sound, and is returned as a warning.
func (t *task) prove(ctx context.Context, prober *ready.Prober, world *wiring.World, endpoints []wiring.Endpoint) (unproven []event.Cause, _ *obstacle) {
	answers := make([]ready.Answer, len(endpoints))
	var group sync.WaitGroup
	for i, e := range endpoints {
		group.Go(func() {
			answers[i] = consecutively(t.successes(ctx, true), func() ready.Answer { return askUnaided(ctx, prober, world, e) })
		})
	}
	group.Wait()
	// One that is down hides those behind it, so it is named first.
	for _, proof := range []ready.Proof{ready.Down, ready.Again} {
		if i := slices.IndexFunc(answers, func(a ready.Answer) bool { return a.Proof == proof }); i >= 0 {
			return nil, t.silent(endpoints[i], answers[i].Failure)
		}
	}
	for i, e := range endpoints {
		if answers[i].Proof == ready.Answered {
			continue
		}
		if cluster.ClassifyText(answers[i].Failure).Class == cluster.Forbidden {
			cause := t.because("forbidden", "cannot probe "+e.String()+": "+answers[i].Failure, "a dry-run needs the verbs of a real write; deploy/rbac/wait.yaml has a role for it")
			return nil, &obstacle{cause: cause, patience: momentPatience}
		}
		if !t.looksSound(ctx, e) {
			return nil, t.silent(e, "")
		}
		unproven = append(unproven, *t.plan.Cause("unproven", e.Owner, e.String()+" has a ready backend and a CA, but was not seen to answer: "+answers[i].Failure, ""))
	}
	return unproven, nil
}

// askUnaided makes the most of a webhook's probes where no canary may be registered.
func askUnaided(ctx context.Context, prober *ready.Prober, world *wiring.World, e wiring.Endpoint) ready.Answer {
	answer := askOnce(ctx, prober, e, world.Object(e.Owner))
	if answer.Proof != ready.Unproven || !e.Admits() {
		return answer
	}
	answer = prober.Once(ctx, e)
	fault := cluster.ClassifyText(answer.Failure)
	validates := func(other wiring.Endpoint) bool {
		return other.Role == wiring.Validating && other.Name == fault.Webhook
	}
	switch {
	case answer.Proof != ready.Unproven:
	case fault.Class == cluster.WebhookDown, fault.Class == cluster.ConversionDown:
		answer.Proof = ready.Again
	case fault.Class == cluster.Denied && e.Role == wiring.Mutating && e.FailClosed && slices.ContainsFunc(world.Endpoints(), validates):
		// Validation comes after every mutating webhook has answered.
		return ready.Answer{Proof: ready.Answered}
	}
	return answer
}

// looksSound reports whether an endpoint has a CA and an address, and no fault that can be seen.
func (t *task) looksSound(ctx context.Context, e wiring.Endpoint) bool {
	if e.URL == "" && (!e.Insecure && !wiring.UsableCA(e.CA, time.Now()) || !t.hasAddress(ctx, e)) {
		return false
	}
	return examine.Endpoint(ctx, t.client, e, "") == nil && ctx.Err() == nil
}

// hasAddress gives a Service that the caller may not read the benefit of the doubt.
func (t *task) hasAddress(ctx context.Context, e wiring.Endpoint) bool {
	service, err := cluster.GetAs[corev1.Service](ctx, t.client, cluster.At(kinds.Service, e.Service.Namespace, e.Service.Name))
	all, listing := t.endpointSlices(ctx, e.Service)
	if cluster.Classify(cmp.Or(err, listing)).Class == cluster.Forbidden || service != nil && service.Spec.Type == corev1.ServiceTypeExternalName {
		return true
	}
	return slices.ContainsFunc(all, func(slice discoveryv1.EndpointSlice) bool {
		return slices.ContainsFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) })
	})
}
