// Package prove shows that the API server reaches a webhook, an APIService or a conversion
// webhook, and puts webhooks in force only then.
//
// Package probe makes the single requests, and package write the changes.
package prove

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/examine"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/internal/write"
)

// serverIdentity is the first release whose API servers can be counted.
var serverIdentity = version.MajorMinor(1, 26)

// A Prover performs the steps about registrations.
type Prover struct {
	Client  *cluster.Client
	Planner *plan.Planner
	Prober  *probe.Prober
	// Writer is nil for a caller that only asks.
	Writer *write.Applier
}

// servers returns how many API servers the cluster has, or 0 if that is unknown.
func (p *Prover) servers(ctx context.Context) int {
	if server := p.Planner.Snapshot.Version; server != nil && !server.AtLeast(serverIdentity) {
		return 0
	}
	return p.Client.Servers(ctx)
}

// repeatedly asks until enough answers in a row prove an endpoint. Only what has
// just changed can differ between API servers, so only then are they counted.
func (p *Prover) repeatedly(ctx context.Context, changed bool, ask func() probe.Answer) probe.Answer {
	if !changed {
		return probe.Consecutively(probe.Successes, ask)
	}
	return probe.Consecutively(successes(p.servers(ctx)), ask)
}

// successes returns how many answers in a row show that all of some API servers agree.
func successes(servers int) int {
	if servers == 1 {
		return probe.Successes - 1
	}
	return max(probe.Successes, cluster.Agreement(servers))
}

// askAll asks endpoints side by side.
func (p *Prover) askAll(ctx context.Context, changed bool, endpoints []wiring.Endpoint, ask func(wiring.Endpoint) probe.Answer) []probe.Answer {
	answers, _ := cluster.Map(endpoints, func(e wiring.Endpoint) (probe.Answer, error) {
		return p.repeatedly(ctx, changed, func() probe.Answer { return ask(e) }), nil
	})
	return answers
}

// needsCA returns a blocker while an endpoint lacks the CA that someone is meant to inject.
func (p *Prover) needsCA(t *task.Task, e wiring.Endpoint) *task.Blocker {
	if e.Insecure || wiring.UsableCA(e.CA, time.Now()) || !e.Injected && len(p.Planner.World.Injectors(e)) == 0 {
		return nil
	}
	b := p.noAnswer(t, e, "")
	b.Waiting = "its caBundle is not injected yet"
	b.Cause = t.Cause("ca-missing", "the API server does not trust "+e.String()+": nobody has injected its CA", "check the CA injector, or find the cause with: "+advice.Slipway.Command("doctor"))
	return b
}

func (p *Prover) noAnswer(t *task.Task, e wiring.Endpoint, failure string) *task.Blocker {
	return &task.Blocker{
		Waiting: e.String() + " does not respond yet", Expected: true, Patience: task.LeasePatience, Poll: probe.Interval, Webhook: kube.ClassifyText(failure).Webhook,
		Cause: t.Cause("no-answer", e.String()+" does not respond: "+cmp.Or(failure, "its Service has no ready endpoint"), "check its pods, or find the cause with: "+advice.Slipway.Command("doctor")),
		Diagnose: func(ctx context.Context) *diagnose.Finding {
			if fault := kube.ClassifyText(failure); fault.Class == kube.WebhookDown && fault.Webhook != e.Name {
				return examine.Failure(ctx, p.Client, fault)
			}
			finding := examine.Endpoint(ctx, p.Client, e, failure)
			if finding != nil && p.serviceMayCome(ctx, e) {
				return nil
			}
			return finding
		},
	}
}

// serviceMayCome reports whether an endpoint's Service is missing, and a workload of the bundle may yet create it.
func (p *Prover) serviceMayCome(ctx context.Context, e wiring.Endpoint) bool {
	if e.URL != "" || p.Planner.World.Object(e.Service) != nil || len(p.Planner.World.Creators(kinds.Service, e.Service.Namespace)) == 0 {
		return false
	}
	service, err := p.Client.Get(ctx, kube.V1(e.Service))
	return service == nil && err == nil
}
