package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Peers says what the other bundles of one agent declare, so that an object
// which moves between two of them is handed over whichever runs first.
type Peers interface {
	// Wants reports whether an object that the bundle no longer declares has to stay.
	Wants(id manifest.ID) bool
	// Yields reports whether another bundle has given up an object that still bears its label.
	Yields(bundle string, id manifest.ID) bool
}

func (d *Draft) peerWants(id manifest.ID) bool {
	return d.Options.Peers != nil && d.Options.Peers.Wants(id)
}

// spares keeps an object's record until its next owner has taken it, so that
// it is still pruned if that never happens.
func (d *Draft) spares(record *state.Record) bool {
	return d.mayExist(record.ID) && !record.Orphan && d.peerWants(record.ID)
}

func (d *Draft) yielded(c claim.Claim, id manifest.ID) bool {
	return d.Options.Peers != nil && c.Tool == claim.Slipway && c.Namespace == d.Bundle.StateNamespace && d.Options.Peers.Yields(c.Name, id)
}

// sparedInside returns an object on its way to a peer that a container holds.
func (d *Draft) sparedInside(holds func(manifest.ID) bool) (manifest.ID, bool) {
	if i := slices.IndexFunc(d.spared, holds); i >= 0 {
		return d.spared[i], true
	}
	return manifest.ID{}, false
}
