package plan

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// NewRecord returns what is recorded of an item before its write is known to
// have happened: where it is declared, and all that a later prune has to know.
func (p *Planner) NewRecord(item *Item, change event.Change) state.Record {
	earlier := cmp.Or(p.records[item.ID], &state.Record{})
	record := state.Record{
		ID: item.ID, UID: earlier.UID, Hook: item.Hook != nil, Origin: item.Origin, Source: cmp.Or(item.Source, earlier.Source),
		Adopted: p.adopts(item, change, earlier), Values: earlier.Values, Generated: p.generatedKeys(item, earlier), Claims: earlier.Claims,
	}
	switch {
	case len(item.Generated) > 0:
		record.Values = state.Generated
	case record.Values == "" && p.Bundle.Sources != nil && wiring.Is(item.ID, kinds.Secret):
		record.Values = state.Declared
	}
	if wiring.Is(item.ID, kinds.ConfigMap) {
		record.Keys = filledKeys(item.Content())
	}
	record.Claims = p.ClaimsUsedWith(&record)
	return record
}

// WrittenRecord returns the record of an object as it was written, or found unchanged. The object is nil for a Job that is gone.
func (p *Planner) WrittenRecord(item *Item, change event.Change, object *unstructured.Unstructured) state.Record {
	record := p.NewRecord(item, change)
	if earlier := p.records[item.ID]; change != event.Unchanged {
		record.Seen = Seen(object)
	} else if earlier != nil {
		record.Seen, record.ResourceVersion, record.Ready, record.Unverified = earlier.Seen, earlier.ResourceVersion, earlier.Ready, earlier.Unverified
	}
	if earlier := p.records[item.ID]; earlier != nil && object != nil && earlier.UID == object.GetUID() {
		record.NoStatus = earlier.NoStatus
	}
	if record.Hash = item.Hash; object != nil {
		record.UID, record.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	}
	if p.UsesInstalled(item, object) {
		record.Seen, record.ResourceVersion = "", "" // either would prove that the object is as declared
	}
	return record
}

// adopts reports whether an item's object was there before the bundle had it.
func (p *Planner) adopts(item *Item, change event.Change, earlier *state.Record) bool {
	live := p.Snapshot.Live[item.ID]
	switch {
	case change == event.Create:
		return false
	case live == nil:
		return earlier.Adopted || change == event.Adopt
	}
	return earlier.Adopted || earlier.UID != live.GetUID() && !p.owns(item.ID, live) && (len(p.otherUsers(live)) == 0 || len(p.Claims(item, live)) > 0)
}

// retainedRecord returns the record of an object that a prune leaves in the bundle.
func (p *Planner) retainedRecord(record state.Record) state.Record {
	record.Retained, record.Claims = true, p.ClaimsUsedWith(&record)
	return record
}

// A Result is how one step of a run ended.
type Result struct {
	Done bool
	// Failed is true for a step that was started and given up.
	Failed bool
	// Change is what was done to its object.
	Change  event.Change
	Message string
	// Kept says why a delete step left its object, and Retained that it stays in the bundle.
	Kept     *event.Cause
	Retained bool
	// Unverified is true if it ended without the proof that it was after.
	Unverified bool
	// NoStatus is set by a wait, as in state.Record.
	NoStatus int64
	// Record is that of the object as the step applied it. It is nil for one that the bundle does not own.
	Record *state.Record
}

// Records are those of an inventory, by their objects.
type Records map[manifest.ID]state.Record

// RecordsOf indexes records, once they are normalized.
func RecordsOf(records []state.Record, catalog *kinds.Catalog) Records {
	byID := make(Records, len(records))
	for _, record := range Normalize(records, catalog) {
		byID[record.ID] = record
	}
	return byID
}

// Sorted returns the records as they are stored.
func (r Records) Sorted() []state.Record {
	sorted := slices.AppendSeq(make([]state.Record, 0, len(r)), maps.Values(r))
	slices.SortFunc(sorted, state.Record.Compare)
	return sorted
}

// WriteAhead records each object that a plan is about to write, orphan or leave undeclared, and reports whether
// that is news. A written object has no hash: after a kill, nobody knows which of its versions the cluster has.
func (p *Planner) WriteAhead(records Records, plan *Plan) (changed bool) {
	for _, step := range plan.Steps {
		switch {
		case step.Refusal != nil:
		case step.Action == event.ActionApply && step.Writes() && !p.byID[step.ID].CreateOnly:
			records[step.ID], changed = p.NewRecord(p.byID[step.ID], step.Change), true
		case step.Action == event.ActionUnmark && step.NextOwner.Manager != "":
			record := records[step.ID]
			record.ReleasedTo = p.releasedTo()
			changed = records.replace(step.ID, &record) || changed
		case step.Record != nil && step.Record.Orphan:
			records[step.ID], changed = *step.Record, true
		}
	}
	for _, record := range p.awaitingPrune() {
		changed = records.replace(record.ID, &record) || changed
	}
	// What makes way may be put back under another UID. Without a hash, its record goes by the bundle's marks.
	for _, step := range plan.Steps {
		if record := records[step.ID]; step.Action == event.ActionYield && step.Refusal == nil && record.Hash != "" {
			record.Hash = ""
			records[step.ID], changed = record, true
		}
	}
	return changed
}

