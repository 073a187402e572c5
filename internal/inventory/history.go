package inventory

import (
	"context"
	"errors"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
)

// History returns what charts are told of a bundle. It reads each part of the latest revision
// once, when a chart asks for it. Damage is no error, since it must not stop its own fix.
func (s *Store) History(inv *Inventory) state.History {
	h := state.History{Bundle: inv.State()}
	latest := h.Latest()
	if latest.Number == 0 {
		return h
	}
	h.Charts = once(func(ctx context.Context) ([]*state.Chart, error) {
		charts, err := s.Charts(ctx, inv, latest.Number)
		if _, damaged := errors.AsType[*Unreadable](err); !damaged {
			return charts, err
		}
		for _, summary := range latest.Charts {
			charts = append(charts, &state.Chart{ChartSummary: summary})
		}
		return charts, nil
	})
	h.Objects = once(func(ctx context.Context) ([]*manifest.Object, error) {
		objects, err := s.Manifests(ctx, inv, latest.Number)
		if _, damaged := errors.AsType[*Unreadable](err); damaged {
			return nil, nil
		}
		return objects, err
	})
	return h
}

// once keeps the first result of read that is no error.
func once[T any](read func(context.Context) (T, error)) func(context.Context) (T, error) {
	var result T
	var done bool
	return func(ctx context.Context) (_ T, err error) {
		if !done {
			result, err = read(ctx)
			done = err == nil
		}
		return result, err
	}
}
