package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
)

func (r *run) records() plan.Records { return plan.RecordsOf(r.inventory.Records, r.catalog) }

func (r *run) save(ctx context.Context, records plan.Records) error {
	r.inventory.Records = records.Sorted()
	return r.store.Save(ctx, r.inventory)
}

// writeAhead records the revision, and every object that is about to be written.
func (r *run) writeAhead(ctx context.Context, planner *plan.Planner, p *plan.Plan) (err error) {
	changed := false
	if p.Operation.Applies() {
		if changed, err = r.stageRevision(ctx, planner, p); err != nil {
			return err
		}
	}
	if records := r.records(); planner.WriteAhead(records, p) || changed {
		return r.save(ctx, records)
	}
	return nil
}

// stageRevision adds the run's revision to the inventory, unless that is the
// latest, and reports whether there is anything new to save.
func (r *run) stageRevision(ctx context.Context, planner *plan.Planner, p *plan.Plan) (changed bool, _ error) {
	rollbackOf := 0
	if p.Operation == plan.Rollback {
		rollbackOf = r.revision
	}
	changed, r.inventory.Namespace = r.inventory.Namespace != p.Namespace, p.Namespace
	if r.membership != nil && r.Read != nil {
		changed = r.inventory.SetPlatform(r.membership.id, r.Options.DependsOn) || changed
	} else if r.Coordinator != nil {
		id, dependsOn, err := r.Coordinator.Platform(ctx)
		if err != nil {
			return false, err
		}
		changed = r.inventory.SetPlatform(id, dependsOn) || changed
	}
	if claims := plan.OfHelm(p.Takeovers()); len(claims) > 0 {
		if err := r.beginTakeovers(ctx, planner, claims); err != nil {
			return false, err
		}
		changed = true
	}
	charts, err := r.charts(ctx)
	if err != nil {
		return false, err
	} else if p.Operation == plan.Rollback {
		charts = r.inventory.State().RolledBack(charts, r.bundle.Digest)
	}
	added, err := r.inventory.Stage(r.bundle.Digest, inventory.Contents{Objects: r.bundle.Objects(), Decrypted: r.input.Secrets}, charts, rollbackOf, time.Now())
	if err != nil {
		return false, err
	}
	return r.inventory.SetHealthChecks(planner.Options.HealthCheckExprs) || changed || added, nil
}

// charts returns the records of the run's charts, which for a stored revision are that one's.
func (r *run) charts(ctx context.Context) ([]*state.Chart, error) {
	if r.revision == 0 {
		return r.input.Charts, nil
	}
	return r.store.Charts(ctx, r.inventory, r.revision)
}

// beginTakeovers records the Helm releases, whose marks the run removes, and what they had deployed as a revision.
func (r *run) beginTakeovers(ctx context.Context, planner *plan.Planner, claims []claim.Claim) (err error) {
	var deployments []claim.Deployment
	for _, c := range claims {
		found, err := claim.Deployed(ctx, r.client, c)
		if err != nil {
			return err
		}
		if deployments = append(deployments, found...); !slices.Contains(r.inventory.Takeovers, plan.ReleaseOf(c)) {
			r.inventory.Takeovers = append(r.inventory.Takeovers, plan.ReleaseOf(c))
		}
	}
	var objects []*manifest.Object
	var charts []*state.Chart
	converged := r.inventory.LastConverged()
	if converged != nil {
		if objects, err = r.store.Manifests(ctx, r.inventory, converged.Number); err != nil {
			return err
		}
		if charts, err = r.store.Charts(ctx, r.inventory, converged.Number); err != nil {
			return err
		}
	}
	for _, chart := range r.input.Charts {
		if chart.TakenOver != nil {
			charts = state.WithMissing([]*state.Chart{chart.TakenOver}, charts)
		}
	}
	before, err := planner.BeforeTakeover(objects, deployments)
	if err != nil {
		r.events.Warn(event.Cause{ID: "no-way-back", Message: "what Helm had deployed cannot be recorded as a revision: " + err.Error(), Fix: "if this run fails, roll the release back with Helm"})
	}
	if before == nil || converged != nil && converged.Digest == before.Digest {
		return nil
	}
	if _, err := r.inventory.Stage(before.Digest, inventory.Contents{Objects: before.Objects(), Decrypted: r.input.Secrets}, charts, 0, time.Now()); err != nil {
		return err
	}
	r.inventory.Latest().Converged = true
	return nil
}

// writeBack records what the run did, or removes the inventory of a deleted bundle.
func (r *run) writeBack(ctx context.Context, planner *plan.Planner, p *plan.Plan, summary task.Summary, taken func(manifest.ID) bool) error {
	if p.Operation.Ends() && summary.Converged {
		return r.store.Remove(ctx, r.inventory)
	}
	records := r.records()
	changed := planner.WriteBack(records, p, summary.Results)
	changed = planner.HandOver(records, taken) || changed
	if left := plan.TakeoversLeft(r.inventory.Takeovers, p, summary.Results); len(left) < len(r.inventory.Takeovers) {
		r.inventory.Takeovers, changed = left, true
	}
	if latest := r.inventory.Latest(); latest != nil && p.Operation != plan.Delete {
		if r.result.Revision = latest.Number; summary.Converged && p.Operation.Applies() {
			changed = r.inventory.Converge(p.Unproven) || changed
		}
	}
	if !changed {
		return nil
	}
	return r.save(ctx, records)
}

// takenObjects tells which objects some bundle of the run has applied as its own.
func takenObjects(summaries []task.Summary) func(manifest.ID) bool {
	taken := sync.OnceValue(func() map[manifest.ID]bool {
		ids := map[manifest.ID]bool{}
		for _, summary := range summaries {
			for _, result := range summary.Results {
				if result.Done && result.Record != nil {
					ids[result.Record.ID] = true
				}
			}
		}
		return ids
	})
	return func(id manifest.ID) bool { return taken()[id] }
}

// An orphanRecorder lets the next run delete the children that this one is about to orphan.
type orphanRecorder struct {
	run *run
	// The steps that come while one is saving share the next save.
	saving, queueing sync.Mutex
	queue            []state.Record
}

func (o *orphanRecorder) enqueue(orphans []state.Record) {
	o.queueing.Lock()
	defer o.queueing.Unlock()
	o.queue = append(o.queue, orphans...)
}

func (o *orphanRecorder) record(ctx context.Context, orphans []state.Record) error {
	if len(orphans) == 0 {
		return nil
	}
	o.enqueue(orphans)
	o.saving.Lock()
	defer o.saving.Unlock()
	o.queueing.Lock()
	orphans, o.queue = o.queue, nil
	o.queueing.Unlock()

	before, records := o.run.inventory.Records, o.run.records()
	known := len(records)
	for _, orphan := range orphans {
		if _, found := records[orphan.ID]; !found {
			records[orphan.ID] = orphan
		}
	}
	if len(records) == known {
		return nil
	}
	err := o.run.save(ctx, records)
	if err != nil {
		o.run.inventory.Records = before
		o.enqueue(orphans)
	}
	return err
}
