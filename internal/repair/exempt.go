package repair

import (
	"context"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/prove"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// reloadPatience is far more than an API server needs to call an endpoint with its new CA or address.
const reloadPatience = 20 * time.Second

func (s *step) exemptAll(ctx context.Context) *event.Cause {
	return s.task.Until(ctx, func() *task.Blocker {
		for _, fix := range s.input.AutoFixes {
			if b := s.exempt(ctx, fix.(diagnose.Exempt)); b != nil {
				return b
			}
		}
		return nil
	})
}

// exempt opens an exemption, which the run lifts as it ends. It is recorded on
// the configuration, where a later repair finds it if this one is killed.
func (s *step) exempt(ctx context.Context, fix diagnose.Exempt) *task.Blocker {
	wanted := []webhook.Exemption{fix.Exemption}
	if fix.Workload.Name != "" {
		workload, err := s.Client.Get(ctx, kube.V1(fix.Workload))
		if workload == nil {
			return s.task.Failed(err)
		}
		wanted = plan.BackendExemptions(workload)
	}
	ref := kube.V1(fix.Endpoint.Owner)
	live, err := s.Client.Get(ctx, ref)
	if live == nil {
		return s.task.Failed(err)
	}
	opened := live.DeepCopy()
	for _, x := range wanted {
		webhook.Exempt(opened, fix.Endpoint.Name, x, s.planner.Snapshot.Version)
	}
	if !plan.Same(live, opened) {
		entry := s.entry(live)
		entry.Action = string(event.ActionExempt)
		if b := s.note(entry); b != nil {
			return b
		}
	}
	return s.task.Failed(s.bypass.Open(ctx, ref, fix.Endpoint.Name, wanted))
}

// exemptByName lets one request skip every webhook of a name. If that fails, so does the request, which says why.
func (s *step) exemptByName(ctx context.Context, name string, x webhook.Exemption) {
	configurations, _ := observe.Kinds(ctx, s.Client, kinds.Mutating, kinds.Validating)
	for _, configuration := range configurations {
		for _, e := range webhook.Endpoints(configuration) {
			if e.Name == name && e.FailClosed {
				s.exempt(ctx, diagnose.Exempt{Endpoint: e, Exemption: x})
			}
		}
	}
}

// awaitEndpoints waits until the endpoints that were fixed answer.
func (s *step) awaitEndpoints(ctx context.Context) *event.Cause {
	patience, starting := reloadPatience, false
	for _, need := range s.task.Step.Needs {
		if s.plan.Steps[need.Step].Action == event.ActionExempt {
			patience, starting = task.LeasePatience, true
		}
	}
	// A deeper cause with a fix of its own is for the next round.
	uncovered := make(chan struct{}, 1)
	s.restart(ctx, s.input.Finding)
	return s.task.Until(ctx, func() *task.Blocker {
		b := s.answering(ctx)
		if b == nil || len(uncovered) > 0 {
			return nil
		} else if b.Diagnose == nil {
			return b
		}
		look := b.Diagnose
		b.Patience, b.Diagnose = patience, func(ctx context.Context) *diagnose.Finding {
			f := look(ctx)
			switch {
			case f == nil:
				return nil
			case starting && f.Is(diagnose.WebhookDeadlock):
				s.restart(ctx, f)
				return nil
			case f.ID != s.input.Finding.ID && slices.ContainsFunc(f.AutoFixes, correctsEndpoint) && len(uncovered) == 0:
				uncovered <- struct{}{}
			}
			f.Patience = min(f.Patience, patience)
			return f
		}
		return b
	})
}

func correctsEndpoint(fix diagnose.AutoFix) bool {
	switch fix.(type) {
	case diagnose.InjectCA, diagnose.Repoint:
		return true
	}
	return false
}

// restart exempts the workloads of a deadlock, which may show only once the control
// plane works again, and ends their controllers' back-off, which can last a quarter of an hour.
func (s *step) restart(ctx context.Context, f *diagnose.Finding) {
	for _, fix := range f.AutoFixes {
		x, ok := fix.(diagnose.Exempt)
		if !ok || x.Workload.Name == "" || s.exempt(ctx, x) != nil {
			continue
		}
		if workload, _ := s.Client.Get(ctx, kube.V1(x.Workload)); workload != nil {
			s.writer.NudgeWorkload(ctx, kube.V1(x.Workload), workload)
		}
	}
}

// answering probes the step's endpoints as they are registered now.
func (s *step) answering(ctx context.Context) *task.Blocker {
	objects, err := observe.Kinds(ctx, s.Client, kinds.Mutating, kinds.Validating)
	for _, e := range s.input.Endpoints {
		if !e.Admits() && err == nil {
			live, failure := s.Client.Get(ctx, kube.V1(e.Owner))
			if err = failure; live != nil {
				objects = append(objects, live)
			}
		}
	}
	if err != nil {
		return s.task.Failed(err)
	}
	catalog, err := s.Client.Discover(ctx)
	if err != nil {
		return s.task.Failed(err)
	}
	world := wiring.New(objects, catalog, nil)
	endpoints := slices.DeleteFunc(slices.Clone(world.Endpoints()), func(e wiring.Endpoint) bool {
		return !slices.ContainsFunc(s.input.Endpoints, func(fixed wiring.Endpoint) bool { return fixed.Owner == e.Owner && fixed.Name == e.Name })
	})
	prover := &prove.Prover{Client: s.Client, Planner: s.planner, Prober: probe.NewProber(s.Client, world, metav1.NamespaceDefault, nil)}
	_, b := prover.Ask(ctx, s.task, world, endpoints)
	if b == nil {
		return b
	}
	// Another webhook that is dead hides these, and is a finding of its own.
	hider := b.Webhook
	if hider != "" && !slices.ContainsFunc(endpoints, func(e wiring.Endpoint) bool { return e.Name == hider || !prover.LooksHealthy(ctx, e) }) {
		return nil
	}
	return b
}
