package plan

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/merge"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Estimate returns the fields that a run would change in an item's live object, without asking
// the server. The definition is the CRD of a custom resource, and may be nil.
func (p *Planner) Estimate(item *Item, definition *crd.Definition) []event.FieldDiff {
	live := p.Live(item.ID)
	taken, _ := TakenOver(live)
	body, earlier, kept := p.Body(item, taken), p.earlier(item, taken), taken
	if m := p.Merge(item, taken, body); m != nil {
		kept = m.Without(m.From(merge.Drift))
	}
	if wiring.Is(item.ID, kinds.Secret) {
		earlier = nil // it may have stringData, which the body has as data
	}
	changes := func(declared *unstructured.Unstructured) []event.FieldDiff {
		after := merge.Applied(kept, merge.Canonical(declared), merge.Canonical(earlier))
		return Compare(live, afterEdits(item, taken, after))
	}
	if definition == nil {
		return changes(body)
	}
	// A change that is not there once the CRD's defaults are filled in is the removal of a default.
	withDefaults := changes(&unstructured.Unstructured{Object: definition.AsStored(item.Resource.Version, body.Object)})
	return slices.DeleteFunc(changes(body), func(f event.FieldDiff) bool {
		return f.After == "" && !slices.ContainsFunc(withDefaults, func(other event.FieldDiff) bool { return claim.Within(other.Path, f.Path) })
	})
}

// Changes returns the fields that a run would change in an item's live object, given what a dry-run made of it.
func (p *Planner) Changes(item *Item, definition *crd.Definition, applied *unstructured.Unstructured) []event.FieldDiff {
	live, estimate := p.Live(item.ID), p.Estimate(item, definition)
	taken, takesOver := TakenOver(live)
	touches := func(fields []event.FieldDiff, path string) bool {
		return slices.ContainsFunc(fields, func(f event.FieldDiff) bool { return claim.Within(f.Path, path) || claim.Within(path, f.Path) })
	}
	fields := comparison{undeclared: func(path string) bool { return !touches(estimate, path) }}.of(live, afterEdits(item, taken, applied))
	if !takesOver {
		return fields
	}
	// In a dry-run the other tool still manages its fields, so those that the manifest drops stay.
	return append(fields, slices.DeleteFunc(slices.Clone(estimate), func(f event.FieldDiff) bool { return f.After != "" || touches(fields, f.Path) })...)
}

// Rewritten returns the records of the objects whose earlier manifests a diff needs: those that a plan writes
// again. A hook that has been deleted or has yet to run gets a record without a hash, which asks for its latest manifest.
func (p *Planner) Rewritten(plan *Plan) map[manifest.ID]*state.Record {
	records := map[manifest.ID]*state.Record{}
	for _, step := range plan.Steps {
		item, record := p.byID[step.ID], p.records[step.ID]
		switch {
		case step.Action != event.ActionApply || !step.Writes():
		case record != nil && record.Hash != "" && (item.Hook != nil || step.Change == event.Update || step.Change == event.Recreate):
			records[step.ID] = record
		case item.Hook != nil:
			records[step.ID] = &state.Record{}
		}
	}
	return records
}

// RepeatsHook reports whether an apply step creates a hook that a stored revision has too.
func (p *Planner) RepeatsHook(step *Step) bool {
	return p.byID[step.ID].Hook != nil && p.Snapshot.Earlier[step.ID] != nil && (step.Change == event.Create || step.Change == event.Recreate)
}

// HookChanges returns the fields in which such a hook differs from that revision's.
func (p *Planner) HookChanges(item *Item) []event.FieldDiff {
	return Compare(merge.Canonical(p.Snapshot.Earlier[item.ID]), merge.Canonical(item.Content()))
}

// ForDiff is ForReview with one warning for all the rights that are lacking. A reviewer lacks them all.
func (p *Plan) ForDiff() *Plan {
	review := p.invalidAsRefusals()
	lacksRight := func(cause event.Cause) bool { return cause.ID == event.IDForbidden }
	if !slices.ContainsFunc(review.Refusals, lacksRight) {
		return review
	}
	review = review.With([]event.Cause{{
		ID:      event.IDForbidden,
		Message: "you may not make all of these changes, so they were compared without a dry-run: what an admission webhook would change or deny is not shown",
	}}, nil)
	review.Refusals = slices.DeleteFunc(review.Refusals, lacksRight)
	return review
}
