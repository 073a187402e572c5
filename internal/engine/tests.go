package engine

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
)

// addTests adds the tests of a revision's charts to the input that holds its objects.
func (s *storedBundle) addTests(ctx context.Context, revision int, in *input.Input) error {
	charts, err := s.store.Charts(ctx, s.Inventory, revision)
	if err != nil {
		return err
	}
	tests, err := state.Tests(charts)
	for _, chart := range charts {
		in.Secrets = slices.Concat(in.Secrets, chart.Secrets, redact.Credentials(chart.Values))
	}
	in.Objects = plan.WithTests(in.Objects, tests, in.Namespace)
	return err
}
