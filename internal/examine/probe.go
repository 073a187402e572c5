package examine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// longestCall is just above the longest time-out that a webhook can have.
const longestCall = 32 * time.Second

func (x *examiner) probe(ctx context.Context, q diagnose.Probe) (diagnose.Call, error) {
	if x.survey == nil {
		return diagnose.Call{}, errors.ErrUnsupported // a run makes its own probes
	}
	endpoints := x.survey.world.Endpoints()
	at := slices.IndexFunc(endpoints, func(e wiring.Endpoint) bool { return e.Owner == q.Owner && e.Name == q.Name })
	if at < 0 {
		return diagnose.Call{Message: "it was created while doctor was running"}, nil
	}
	e, limit := endpoints[at], callTimeout
	if q.Patient {
		limit = longestCall
	}
	// A slow probe will be followed by a GET through the proxy. Starting that early keeps a hang from costing twice.
	if e.URL == "" {
		early := time.AfterFunc(callTimeout/3, func() { _, _ = x.answer(ctx, diagnose.ProxyGet{Service: e.Service, Port: e.Port}) })
		defer early.Stop()
	}
	limited, cancel := cluster.Within(ctx, limit)
	defer cancel()
	switch answer := x.call(limited, e); {
	case answer.Proof == probe.Answered:
		return diagnose.Call{Outcome: diagnose.Answered, Message: answer.Failure}, nil
	case ctx.Err() != nil:
		return diagnose.Call{}, context.Cause(ctx)
	case limited.Err() != nil:
		return diagnose.Call{Outcome: diagnose.Hung, Message: fmt.Sprintf("a test request got no response within %s", limit)}, nil
	case kube.ClassifyText(answer.Failure).Class == kube.Forbidden:
		return diagnose.Call{}, errors.New(answer.Failure)
	case answer.Proof == probe.Down:
		return diagnose.Call{Outcome: diagnose.Failed, Message: answer.Failure}, nil
	default:
		return diagnose.Call{Message: answer.Failure}, nil
	}
}

func (x *examiner) call(ctx context.Context, e wiring.Endpoint) probe.Answer {
	if e.Admits() {
		return x.survey.prober.Once(ctx, e)
	}
	return x.survey.prober.Endpoint(ctx, e, x.survey.world.Object(e.Owner))
}
