package diagnose

import (
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
)

// Health finds an object of a bundle that does not pass its health check. One that
// has not been ready yet, and has not failed, is only a risk.
func Health(bundle string, record state.Record, verdict ready.Verdict) *Finding {
	if verdict.Phase == ready.Ready {
		return nil
	}
	f := found(Unhealthy, record.ID, "%s of bundle %s is not healthy: %s", record.ID, bundle, shorten(verdict.Message)).
		fix("see its status and events with").run(kubectl("describe", record.ID))
	if f.File, f.Line = record.Origin.File, record.Origin.Line; verdict.Phase != ready.Unhealthy && !record.Ready {
		f.asRisk()
	}
	return f
}
