package engine

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ErrNothingToApply ends an agent's run whose input is empty, and that has no earlier revision to keep.
var ErrNothingToApply = errors.New("there is nothing to apply")

// A Coordinator is a caller that stays, as the agent does: it knows the other
// bundles, and watches the objects between runs. Nobody is there to correct its
// input, so its runs apply what they can where another's would be refused.
type Coordinator interface {
	// Planned is told whether the run is a first install, and the states that its objects have yet to reach, by the indexes of their steps.
	Planned(install bool, outstanding map[int]wiring.Node)
	// Awaits says what in another bundle has to come before an object reaches a state, or returns "". The run then leaves that step out.
	Awaits(n wiring.Node) string
	// Applied is told of each owned object as it was written or found unchanged.
	Applied(ref kube.Ref, object *unstructured.Unstructured)
	// Refresh is called before a plan that may prune these objects, to bring Wants up to date.
	Refresh(ctx context.Context, dropped []kube.Ref)
	// Wants reports whether an object that the bundle no longer declares has to stay.
	Wants(id manifest.ID) bool
	// HasGivenUp reports whether another bundle has given up an object that still bears its label.
	HasGivenUp(bundle string, id manifest.ID) bool
	// Moved reports whether an object of the latest revision is now another bundle's to apply, or nobody's.
	Moved(id manifest.ID) bool
	// Unfinished names the other bundles whose latest sources do not work yet. What their objects still need is not pruned.
	Unfinished() []string
	// PruneWaits is told for which of those the run leaves objects in place.
	PruneWaits(bundles []string)
	// Platform returns the ID that the bundles' inventories know each other by, and this bundle's dependsOn.
	Platform(ctx context.Context) (id string, dependsOn []string, _ error)
	// Cached returns an object as it was last applied, if it is known not to have changed since.
	Cached(ref kube.Ref) *unstructured.Unstructured
}

// RunTogether runs some of a Coordinator's bundles as one graph. It returns the result of each, or none if they could not be read.
func (e *Engine) RunTogether(ctx context.Context, requests []Request) ([]*event.Result, error) {
	js := e.newJobs(requests)
	server, err := e.client.Version(ctx)
	if err == nil {
		err = errors.Join(js.each(func(_ int, j *job) (err error) {
			j.version = server
			j.stored, err = e.locate(ctx, j.Request)
			return err
		})...)
	}
	if err == nil {
		err = js.read(ctx, func() (*kinds.Catalog, error) { return e.client.Discover(ctx) })
	}
	if err != nil {
		return nil, js[0].redactor.Error(err)
	}
	return js.run(ctx)
}

// coordinate returns the part of a plan that can run now. A stored revision waits for no other bundle.
func (j *job) coordinate(d draft) *plan.Plan {
	p := d.planner.Confine(d.plan)
	j.Coordinator.Planned(p.Operation == plan.Install, d.planner.Outstanding(p))
	if j.revision != 0 {
		return p
	}
	return d.planner.Postpone(p, j.Coordinator.Awaits)
}

// onlyAwaits reports whether all that a run has left undone waits for other bundles.
func onlyAwaits(outcomes []event.Outcome) bool {
	awaits := false
	for _, o := range outcomes {
		if o.State != event.StateFailed && o.State != event.StateBlocked {
			continue
		} else if o.Cause == nil || o.Cause.ID != event.IDAwaitsBundle {
			return false
		}
		awaits = true
	}
	return awaits
}

// placeValidObjects makes a bundle without the objects at fault, and fills the gaps in the input from the latest revision.
func (j *job) placeValidObjects(ctx context.Context, target plan.Target) error {
	j.faults = nil
	if err := j.dropFaulty(target); err != nil || !j.input.Incomplete {
		return err
	}
	if err := j.fillGaps(ctx); err != nil {
		return err
	}
	if err := j.dropFaulty(target); err != nil || len(j.bundle.Items) > 0 {
		return err
	} else if len(j.faults) > 0 {
		return j.faults
	}
	return ErrNothingToApply
}

