package engine

import (
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/state"
)

// addTests adds the tests of its charts to an input that is a stored revision.
func (j *job) addTests(ctx context.Context) error {
	charts, err := j.Store().Charts(ctx, j.inventory, j.revision)
	if err != nil {
		return err
	}
	tests, err := state.Tests(charts)
	for _, chart := range charts {
		j.input.Secrets = slices.Concat(j.input.Secrets, chart.Secrets, redact.Credentials(chart.Values))
	}
	j.input.Objects = plan.WithTests(j.input.Objects, tests, j.input.Namespace)
	return err
}