// WriteBack records how a plan's steps ended, and reports whether that is worth a save. Until
// a removal is complete its records stay, since the descendants of what is gone are known by them.
func (p *Planner) WriteBack(records Records, plan *Plan, results []Result) (changed bool) {
	converged := !slices.ContainsFunc(results, func(r Result) bool { return !r.Done })
	index, unverified := plan.Index(), sets.New(plan.Unverified...)
	for i, step := range plan.Steps {
		switch {
		case !results[i].Done:
		case results[i].Retained:
			changed = records.replace(step.ID, new(p.retainedRecord(records[step.ID]))) || changed
		case step.Action == event.ActionApply:
			changed = records.replace(step.ID, appliedRecord(step, index, results, unverified.Has(step.ID))) || changed
		case step.Action == event.ActionDelete && (p.byID[step.ID] == nil && converged || step.Record == nil):
			changed = records.replace(step.ID, nil) || changed
		}
	}
	for id, record := range records {
		if converged && record.Orphan && p.records[id] == nil {
			changed = records.replace(id, nil) || changed
		}
	}
	return p.noteHooks(records, plan, results) || changed
}

// appliedRecord adds to an applied object's record what its later steps have shown.
func appliedRecord(apply *Step, index Index, results []Result, exempt bool) *state.Record {
	applied, proven, arm := results[apply.Index].Record, true, index.Step(apply.ID, event.ActionArm)
	if applied == nil {
		return nil
	}
	for _, step := range []*Step{index.Step(apply.ID, event.ActionWait), index.Step(apply.ID, event.ActionProbe), arm} {
		proven = proven && (step == nil || results[step.Index].Done)
	}
	record := *applied
	if arm != nil {
		if record = *cmp.Or(results[arm.Index].Record, applied); !results[arm.Index].Done {
			record.Hash = ""
		}
	}
	if wait := index.Step(apply.ID, event.ActionWait); wait != nil && results[wait.Index].Done {
		record.NoStatus = results[wait.Index].NoStatus
	}
	// Only an unchanged object brings its readiness from an earlier run.
	record.Unverified = exempt && !record.Ready && index.Step(apply.ID, event.ActionProbe) == nil
	record.Ready = proven && !record.Unverified
	return &record
}

// replace puts a record, or none, in the place of an object's. It reports whether
// they differ in more than what only speeds the next run up, which is not worth a save.
func (r Records) replace(id manifest.ID, next *state.Record) bool {
	was, had := r[id]
	if next == nil || next.ID != id {
		delete(r, id)
	}
	if next == nil {
		return had
	}
	r[next.ID] = *next
	was.ResourceVersion, was.Seen, was.Origin = next.ResourceVersion, next.Seen, next.Origin
	return !reflect.DeepEqual(&was, next)
}

// RollbackTarget returns the revision that a rollback applies, or false if there is none.
// Number 0 asks for the last one before the latest that converged.
func RollbackTarget(recorded state.Bundle, number int) (state.Revision, bool) {
	latest := recorded.Latest()
	earlier := recorded.Revisions[:max(len(recorded.Revisions)-1, 0)]
	if number == 0 && latest.RollbackOf != 0 && !latest.Converged {
		return latest, true // a rollback that was cut short is finished, not rolled back in its turn
	}
	for _, revision := range slices.Backward(recorded.Revisions) {
		if revision.Number == number || number == 0 && revision.Converged && revision.Number != latest.Number {
			return revision, true
		}
	}
	if number != 0 || len(earlier) == 0 {
		return state.Revision{}, false
	}
	return earlier[len(earlier)-1], true
}

// TakeoversLeft returns the Helm releases that no step of a run has retired.
func TakeoversLeft(releases []state.Release, plan *Plan, results []Result) []state.Release {
	left := slices.Clone(releases)
	for i, step := range plan.Steps {
		if step.Action == event.ActionRetire && results[i].Done {
			for _, c := range OfHelm(step.Claims) {
				left = slices.DeleteFunc(left, func(release state.Release) bool { return release == ReleaseOf(c) })
			}
		}
	}
	return left
}