// dropFaulty ends, since each round drops an object.
func (j *job) dropFaulty(target plan.Target) (err error) {
	for {
		j.bundle, err = plan.NewBundle(target, j.input.Objects, j.catalog)
		problems, _ := errors.AsType[manifest.Problems](err)
		faulty := map[manifest.ID]bool{}
		for _, p := range problems {
			if culprit := declaredAt(j.input.Objects, p.Origin); culprit != nil {
				faulty[culprit.ID()], j.faults = true, append(j.faults, p)
			}
		}
		if len(faulty) == 0 {
			return err
		}
		j.redactor.Add(j.input.Known()) // a fault may quote the object that it drops
		j.input.Incomplete, j.input.Objects = true, slices.DeleteFunc(j.input.Objects, func(o *manifest.Object) bool { return faulty[o.ID()] })
	}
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
func (j *job) fillGaps(ctx context.Context) error {
	latest := j.stored.Latest()
	if latest == nil {
		return nil
	}
	last, err := j.stored.revision(ctx, latest.Number)
	if err != nil {
		return err
	}
	j.input.Charts = state.WithMissing(j.input.Charts, last.Charts)
	records := plan.RecordsOf(j.stored.Records, j.catalog)
	j.input.Secrets = append(j.input.Secrets, last.Secrets...)
	for _, object := range last.Objects {
		id := plan.Scoped(object.ID(), j.catalog)
		worthKeeping := len(j.bundle.Items) == 0 || records[id].UID != "" || wiring.HookOf(&object.Unstructured) != nil
		if j.bundle.Declared(id) == nil && worthKeeping && !j.Coordinator.Moved(id) {
			j.input.Objects = append(j.input.Objects, object)
		}
	}
	return nil
}

// recall tells the coordinator what may be pruned, and puts what it knows into a snapshot.
// An object whose declaration has changed is read anew, since its write may depend on it.
func recall(ctx context.Context, coordinator Coordinator, bundle *plan.Bundle, snapshot *plan.Snapshot, records []state.Record, prunes bool) {
	var dropped []kube.Ref
	hashes := make(map[manifest.ID]string, len(records))
	for _, record := range records {
		hashes[record.ID] = record.Hash
		if r, served := snapshot.Catalog.Preferred(record.ID.GroupKind()); served && isDropped(bundle, record) {
			dropped = append(dropped, kube.At(r, record.ID.Namespace, record.ID.Name))
		}
	}
	if prunes && len(dropped) > 0 {
		coordinator.Refresh(ctx, dropped)
	}
	for _, item := range bundle.Items {
		if item.Unknown || hashes[item.ID] != item.Hash {
			continue
		}
		if live := coordinator.Cached(item.Ref()); live != nil {
			snapshot.Live[item.ID] = live
		}
	}
}

// isDropped reports whether a bundle once declared an object, and no longer does.
func isDropped(bundle *plan.Bundle, record state.Record) bool {
	return bundle.Declared(record.ID) == nil && !record.Orphan
}

// A mover knows which objects move between bundles: a Coordinator, or the membership of a platform.
type mover interface {
	Wants(id manifest.ID) bool
	HasGivenUp(bundle string, id manifest.ID) bool
}

// askPeers asks about the objects that may be moving out of a bundle, or into it.
func askPeers(others mover, bundle *plan.Bundle, snapshot *plan.Snapshot, records []state.Record) plan.Peers {
	peers := plan.Peers{Wanted: map[manifest.ID]bool{}, GivenUp: map[manifest.ID]bool{}}
	for _, record := range records {
		live := snapshot.Live[record.ID]
		if isDropped(bundle, record) && (live != nil && wiring.Label(live, manifest.BundleLabel) == bundle.Name || snapshot.Unreadable[record.ID] != "") {
			peers.Wanted[record.ID] = others.Wants(record.ID)
		}
	}
	for _, item := range bundle.Items {
		if other := plan.PeerOf(bundle, snapshot.Live[item.ID]); other != "" && !item.CreateOnly {
			peers.GivenUp[item.ID] = others.HasGivenUp(other, item.ID)
		}
	}
	return peers
}
