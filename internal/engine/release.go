package engine

import (
	"context"
	"fmt"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/preflight"
)

// planRelease plans to let go of the bundle.
func (j *job) planRelease(ctx context.Context) (draft, error) {
	planner, err := j.planner(ctx)
	if err == nil && j.Options.ToHelm && j.revision != 0 {
		err = observeHelm(ctx, j.client, j.stored, j.revision, planner.Snapshot)
	}
	if err != nil {
		return draft{}, err
	}
	p, err := preflight.Check(ctx, j.client, planner, planner.BuildRelease())
	return draft{planner, p}, err
}

// observeHelm adds a revision's charts to a snapshot, each with what Helm has stored under its release's name.
func observeHelm(ctx context.Context, client *cluster.Client, stored *storedBundle, revision int, snapshot *plan.Snapshot) error {
	charts, err := stored.store.Charts(ctx, stored.Inventory, revision)
	for _, chart := range charts {
		records, err := claim.HelmRecords(ctx, client, chart.Namespace, chart.Release)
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
