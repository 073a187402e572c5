package engine

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// probePoll is short because everything that the endpoint admits is waiting.
const probePoll = 200 * time.Millisecond

// reader returns a function that reads the step's object anew each time, except
// that an unchanged one is first taken from the snapshot.
func (t *task) reader(ctx context.Context) func() (*unstructured.Unstructured, *obstacle) {
	known := t.plan.Snapshot.Live[t.step.ID]
	if t.step.Instruments {
		known = nil
	}
	return func() (live *unstructured.Unstructured, o *obstacle) {
		if live, known = known, nil; live != nil {
			return live, nil
		}
		live, err := t.client.Get(ctx, t.registration())
		if live == nil && err == nil {
			return nil, fatal(t.because("deleted-meanwhile", t.step.ID.String()+" was deleted before it was seen to work", "find out what deletes it, and run the same command again"))
		}
		return live, t.hindrance(err)
	}
}

func (t *task) probe(ctx context.Context) *event.Cause {
	if wiring.Registers(t.step.ID) {
		return t.probeWebhooks(ctx)
	}
	read := t.reader(ctx)
	var masked time.Time
	return t.until(ctx, func() *obstacle {
		live, o := read()
		if o != nil {
			return o
		}
		for _, e := range wiring.Endpoints(live) {
			if o := t.needsCA(e); o != nil {
				return o
			}
			answer := consecutively(t.successes(ctx, t.step.Instruments), func() probe.Answer { return askOnce(ctx, t.prober, e, live) })
			// An admission webhook in the way may itself be waiting for this CRD.
			if answer.Proof == probe.Again && kube.ClassifyText(answer.Failure).Class == kube.WebhookDown {
				if masked.IsZero() {
					masked = time.Now()
				} else if time.Since(masked) > 3*time.Second {
					answer.Proof = probe.Unproven
				}
			}
			if answer.Proof == probe.Unproven && t.step.Instruments && plan.ConvertsOnRead(live) {
				t.warn(*t.because("unproven", e.String()+" was not seen to answer: "+answer.Failure, ""))
			}
			if answer.Proof == probe.Down || answer.Proof == probe.Again {
				return t.silent(e, answer.Failure)
			}
		}
		return nil
	})
}

// consecutively returns the first answer that is no proof, or else the last of enough that are.
func consecutively(enough int, ask func() probe.Answer) (answer probe.Answer) {
	for range enough {
		if answer = ask(); answer.Proof != probe.Answered {
			break
		}
	}
	return answer
}

// needsCA returns an obstacle while an endpoint lacks the CA that someone is meant to inject.
func (t *task) needsCA(e wiring.Endpoint) *obstacle {
	if e.Insecure || wiring.UsableCA(e.CA, time.Now()) || !e.Injected && len(t.plan.World.Injectors(e)) == 0 {
		return nil
	}
	o := t.silent(e, "")
	o.waiting = "its CA is not injected yet"
	o.cause = t.because("ca-missing", "the API server does not trust "+e.String()+": nobody has injected its CA", "check the injector; `slipway doctor` traces what is wrong with it")
	return o
}

func (t *task) silent(e wiring.Endpoint, failure string) *obstacle {
	return &obstacle{
		waiting: e.String() + " does not answer yet", ordinary: true, patience: leasePatience, poll: probePoll,
		cause: t.because("no-answer", e.String()+" does not answer: "+cmp.Or(failure, "its Service has no ready endpoint"), "check its backend; `slipway doctor` traces what is wrong with it"),
		diagnose: func(ctx context.Context) *diagnose.Finding {
			if fault := kube.ClassifyText(failure); fault.Class == kube.WebhookDown && fault.Webhook != e.Name {
				return examine.Failure(ctx, t.client, fault)
			}
			finding := examine.Endpoint(ctx, t.client, e, failure)
			if finding != nil && t.serviceMayCome(ctx, e) {
				return nil
			}
			return finding
		},
	}
}

// serviceMayCome reports whether an endpoint's Service is missing, and a workload of the bundle may yet create it.
func (t *task) serviceMayCome(ctx context.Context, e wiring.Endpoint) bool {
	if e.URL != "" || t.plan.Item(e.Service) != nil || len(t.plan.World.Creators(kinds.Service, e.Service.Namespace)) == 0 {
		return false
	}
	service, err := t.client.Get(ctx, kube.At(kinds.Service, e.Service.Namespace, e.Service.Name))
	return service == nil && err == nil
}

// askOnce probes an endpoint of a live registration, and writes nothing.
func askOnce(ctx context.Context, prober *probe.Prober, e wiring.Endpoint, live *unstructured.Unstructured) probe.Answer {
	switch e.Role {
	case wiring.Aggregated:
		return prober.Aggregated(ctx, e)
	case wiring.Conversion:
		definition, err := crd.Read(live)
		if err != nil {
			return probe.Answer{Proof: probe.Unproven, Failure: err.Error()}
		}
		return prober.Conversion(ctx, definition)
	}
	trial := prober.Try(ctx, e, false)
	for {
		// Each such answer has used up one of a few objects.
		if answer := trial.Ask(ctx); answer.Proof != probe.Again || answer.Failure != "" {
			return answer
		}
	}
}
