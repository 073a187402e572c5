package examine

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/inventory"
)

const readState = "read the state of Slipway's bundles"

// bundles finds what runs have left half done, and the objects that fail their health checks.
func (x *examiner) bundles(ctx context.Context, namespace string) findings {
	store := inventory.NewStore(x.client, namespace)
	summaries, err := store.List(ctx)
	x.survey.note(readState, err)
	found := make([]findings, len(summaries))
	each(summaries, func(i int, summary event.Summary) {
		bundle := diagnose.Bundle{Summary: summary, StateNamespace: namespace}
		if summary.Cause == nil {
			inv, err := store.Load(ctx, bundle.Name)
			if inv != nil {
				found[i], err = x.unhealthy(ctx, inv), readLastRun(ctx, store, inv, &bundle)
			}
			x.survey.note(readState, err)
		}
		found[i] = append(found[i], runCheck(ctx, x, func(s *diagnose.Snapshot) findings { return diagnose.LastRun(s, bundle) })...)
	})
	return slices.Concat(found...)
}

func (x *examiner) unhealthy(ctx context.Context, inv *inventory.Inventory) findings {
	found, err := HealthChecks(ctx, x.client, x.survey.world.Catalog(), inv)
	x.survey.note("read the objects that have a health check", err)
	return append(found, x.unready(ctx, inv.Records)...)
}

func readLastRun(ctx context.Context, store *inventory.Store, inv *inventory.Inventory, bundle *diagnose.Bundle) (err error) {
	for _, record := range inv.Records {
		// An apply that takes the bundle back leaves the records of hooks and retained objects as they are.
		if !record.Hook && !record.Retained {
			bundle.ReleasedTo = cmp.Or(bundle.ReleasedTo, record.ReleasedTo)
		}
		if record.Orphan {
			bundle.Orphans = append(bundle.Orphans, record.ID)
		}
	}
	bundle.Hooks = inv.State().PendingHooks()
	bundle.Holder, err = store.Holder(ctx, bundle.Name)
	return err
}
