package plan

import (
	"cmp"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// NewRecord returns what is recorded of an item before its write is known to
// have happened: where it is declared, and all that a later prune has to know.
func (d *Draft) NewRecord(item *Item, change event.Change) state.Record {
	earlier := cmp.Or(d.records[item.ID], &state.Record{})
	record := state.Record{
		ID: item.ID, UID: earlier.UID, Hook: item.Hook != nil, Origin: item.Origin, Source: cmp.Or(item.Source, earlier.Source),
		Adopted: d.adopts(item, change, earlier), Values: earlier.Values, Claims: earlier.Claims,
	}
	switch {
	case item.Generated:
		record.Values = state.Generated
	case record.Values == "" && d.Bundle.Sources != nil && wiring.Is(item.ID, kinds.Secret):
		record.Values = state.Declared
	}
	record.Claims = d.ClaimsUsedWith(&record)
	return record
}

// adopts reports whether an item's object was there before the bundle had it.
func (d *Draft) adopts(item *Item, change event.Change, earlier *state.Record) bool {
	live := d.Snapshot.Live[item.ID]
	switch {
	case change == event.Create:
		return false
	case live == nil:
		return earlier.Adopted || change == event.Adopt
	}
	return earlier.Adopted || earlier.UID != live.GetUID() && !d.owns(item.ID, live)
}

// RetainedRecord returns the record of an object that a prune leaves in the bundle.
func (d *Draft) RetainedRecord(record state.Record) state.Record {
	record.Retained, record.Claims = true, d.ClaimsUsedWith(&record)
	return record
}
