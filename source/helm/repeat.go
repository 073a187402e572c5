package helm

import (
	"context"
	"maps"
)

// callsToRepeat returns the values that the release generated in the render which this one is to be compared with.
func (r *renderer) callsToRepeat() (calls []*call) {
	for _, record := range r.target.Like {
		if record.Release == r.release.name {
			calls = append(calls, previous{record: record}.calls()...)
		}
	}
	return calls
}

// renderRepeating gives each generator the earlier result that landed in the same place, or else that of the same call. Unlike
// an upgrade, it also repeats the values that are meant to change with every render, so that only a change of the input shows.
func (r *renderer) renderRepeating(ctx context.Context, earlier []*call) (*rendering, error) {
	first, err := r.renderLocated(ctx, r.setting, nil)
	if err != nil {
		return nil, err
	}
	known := results{}
	for _, c := range earlier {
		known[c.CallID] = c.record()
	}
	maps.Copy(known, keep(first, earlier, r.release.namespace))
	return r.renderLocated(ctx, r.setting, known)
}
