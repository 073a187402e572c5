package engine

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
)

func (r *run) records() plan.Records { return plan.RecordsOf(r.stored.Records, r.catalog) }

// writeAhead records the revision, and every object that is about to be written.
func (r *run) writeAhead(ctx context.Context, planner *plan.Planner, p *plan.Plan) (err error) {
	changed := false
	if p.Operation.Applies() {
		if changed, err = r.stageRevision(ctx, planner, p); err != nil {
			return err
		}
	}
	if records := r.records(); planner.WriteAhead(records, p) || changed {
		return r.stored.save(ctx, records)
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
	changed, r.stored.Namespace = r.stored.Namespace != p.Namespace, p.Namespace
	if r.membership != nil && r.Read != nil {
		changed = r.stored.SetPlatform(r.membership.id, r.Options.DependsOn) || changed
	} else if r.Coordinator != nil {
		id, dependsOn, err := r.Coordinator.Platform(ctx)
		if err != nil {
			return false, err
		}
		changed = r.stored.SetPlatform(id, dependsOn) || changed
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
		charts = r.stored.State().RolledBack(charts, r.bundle.Digest)
	}
	added, err := r.stored.Stage(r.bundle.Digest, inventory.Contents{Objects: r.bundle.Objects(), Decrypted: r.input.Secrets}, charts, rollbackOf, time.Now())
	if err != nil {
		return false, err
	}
	return r.stored.SetHealthChecks(planner.Options.HealthCheckExprs) || changed || added, nil
}

// charts returns the records of the run's charts, which for a stored revision are that one's.
func (r *run) charts(ctx context.Context) ([]*state.Chart, error) {
	if r.revision == 0 {
		return r.input.Charts, nil
	}
	return r.stored.store.Charts(ctx, r.stored.Inventory, r.revision)
}

// beginTakeovers records the Helm releases, whose marks the run removes, and what they had deployed as a revision.
func (r *run) beginTakeovers(ctx context.Context, planner *plan.Planner, claims []claim.Claim) (err error) {
	var deployments []claim.Deployment
	for _, c := range claims {
		found, err := claim.Deployed(ctx, r.client, c)
		if err != nil {
			return err
		}
		if deployments = append(deployments, found...); !slices.Contains(r.stored.Takeovers, plan.ReleaseOf(c)) {
			r.stored.Takeovers = append(r.stored.Takeovers, plan.ReleaseOf(c))
		}
	}
	last, converged := &input.Input{}, r.stored.LastConverged()
	if converged != nil {
		if last, err = r.stored.revision(ctx, converged.Number); err != nil {
			return err
		}
	}
	charts := last.Charts
	for _, chart := range r.input.Charts {
		if chart.TakenOver != nil {
			charts = state.WithMissing([]*state.Chart{chart.TakenOver}, charts)
		}
	}
	before, err := planner.BeforeTakeover(last.Objects, deployments)
	if err != nil {
		r.events.Warn(event.Cause{ID: "no-way-back", Message: "what Helm had deployed cannot be recorded as a revision: " + err.Error(), Fix: "if this run fails, roll the release back with Helm"})
	}
	if before == nil || converged != nil && converged.Digest == before.Digest {
		return nil
	}
	if _, err := r.stored.Stage(before.Digest, inventory.Contents{Objects: before.Objects(), Decrypted: r.input.Secrets}, charts, 0, time.Now()); err != nil {
		return err
	}
	r.stored.Latest().Converged = true
	return nil
}

// writeBack records what the run did, or removes the inventory of a deleted bundle.
func (r *run) writeBack(ctx context.Context, planner *plan.Planner, p *plan.Plan, summary task.Summary, taken func(manifest.ID) bool) error {
	if p.Operation.Ends() && summary.Converged {
		return r.stored.store.Remove(ctx, r.stored.Inventory)
	}
	records := r.records()
	changed := planner.WriteBack(records, p, summary.Results)
	changed = planner.HandOver(records, taken) || changed
	if left := plan.TakeoversLeft(r.stored.Takeovers, p, summary.Results); len(left) < len(r.stored.Takeovers) {
		r.stored.Takeovers, changed = left, true
	}
	if latest := r.stored.Latest(); latest != nil && p.Operation != plan.Delete {
		if r.result.Revision = latest.Number; summary.Converged && p.Operation.Applies() {
			changed = r.stored.Converge(p.Unproven) || changed
		}
	}
	if !changed {
		return nil
	}
	return r.stored.save(ctx, records)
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
	stored  *storedBundle
	catalog *kinds.Catalog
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

	before, records := o.stored.Records, plan.RecordsOf(o.stored.Records, o.catalog)
	known := len(records)
	for _, orphan := range orphans {
		if _, found := records[orphan.ID]; !found {
			records[orphan.ID] = orphan
		}
	}
	if len(records) == known {
		return nil
	}
	err := o.stored.save(ctx, records)
	if err != nil {
		o.stored.Records = before
		o.enqueue(orphans)
	}
	return err
}
