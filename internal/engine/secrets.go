package engine

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// lateReadTime bounds a read of stored revisions for a message, which may be that the run's time is over.
const lateReadTime = 5 * time.Second

// Redactor returns one for what is said of the cluster as a whole. When it first
// has text, it reads the revisions of every bundle, as far as the caller may.
func (e *Engine) Redactor(ctx context.Context) *redact.Redactor {
	r := redact.New()
	r.AddLater(late(ctx, e.store().AllSecrets))
	return r
}

// late gives a read its own time. If it fails, the message is masked with what else is known.
func late(ctx context.Context, read func(context.Context) (redact.Known, error)) func() redact.Known {
	return func() redact.Known {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateReadTime)
		defer cancel()
		known, _ := read(ctx)
		return known
	}
}

// redactLive adds the values of the live Secrets, and prepares to add those of the stored revisions.
func (e *Engine) redactLive(g *groundwork, snapshot *plan.Snapshot) {
	var known redact.Known
	for _, live := range snapshot.Live {
		known.Values = append(known.Values, redact.Values(live)...)
	}
	g.redactor.Add(known)
	g.storedSecrets = e.store().Secrets(g.inventory, g.bundle.Objects(), g.input.Secrets)
}

// redactStored adds the values of the stored revisions, which objects that are about to change may hold.
func (g *groundwork) redactStored(ctx context.Context) error {
	known, err := g.storedSecrets(ctx)
	g.redactor.Add(known)
	g.storedSecrets = nil
	return err
}

// redactStoredLater is for a run that changes nothing, and so may never quote the cluster.
func (g *groundwork) redactStoredLater(ctx context.Context) {
	if g.storedSecrets != nil {
		g.redactor.AddLater(late(ctx, g.storedSecrets))
	}
}

// redactMounted adds the values of the Secrets outside the bundle that changed
// workloads use, as far as the caller may read them. A value may be moving there from a pod's spec.
func (e *Engine) redactMounted(ctx context.Context, g *groundwork, p *plan.Plan, steps []*plan.Step) error {
	outside := map[manifest.ID]bool{}
	for _, step := range steps {
		if step.Item == nil || !wiring.RunsPods(step.ID) || p.Live(step.ID) == nil {
			continue
		}
		for _, use := range wiring.ReadWorkload(step.Item.Content()).Uses() {
			if wiring.Is(use.ID, kinds.Secret) && p.Item(use.ID) == nil && p.Snapshot.Live[use.ID] == nil {
				outside[use.ID] = true
			}
		}
	}
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for id := range outside {
		group.Go(func() error {
			secret, err := e.client.Get(ctx, kube.At(kinds.Secret, id.Namespace, id.Name))
			if err != nil && !kube.Is(err, kube.Forbidden) {
				return fmt.Errorf("cannot read %s, whose values are to be masked: %w", id, err)
			}
			g.redactor.Add(redact.Known{Values: redact.Values(secret)})
			return nil
		})
	}
	return group.Wait()
}
