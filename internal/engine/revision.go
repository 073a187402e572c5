package engine

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
)

// stageRevision adds the run's revision to the inventory, unless that is the
// latest, and reports whether there is anything new to save.
func (r *run) stageRevision(ctx context.Context) (changed bool, err error) {
	rollbackOf := 0
	if r.plan.Options.Operation == plan.Rollback {
		rollbackOf = r.Revision
	}
	changed = r.inventory.Namespace != r.plan.Namespace()
	r.inventory.Namespace = r.plan.Namespace()
	if claims := r.plan.HelmTakeovers(); len(claims) > 0 {
		if err := r.beginTakeovers(ctx, claims); err != nil {
			return false, err
		}
		changed = true
	}
	added, err := r.inventory.Stage(r.bundle.Digest, r.bundle.Objects(), rollbackOf, time.Now(), r.input.Secrets...)
	return changed || added, err
}

// beginTakeovers records the Helm releases, whose marks the run removes, and what they had deployed as a revision.
func (r *run) beginTakeovers(ctx context.Context, claims []claim.Claim) (err error) {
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
	converged := r.inventory.LastConverged()
	if converged != nil {
		if objects, err = r.store.Manifests(ctx, r.inventory, converged.Number); err != nil {
			return err
		}
	}
	before, err := r.plan.BeforeTakeover(objects, deployments)
	if err != nil {
		r.warn(event.Cause{ID: "no-way-back", Message: "what Helm had deployed cannot be recorded as a revision: " + err.Error(), Fix: "if this run fails, use helm rollback"})
	}
	if before == nil || converged != nil && converged.Digest == before.Digest {
		return nil
	}
	if _, err := r.inventory.Stage(before.Digest, before.Objects(), 0, time.Now(), r.input.Secrets...); err != nil {
		return err
	}
	r.inventory.Latest().Converged = true
	return nil
}

func (r *run) endTakeovers(claims []claim.Claim) {
	r.inventory.Takeovers = slices.DeleteFunc(slices.Clone(r.inventory.Takeovers), func(release state.Release) bool {
		return slices.ContainsFunc(claims, func(c claim.Claim) bool { return c.Tool == claim.Helm && plan.ReleaseOf(c) == release })
	})
}
