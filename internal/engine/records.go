package engine

import (
	"context"
	"maps"
	"reflect"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

type recordSet map[manifest.ID]state.Record

func (r *run) records() recordSet {
	records := make(recordSet, len(r.inventory.Records))
	for _, record := range plan.Normalize(r.inventory.Records, r.catalog) {
		records[record.ID] = record
	}
	return records
}

func (r *run) saveRecords(ctx context.Context, records recordSet) error {
	r.inventory.Records = slices.AppendSeq(make([]state.Record, 0, len(records)), maps.Values(records))
	slices.SortFunc(r.inventory.Records, state.Record.Compare)
	return r.store.Save(ctx, r.inventory)
}

// writeAhead records the revision and every object that is about to be written
// or orphaned. Such an object's hash is cleared: after a kill, nobody knows
// which of its versions the cluster has.
func (r *run) writeAhead(ctx context.Context) (err error) {
	changed := false
	if r.plan.Options.Operation != plan.Delete {
		if changed, err = r.stageRevision(ctx); err != nil {
			return err
		}
	}
	records := r.records()
	for _, step := range r.plan.Steps {
		changed = r.refused[step.ID] == nil && records.ahead(r.plan, step) || changed
	}
	if !changed {
		return nil
	}
	return r.saveRecords(ctx, records)
}

// ahead records the object that a step is about to write or orphan, and reports whether there is one.
func (records recordSet) ahead(p *plan.Plan, step *plan.Step) bool {
	switch {
	case step.Action == event.ActionApply && step.Writes() && !step.Item.CreateOnly:
		records[step.ID] = p.NewRecord(step.Item, step.Change)
	case step.Record != nil && step.Record.Orphan:
		records[step.ID] = *step.Record
	default:
		return false
	}
	return true
}

// recordOrphans lets the next run delete the descendants that this one is about to cut loose.
// The steps that come while one saves share the next save.
func (r *run) recordOrphans(ctx context.Context, orphans []kin) error {
	if len(orphans) == 0 {
		return nil
	}
	e := &r.family().estate
	e.queue(orphans, false)
	e.saving.Lock()
	defer e.saving.Unlock()
	if orphans = e.queue(nil, true); len(orphans) == 0 {
		return nil
	}
	records, changed := r.records(), false
	for _, orphan := range orphans {
		if _, known := records[orphan.ref.ID()]; !known {
			records[orphan.ref.ID()], changed = state.Record{ID: orphan.ref.ID(), UID: orphan.uid, Orphan: true}, true
		}
	}
	if !changed {
		return nil
	}
	before := r.inventory.Records
	err := r.saveRecords(ctx, records)
	if err != nil {
		r.inventory.Records = before
		e.queue(orphans, false)
	}
	return err
}

// writeBack records what the run did, or removes the inventory of a deleted
// bundle. Until a removal is complete its records stay, since the descendants
// of what is gone are known by them.
func (r *run) writeBack(ctx context.Context, result *event.Result) error {
	r.warnOfSpared()
	if r.plan.Options.Operation == plan.Delete && result.Converged {
		return r.store.Remove(ctx, r.inventory)
	}
	records, takeovers := r.records(), len(r.inventory.Takeovers)
	for _, step := range r.plan.Steps {
		switch done := r.scheduler.succeeded(step); {
		case done && step.Action == event.ActionRetire:
			r.endTakeovers(step.Claims)
		case done && r.scheduler.tasks[step.Index].retained:
			records[step.ID] = r.plan.RetainedRecord(records[step.ID])
		case done && step.Action == event.ActionApply:
			r.recordApplied(records, step)
		case done && step.Action == event.ActionDelete && (step.Item == nil && result.Converged || step.Record == nil):
			delete(records, step.ID)
		}
	}
	if result.Converged {
		maps.DeleteFunc(records, func(id manifest.ID, record state.Record) bool { return record.Orphan && r.plan.Record(id) == nil })
	}
	changed := !records.sameAs(plan.Normalize(r.inventory.Records, r.catalog)) || takeovers != len(r.inventory.Takeovers)
	if latest := r.inventory.Latest(); latest != nil && r.plan.Options.Operation != plan.Delete {
		result.Revision = latest.Number
		if result.Converged && !latest.Converged {
			latest.Converged, changed = true, true
		}
	}
	if !changed {
		return nil
	}
	return r.saveRecords(ctx, records)
}

func (r *run) recordApplied(records recordSet, step *plan.Step) {
	w := r.applied(step.ID)
	delete(records, step.ID)
	if !w.owned {
		return
	}
	record := w.record
	// Only an unchanged object brings its readiness from an earlier run.
	record.Unverified = r.plan.Unverified[step.ID] && !record.Ready
	record.Ready = r.scheduler.proven(step.ID) && !record.Unverified
	if arm := r.plan.Step(step.ID, event.ActionArm); arm != nil && !r.scheduler.succeeded(arm) {
		record.Hash = ""
	}
	records[record.ID] = record
}

// sameAs leaves out what only speeds the next run up, which is not worth a write.
func (records recordSet) sameAs(before []state.Record) bool {
	return len(records) == len(before) && !slices.ContainsFunc(before, func(was state.Record) bool {
		is := records[was.ID]
		was.ResourceVersion, was.Seen, was.Origin = is.ResourceVersion, is.Seen, is.Origin
		return !reflect.DeepEqual(was, is)
	})
}

// lockLeft finds the Lease of a run that was killed before it wrote the inventory, or after it removed it.
func (r *run) lockLeft(ctx context.Context) bool {
	lease, _ := r.engine.client.Get(ctx, kube.At(kinds.Lease, r.engine.namespace, inventory.Prefix+r.Name))
	return lease != nil
}
