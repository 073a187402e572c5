package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ErrNothingToApply ends a resident's run whose input is empty, and that has no earlier revision to keep.
var ErrNothingToApply = errors.New("there is nothing to apply")

// A Coordinator is a caller that stays, as the agent does: it knows the other
// bundles, and watches the objects between runs. Nobody is there to correct its
// input, so its runs apply what they can where another's would be refused.
type Coordinator interface {
	plan.Peers
	// Confer is called before a plan that may prune these objects, to bring Wants up to date.
	Confer(ctx context.Context, dropped []kube.Ref)
	// Moved reports whether an object of the latest revision is now another bundle's to apply, or nobody's.
	Moved(id manifest.ID) bool
	// Recall returns an object as it was last settled, if it is known not to have changed since.
	Recall(ref kube.Ref) *unstructured.Unstructured
	// Settled is told of each owned object as it was written or found unchanged.
	Settled(ref kube.Ref, object *unstructured.Unstructured)
	// Awaits names another bundle's webhook that has to see an item and does not answer yet, or returns "".
	Awaits(item *plan.Item, world *wiring.World) string
}

// As returns an engine that does everything through another client, apart from keeping its state.
func (e *Engine) As(client *cluster.Client) *Engine {
	acting := *e
	acting.client = client
	return &acting
}

// place makes the bundle. For a resident it leaves out the objects at fault,
// and fills the gaps in the input from the latest revision.
func (e *Engine) place(ctx context.Context, g *groundwork) (err error) {
	target := plan.Target{Name: g.Name, Namespace: g.input.Namespace, StateNamespace: e.namespace}
	g.bundle, err = plan.NewBundle(target, g.input.Objects, g.catalog)
	if g.Coordinator == nil {
		return err
	}
	g.Options.Peers = g.Coordinator
	if err := g.dropFaulty(target, err); err != nil || !g.input.Incomplete {
		return err
	}
	g.Options.NoPrune = true
	if err := e.fillGaps(ctx, g); err != nil {
		return err
	}
	g.bundle, err = plan.NewBundle(target, g.input.Objects, g.catalog)
	if err := g.dropFaulty(target, err); err != nil || len(g.bundle.Items) > 0 {
		return err
	}
	if len(g.faults) > 0 {
		return g.faults
	}
	return ErrNothingToApply
}

// dropFaulty ends, since each round drops an object.
func (g *groundwork) dropFaulty(target plan.Target, err error) error {
	for err != nil {
		problems, _ := err.(manifest.Problems) //nolint:errorlint // NewBundle returns it as it is
		faulty := map[manifest.ID]bool{}
		for _, p := range problems {
			if culprit := declaredAt(g.input.Objects, p.Origin); culprit != nil {
				faulty[culprit.ID()] = true
				g.faults = append(g.faults, p)
			}
		}
		if len(faulty) == 0 {
			return err
		}
		g.input.Incomplete = true
		g.input.Objects = slices.DeleteFunc(g.input.Objects, func(o *manifest.Object) bool { return faulty[o.ID()] })
		g.bundle, err = plan.NewBundle(target, g.input.Objects, g.catalog)
	}
	return nil
}

// declaredAt returns the last object that starts at or before a place, or nil.
func declaredAt(objects []*manifest.Object, place manifest.Origin) (found *manifest.Object) {
	for _, o := range objects {
		if o.Origin.File == place.File && o.Origin.Line <= place.Line && (found == nil || o.Origin.Line > found.Origin.Line) {
			found = o
		}
	}
	return found
}

// fillGaps keeps the last good state of what could not be read. Beside fresh
// objects, one that was never written is not worth keeping.
func (e *Engine) fillGaps(ctx context.Context, g *groundwork) error {
	latest := g.inventory.Latest()
	if latest == nil {
		return nil
	}
	stored, err := e.store().Contents(ctx, g.inventory, latest.Number)
	if err != nil {
		return err
	}
	written := map[manifest.ID]bool{}
	for _, record := range plan.Normalize(g.inventory.Records, g.catalog) {
		written[record.ID] = record.UID != ""
	}
	g.input.Secrets = append(g.input.Secrets, stored.Decrypted...)
	for _, object := range stored.Objects {
		id := plan.Scoped(object.ID(), g.catalog)
		worthKeeping := len(g.bundle.Items) == 0 || written[id] || wiring.HookOf(&object.Unstructured) != nil
		if g.bundle.Declared(id) == nil && worthKeeping && !g.Coordinator.Moved(id) {
			g.input.Objects = append(g.input.Objects, object)
		}
	}
	return nil
}

func (g *groundwork) confer(ctx context.Context, records []state.Record) {
	if g.Coordinator == nil || g.Options.NoPrune {
		return
	}
	var dropped []kube.Ref
	for _, record := range records {
		if r, known := served(g.catalog, record.ID, ""); known && g.bundle.Declared(record.ID) == nil && !record.Orphan {
			dropped = append(dropped, kube.At(r, record.ID.Namespace, record.ID.Name))
		}
	}
	if len(dropped) > 0 {
		g.Coordinator.Confer(ctx, dropped)
	}
}

// recall puts what a resident knows into a snapshot. An object whose
// declaration has changed is read anew, since its write may depend on it.
func (g *groundwork) recall(snapshot *plan.Snapshot, records []state.Record) {
	if g.Coordinator == nil {
		return
	}
	hashes := make(map[manifest.ID]string, len(records))
	for _, record := range records {
		hashes[record.ID] = record.Hash
	}
	for _, item := range g.bundle.Items {
		if item.Unknown || hashes[item.ID] != item.Hash {
			continue
		}
		if live := g.Coordinator.Recall(kube.At(item.Resource, item.ID.Namespace, item.ID.Name)); live != nil {
			snapshot.Live[item.ID] = live
		}
	}
}

// skipKnown returns the objects of a kind that are not in the snapshot yet. If
// they are the few among many, they are got by name and not listed.
func (o *observer) skipKnown(ids []manifest.ID) (rest []manifest.ID, byName bool) {
	rest = o.unseen(ids)
	return rest, len(rest) < len(ids) && len(rest) <= cluster.InFlight
}

func (w *write) awaitPeers() *obstacle {
	if w.Coordinator == nil || w.deleted != nil {
		return nil
	}
	webhook := w.Coordinator.Awaits(w.item, w.plan.World)
	if webhook == "" {
		return nil
	}
	o := w.awaiting("it needs " + webhook + ", which does not answer yet")
	o.poll = 100 * time.Millisecond
	return o
}

func (w *write) tellResident(object *unstructured.Unstructured, owned bool) {
	if w.Coordinator != nil && object != nil && owned && w.item.Hook == nil {
		w.Coordinator.Settled(w.ref, object)
	}
}
