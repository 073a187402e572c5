package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A proof is the state of one configuration's probe, across its attempts.
type proof struct {
	*task
	trials        map[string]*probe.Trial
	instrumenting bool
	edits         int
	sentinel      string
	began, placed time.Time
	loaded        bool
}

func (t *task) probeWebhooks(ctx context.Context) *event.Cause {
	p := &proof{task: t, began: time.Now(), trials: map[string]*probe.Trial{}, instrumenting: t.step.Instruments}
	read := t.reader(ctx)
	cause := t.until(ctx, func() *obstacle {
		live, o := read()
		if o != nil {
			return o
		}
		return p.attempt(ctx, live)
	})
	if p.edits == 0 || cause == nil && t.plan.Step(t.step.ID, event.ActionArm) != nil {
		return cause
	}
	// An instrument that stays takes only probes, and the next run removes it.
	_ = lastly(ctx, func(ctx context.Context) error {
		_, err := t.client.Edit(ctx, t.registration(), edit(webhook.Uninstrument, func(config *unstructured.Unstructured) bool { return cause == nil && webhook.Lift(config) }))
		return err
	})
	return cause
}

func (p *proof) attempt(ctx context.Context, live *unstructured.Unstructured) *obstacle {
	endpoints := slices.DeleteFunc(webhook.Endpoints(live), func(e wiring.Endpoint) bool { return webhook.Entry(p.step.Item.Content(), e.Name) == nil })
	for _, e := range endpoints {
		if o := p.needsCA(e); o != nil {
			for _, backend := range p.plan.World.Backends(e) {
				p.callSuppliers(backend.ID, p.began)
			}
			return o
		}
	}
	for _, e := range endpoints {
		if p.trials[e.Name] == nil {
			p.trials[e.Name] = p.prober.Try(ctx, e, p.instrumenting)
		}
	}
	if p.instrumenting {
		if o := p.instrument(ctx, live, endpoints); o != nil {
			return o
		}
	}
	answers := make([]probe.Answer, len(endpoints))
	var group sync.WaitGroup
	for i, e := range endpoints {
		group.Go(func() {
			answers[i] = consecutively(p.successes(ctx, p.step.Instruments), func() probe.Answer { return p.trials[e.Name].Ask(ctx) })
		})
	}
	group.Wait()
	return p.conclude(ctx, endpoints, answers)
}

func (p *proof) conclude(ctx context.Context, endpoints []wiring.Endpoint, answers []probe.Answer) *obstacle {
	for i, answer := range answers {
		if answer.Proof == probe.Down || answer.Proof == probe.Again && answer.Failure != "" {
			return p.silent(endpoints[i], answer.Failure)
		}
	}
	if slices.ContainsFunc(answers, func(answer probe.Answer) bool { return answer.Proof == probe.Again }) {
		return again
	}
	for i, answer := range answers {
		if answer.Proof != probe.Unproven {
			continue
		}
		if !p.looksSound(ctx, endpoints[i]) {
			return p.silent(endpoints[i], "")
		}
		if p.step.Instruments {
			p.warn(*p.because("unproven", endpoints[i].String()+" has a ready backend and a CA, but was not seen to answer: "+answer.Failure, ""))
		}
	}
	return nil
}

// instrument returns an obstacle until the API server has loaded the canaries that the trials need.
func (p *proof) instrument(ctx context.Context, live *unstructured.Unstructured, endpoints []wiring.Endpoint) *obstacle {
	var canaries []webhook.Canary
	for _, e := range endpoints {
		if canary, ok := p.trials[e.Name].Canary(); ok {
			canaries = append(canaries, canary)
		}
	}
	sentinel, changed := webhook.Instrument(live, canaries)
	if p.edits = max(p.edits, 1); changed {
		if p.edits > maxInstrumentings {
			p.instrumenting, p.trials = false, map[string]*probe.Trial{}
			return again
		}
		if _, err := p.client.Update(ctx, p.registration(), live.Object); err != nil {
			return p.hindrance(err)
		}
		p.edits++
	}
	if changed || sentinel != p.sentinel {
		p.sentinel, p.placed, p.loaded = sentinel, time.Now(), false
	}
	if p.loaded = p.loaded || p.sentinelIs(ctx, sentinel, true, p.placed); !p.loaded {
		return p.loading()
	}
	return nil
}
