package migrate

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kube"
)

const (
	// batchSize objects go to the webhook in one call, and batchesAtOnce calls are under
	// way. Both are small, since the webhook has other callers and a limit on its memory.
	batchSize     = 50
	batchesAtOnce = 4
)

// Verify checks that the objects of a CRD lose nothing when they come to be stored in o.To.
// It converts them as next would: the CRD as it is about to be, still with the live one's versions.
// Its errors are those of Run.
func Verify(ctx context.Context, c *cluster.Client, next *unstructured.Unstructured, o Options) (Report, error) {
	m := &migration{client: c, name: next.GetName(), options: o, goal: goal{storage: o.To, through: o.To}, report: Report{Version: o.To}}
	err := m.load(ctx)
	if err == nil {
		err = m.verifyAs(ctx, next)
	}
	return m.report, err
}

// verify stops the migration, before its first change, if an object would lose something.
func (m *migration) verify(ctx context.Context) error {
	if m.options.Verified || m.goal.through == "" {
		return nil
	}
	return m.verifyAs(ctx, m.live.object)
}

func (m *migration) verifyAs(ctx context.Context, object *unstructured.Unstructured) error {
	trip, err := m.newRoundTrip(object)
	if err != nil || trip.webhook == nil && crd.SameSchemas(trip.definition) {
		return err
	}
	for _, version := range m.live.Versions {
		trip.from, trip.to = version.Name, []string{m.goal.storage}
		// A rewrite passes the version that it is made in.
		if m.goal.through != m.goal.storage && m.goal.through != version.Name {
			trip.to = []string{m.goal.through, m.goal.storage}
		}
		if needed, err := m.mayBeStoredIn(ctx, trip); err != nil {
			return stranded(m.name, err)
		} else if !needed {
			continue
		}
		if err := m.whileServed(ctx, version.Name, func() error { return m.verifyVersion(ctx, trip) }); err != nil {
			return err
		}
	}
	return nil
}

func (m *migration) newRoundTrip(object *unstructured.Unstructured) (trip roundTrip, err error) {
	if trip.definition, err = crd.Read(object); err != nil {
		return trip, err
	}
	webhook, err := crd.Webhook(object)
	if webhook != nil {
		trip.webhook, err = m.client.Converter(webhook)
	}
	if err != nil {
		return trip, refuse(m.name, "invalid", "has a conversion webhook that cannot be called: "+err.Error(), "correct spec.conversion in the CRD")
	}
	return trip, nil
}

// verifyVersion checks the objects as they are in one old version. If they lose something, or cannot
// be checked, it returns a *Risk, or backs them up where the options accept that.
func (m *migration) verifyVersion(ctx context.Context, trip roundTrip) error {
	m.progress("checking that the objects lose nothing from %s to %s", trip.from, m.goal.storage)
	found := &findings{fields: map[string]affected{}}
	err := stranded(m.name, m.eachBatch(ctx, trip.from, func(ctx context.Context, batch []*unstructured.Unstructured) error {
		return m.verifyBatch(ctx, trip, batch, found)
	}))
	var risk *Risk
	switch {
	case ctx.Err() != nil:
		return cmp.Or(err, context.Cause(ctx))
	case kube.Is(err, kube.ConversionDown):
		if m.allMoved(ctx, trip) {
			return nil
		}
		risk = unchecked(m.name, trip, err)
	case err != nil:
		return err
	case found.lossy == 0:
		return nil
	default:
		risk = found.risk(m.name, trip)
	}
	if m.options.Accept == nil {
		return risk
	}
	err = m.client.Pages(ctx, kube.In(m.live.Resource(trip.from), ""), kube.Filter{}, func(page []*unstructured.Unstructured) error { return m.options.Accept(page...) })
	if err == nil {
		m.report.Accepted = append(m.report.Accepted, risk.Cause)
	}
	return err
}

// eachBatch passes all objects to visit, as they are in a version, and holds no more than two pages of them.
func (m *migration) eachBatch(ctx context.Context, version string, visit func(context.Context, []*unstructured.Unstructured) error) error {
	visits, ctx := errgroup.WithContext(ctx)
	visits.SetLimit(batchesAtOnce)
	listErr := m.client.Pages(ctx, kube.In(m.live.Resource(version), ""), kube.Filter{}, func(page []*unstructured.Unstructured) error {
		for batch := range slices.Chunk(page, batchSize) {
			visits.Go(func() error { return visit(ctx, batch) })
		}
		return context.Cause(ctx)
	})
	return cmp.Or(visits.Wait(), listErr)
}

func (m *migration) verifyBatch(ctx context.Context, trip roundTrip, batch []*unstructured.Unstructured, found *findings) error {
	outcomes, err := trip.run(ctx, batch)
	if err != nil {
		return err
	}
	var lossy []*unstructured.Unstructured
	for i, object := range batch {
		harmless := !outcomes[i].lossy() || trip.webhook == nil && m.options.Superseded != nil && m.options.Superseded(object)
		if !harmless {
			if harmless, err = m.hasMoved(ctx, trip, object); err != nil {
				return err
			}
		}
		if harmless {
			outcomes[i] = outcome{}
		} else {
			lossy = append(lossy, object)
		}
		found.add(object, outcomes[i])
	}
	// These are saved at once, since a backup keeps the first version of an object that it is given.
	if m.options.Accept == nil || len(lossy) == 0 {
		return nil
	}
	return m.options.Accept(lossy...)
}
