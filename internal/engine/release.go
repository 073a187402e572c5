package engine

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/preflight"
)

// planRelease plans to let go of the bundle.
func (j *job) planRelease(ctx context.Context) (*plan.Planner, *plan.Plan, error) {
	planner, err := j.planner(ctx)
	if err == nil && j.Options.ToHelm && j.revision != 0 {
		err = j.observeHelm(ctx, planner.Snapshot)
	}
	if err != nil {
		return nil, nil, j.redactor.Error(err)
	}
	p, err := preflight.Check(ctx, j.client, planner, planner.BuildRelease())
	return planner, p, j.redactor.Error(err)
}

// observeHelm adds the revision's charts to a snapshot, each with what Helm has stored under its release's name.
func (j *job) observeHelm(ctx context.Context, snapshot *plan.Snapshot) error {
	charts, err := j.stored.store.Charts(ctx, j.stored.Inventory, j.revision)
	for _, chart := range charts {
		records, err := claim.HelmRecords(ctx, j.client, chart.Namespace, chart.Release)
		if err != nil {
			return fmt.Errorf("cannot read Helm's records of release %s/%s: %w", chart.Namespace, chart.Release, err)
		}
		for _, record := range records {
			snapshot.Live[manifest.IDOf(record)] = record
		}
		snapshot.HelmReleases = append(snapshot.HelmReleases, plan.HelmRelease{Chart: chart, Records: records})
	}
	return err
}
