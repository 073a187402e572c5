package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// An estate is what the deletions of a run share about the data that they touch.
type estate struct {
	// saving keeps two steps from saving the inventory at once.
	saving sync.Mutex
	// unsaved holds the orphans that the next save takes along.
	unsaved  []kin
	queueing sync.Mutex

	backingUp sync.Mutex
	backedUp  bool

	sparing sync.Mutex
	spared  map[manifest.ID]bool
}

// backUp saves an object and, for a CRD or Namespace, the data in it.
func (t *task) backUp(ctx context.Context, live *unstructured.Unstructured) error {
	if err := t.save(plan.Standalone(live)); err != nil || !plan.Container(manifest.IDOf(live)) {
		return err
	}
	holding := t.family().holding(ctx, live, func(_ kinds.Resource, data, _ []*unstructured.Unstructured) error {
		return t.save(slices.DeleteFunc(data, plan.Regenerated)...)
	})
	if holding.Failure != "" {
		return errors.New(holding.Failure)
	}
	return nil
}

// backUpFirst saves all the data that the run deletes before any of it goes.
// Owner references and finalizers let one deletion reach into another's objects.
func (t *task) backUpFirst(ctx context.Context) *obstacle {
	if t.backup == nil || t.step.Item != nil || t.step.Record != nil && t.step.Record.Orphan {
		return nil
	}
	e, snapshot := &t.family().estate, t.plan.Snapshot
	e.backingUp.Lock()
	defer e.backingUp.Unlock()
	for _, record := range t.plan.Stale() {
		if e.backedUp {
			break
		}
		if fate, _ := t.plan.Fate(record, snapshot.Live[record.ID], snapshot.Holdings[record.ID]); fate == plan.BackedUp {
			if err := t.backUp(ctx, snapshot.Live[record.ID]); err != nil {
				return t.backupFailed(err)
			}
		}
	}
	e.backedUp = true
	return nil
}

// queue adds orphans to those that wait for a save, and returns all of them if asked to take them.
func (e *estate) queue(orphans []kin, take bool) (taken []kin) {
	e.queueing.Lock()
	defer e.queueing.Unlock()
	if e.unsaved = append(e.unsaved, orphans...); take {
		taken, e.unsaved = e.unsaved, nil
	}
	return taken
}

func (e *estate) spare(id manifest.ID) {
	e.sparing.Lock()
	defer e.sparing.Unlock()
	if e.spared == nil {
		e.spared = map[manifest.ID]bool{}
	}
	e.spared[id] = true
}

// warnOfSpared names what outlives its owner. It is not the bundle's, so it has no outcome.
func (r *run) warnOfSpared() {
	ids := slices.SortedFunc(maps.Keys(r.family().spared), manifest.ID.Compare)
	if len(ids) == 0 {
		return
	}
	message := ids[0].String() + " stays, although what it was made for is deleted"
	if len(ids) > 1 {
		message = fmt.Sprintf("%s and %d more stay, although what they were made for is deleted", ids[0], len(ids)-1)
	}
	cause := event.Cause{ID: "spared", Message: message, Fix: "TLS Secrets, volumes and other data are not deleted with their owner; delete by hand what is no longer needed"}
	for _, id := range ids {
		cause.Evidence = append(cause.Evidence, id.String())
	}
	r.warn(cause)
}
