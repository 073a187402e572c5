package plan

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Peers says what the other bundles of one agent or platform declare, so that an object
// which moves between two of them is handed over whichever runs first.
type Peers struct {
	// Wanted holds the objects that the bundle no longer declares, and that have to stay.
	Wanted map[manifest.ID]bool
	// GivenUp holds the objects that another bundle has given up, and that still bear its label.
	GivenUp map[manifest.ID]bool
}

// spares keeps an object's record until its next owner has taken it, so that
// it is still pruned if that never happens.
func (p *Planner) spares(record *state.Record) bool {
	return p.mayExist(record.ID) && !record.Orphan && p.Snapshot.Peers.Wanted[record.ID] && !p.leavesToOthers(p.Snapshot.Live[record.ID])
}

func (p *Planner) givenUp(c claim.Claim, id manifest.ID) bool {
	return c.Tool == claim.Slipway && c.Namespace == p.Bundle.StateNamespace && p.Snapshot.Peers.GivenUp[id]
}

// PeerOf returns the other bundle of the same state namespace that declares a live object, or "". The object may be nil.
func PeerOf(bundle *Bundle, live *unstructured.Unstructured) string {
	if live == nil || wiring.Label(live, manifest.BundleLabel) == bundle.Name || wiring.Annotation(live, manifest.RetainedAnnotation) != "" {
		return ""
	}
	for _, c := range claim.Of(live, nil) {
		if c.Tool == claim.Slipway && c.Namespace == bundle.StateNamespace {
			return c.Name
		}
	}
	return ""
}

// HandOver drops the records of the objects that another bundle has taken in the same run, and reports whether there were any.
func (p *Planner) HandOver(records Records, taken func(manifest.ID) bool) (changed bool) {
	for _, id := range p.spared {
		if taken(id) {
			changed = records.replace(id, nil) || changed
		}
	}
	return changed
}
