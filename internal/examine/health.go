package examine

import (
	"context"
	"path"
	"slices"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// HealthChecks returns a finding for each object of a bundle that does not pass the health
// checks of its latest revision. It leaves out hooks, and what the user exempted from waiting.
func HealthChecks(ctx context.Context, c *cluster.Client, catalog *kinds.Catalog, inv *inventory.Inventory) ([]*diagnose.Finding, error) {
	checks, _ := ready.Compile(inv.State().Latest().HealthCheckExprs) // a mistake shows in the verdict
	records := slices.DeleteFunc(slices.Clone(inv.Records), func(r state.Record) bool {
		return !checks.Has(r.ID) || r.Hook || r.Unverified || r.Orphan || r.Retained || r.HeldBack
	})
	found, err := cluster.Map(records, func(record state.Record) (f *diagnose.Finding, err error) {
		var live *object
		if r, served := catalog.Served(record.ID.GroupKind(), path.Base(checks.Declared(record.ID).APIVersion)); served {
			live, err = c.Get(ctx, kube.At(r, record.ID.Namespace, record.ID.Name))
		}
		switch {
		case live != nil:
			f = diagnose.Health(inv.Bundle, record, checks.Judge(live, nil))
		case err == nil && (!record.Ready || !wiring.Is(record.ID, kinds.Job)): // a finished Job may expire
			f = diagnose.Health(inv.Bundle, record, ready.Verdict{Phase: ready.Unhealthy, Message: "it does not exist"})
		}
		return f, err
	})
	return slices.DeleteFunc(found, func(f *diagnose.Finding) bool { return f == nil }), err
}
