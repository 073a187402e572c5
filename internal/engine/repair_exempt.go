package engine

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// reloadPatience is far more than an API server needs to call an endpoint with its new CA or address.
const reloadPatience = 20 * time.Second

func (t *treatment) exemptAll(ctx context.Context) *event.Cause {
	return t.until(ctx, func() *obstacle {
		for _, cure := range t.remedy.Cures {
			if o := t.admit(ctx, cure.(diagnose.Exempt)); o != nil {
				return o
			}
		}
		return nil
	})
}

// admit opens an exemption, which the run lifts as it ends. It is recorded on
// the configuration, where a later repair finds it if this one is killed.
func (t *treatment) admit(ctx context.Context, cure diagnose.Exempt) *obstacle {
	wanted := []webhook.Exemption{cure.Exemption}
	if cure.Workload.Name != "" {
		workload, err := t.client.Get(ctx, addressOf(cure.Workload))
		if workload == nil {
			return t.hindrance(err)
		}
		wanted = plan.BackendExemptions(workload)
	}
	ref := addressOf(cure.Endpoint.Owner)
	live, err := t.client.Get(ctx, ref)
	if live == nil {
		return t.hindrance(err)
	}
	opened := live.DeepCopy()
	for _, x := range wanted {
		webhook.Exempt(opened, cure.Endpoint.Name, x, t.version)
	}
	if !plan.Same(live, opened) {
		entry := t.entry(live)
		entry.Action = string(event.ActionExempt)
		if o := t.note(entry); o != nil {
			return o
		}
	}
	if !t.open(ctx, ref, cure.Endpoint.Name, wanted) {
		// The same write again, for its error.
		_, err = t.client.Update(ctx, ref, opened.Object)
	}
	return t.hindrance(err)
}

// pass admits one request to every webhook of a name. If that fails, so does the request, which says why.
func (t *treatment) pass(ctx context.Context, name string, x webhook.Exemption) {
	configurations, _ := listKinds(ctx, t.client, kinds.Mutating, kinds.Validating)
	for _, configuration := range configurations {
		for _, e := range webhook.Endpoints(configuration) {
			if e.Name == name && e.FailClosed {
				t.admit(ctx, diagnose.Exempt{Endpoint: e, Exemption: x})
			}
		}
	}
}

// heal waits until the endpoints that were treated answer.
func (t *treatment) heal(ctx context.Context) *event.Cause {
	patience, starting := reloadPatience, false
	for _, need := range t.step.Needs {
		if need.Step.Action == event.ActionExempt {
			patience, starting = leasePatience, true
		}
	}
	// A deeper cause with a cure of its own is for the next round.
	uncovered := make(chan struct{}, 1)
	t.restart(ctx, t.remedy.Finding)
	return t.until(ctx, func() *obstacle {
		o := t.answering(ctx)
		if o == nil || len(uncovered) > 0 {
			return nil
		} else if o.diagnose == nil {
			return o
		}
		look := o.diagnose
		o.patience, o.diagnose = patience, func(ctx context.Context) *diagnose.Finding {
			f := look(ctx)
			switch {
			case f == nil:
				return nil
			case starting && f.Is(diagnose.WebhookDeadlock):
				t.restart(ctx, f)
				return nil
			case f.ID != t.remedy.Finding.ID && slices.ContainsFunc(f.Cures, mends) && len(uncovered) == 0:
				uncovered <- struct{}{}
			}
			f.Patience = min(f.Patience, patience)
			return f
		}
		return o
	})
}

func mends(cure diagnose.Cure) bool {
	switch cure.(type) {
	case diagnose.InjectCA, diagnose.Repoint:
		return true
	}
	return false
}

// restart exempts the workloads of a deadlock, which may show only once the control
// plane works again, and ends their controllers' back-off, which can last a quarter of an hour.
func (t *treatment) restart(ctx context.Context, f *diagnose.Finding) {
	for _, cure := range f.Cures {
		x, ok := cure.(diagnose.Exempt)
		if !ok || x.Workload.Name == "" || t.admit(ctx, x) != nil {
			continue
		}
		if workload, _ := t.client.Get(ctx, addressOf(x.Workload)); workload != nil {
			t.nudgeWorkload(ctx, addressOf(x.Workload), workload)
		}
	}
}

// answering probes the step's endpoints as they are registered now.
func (t *treatment) answering(ctx context.Context) *obstacle {
	objects, err := listKinds(ctx, t.client, kinds.Mutating, kinds.Validating)
	for _, e := range t.remedy.Endpoints {
		if !e.Admits() && err == nil {
			live, failure := t.client.Get(ctx, addressOf(e.Owner))
			if err = failure; live != nil {
				objects = append(objects, live)
			}
		}
	}
	if err != nil {
		return t.hindrance(err)
	}
	catalog, err := t.client.Discover(ctx)
	if err != nil {
		return t.hindrance(err)
	}
	world := wiring.New(objects, catalog, nil)
	endpoints := slices.DeleteFunc(slices.Clone(world.Endpoints()), func(e wiring.Endpoint) bool {
		return !slices.ContainsFunc(t.remedy.Endpoints, func(treated wiring.Endpoint) bool { return treated.Owner == e.Owner && treated.Name == e.Name })
	})
	_, o := t.prove(ctx, probe.NewProber(t.client, world, metav1.NamespaceDefault, nil), world, endpoints)
	if o == nil || o.cause == nil {
		return o
	}
	// Another webhook that is dead hides these, and is a finding of its own.
	hider := kube.ClassifyText(o.cause.Message).Webhook
	if hider != "" && !slices.ContainsFunc(endpoints, func(e wiring.Endpoint) bool { return e.Name == hider || !t.looksSound(ctx, e) }) {
		return nil
	}
	return o
}
