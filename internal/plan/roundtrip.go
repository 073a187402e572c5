package plan

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// movesStorage reports whether the write of a CRD changes its storage version, after any migration that precedes it.
func movesStorage(live, desired *crd.Definition) bool {
	m, migrates := migration(live, desired)
	return desired.Storage() != live.Storage() && (!migrates || m.To != desired.Storage())
}

// addRoundTrip has a CRD's objects converted to its new storage version and back, before storage moves.
//
// Where the new backend starts without the new version, that comes before the version is served as well:
// a controller that writes an object in it would make the loss before the step could see it.
func (p *builder) addRoundTrip(item *Item, live, desired *crd.Definition) {
	if !movesStorage(live, desired) || !desired.Converts && crd.SameSchemas(desired) {
		return
	}
	id := item.ID
	step := p.add(id, event.ActionRoundTrip, fmt.Sprintf("check that the objects of %s lose nothing when they are stored as %s", id.Name, desired.Storage()))
	reason := "the objects of " + id.Name + " checked for data loss in " + desired.Storage()
	p.Step(id, event.ActionApply).need(step, wiring.Phase, reason)
	step.need(p.Step(id, event.ActionCheck), wiring.Phase, "the objects of "+id.Name+" readable")
	step.need(p.Step(id, event.ActionMigrate), wiring.Phase, "the old versions of "+id.Name+" removed")
	for _, e := range wiring.Endpoints(item.Content()) {
		if e.URL != "" {
			step.need(p.Step(id, event.ActionProbe), wiring.Phase, e.String()+" responding, with its CA")
			continue
		}
		p.afterBackend(step, e, false, "which converts the new versions")
		p.Step(id, event.ActionWire).needUnless(edge{Step: step, Reason: reason, Unless: wiring.IDs(p.World.Backends(e)), tier: wiring.Upgrade})
	}
}

// migrationConverts reports whether a migration may take objects out of another version that differs.
func migrationConverts(live *crd.Definition, m Migration) bool {
	return slices.ContainsFunc(live.Stored, func(name string) bool { return name != m.To }) && (live.Converts || !crd.SameSchemas(live))
}

// RoundTripCRDs returns the forms of an item's CRD, live and declared, by whose conversion a plan's steps check its objects.
func (p *Planner) RoundTripCRDs(steps Index, item *Item) (forms []*unstructured.Unstructured) {
	if steps.Step(item.ID, event.ActionMigrate) != nil {
		live := p.Live(item.ID)
		if migrationConverts(readCRD(live), p.Migration(item.ID, live)) {
			forms = append(forms, live)
		}
	}
	if steps.Step(item.ID, event.ActionRoundTrip) != nil {
		forms = append(forms, item.Content())
	}
	return forms
}

// Supersedes reports whether the run itself writes a custom resource anew, or deletes it.
func (p *Planner) Supersedes(object *unstructured.Unstructured) bool {
	id := manifest.IDOf(object)
	return p.World.Object(id) != nil || p.Record(id) != nil && p.Removes() || p.GoesWithOthers(id, object.GetUID(), object)
}
