package fleet

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// Health sums up the named bundles, in that order. The status is nil if the cluster could not be checked.
func Health(names []string, status *event.PlatformStatus) []event.BundleHealth {
	all := make([]event.BundleHealth, len(names))
	for i, name := range names {
		if status == nil {
			all[i] = event.BundleHealth{Name: name, State: event.BundleUnknown}
		} else if at := slices.IndexFunc(status.Bundles, func(s event.Status) bool { return s.Bundle.Name == name }); at >= 0 {
			all[i] = healthOf(&status.Bundles[at])
		} else {
			all[i] = event.BundleHealth{Name: name, State: event.BundleNotInstalled}
		}
	}
	return all
}

// Unhealthy returns those of the named bundles that are not healthy, or have drifted.
func Unhealthy(names []string, status *event.PlatformStatus) []event.BundleHealth {
	return slices.DeleteFunc(Health(names, status), event.BundleHealth.Sound)
}

func healthOf(status *event.Status) event.BundleHealth {
	latest := status.Bundle.Latest
	health := event.BundleHealth{Name: status.Bundle.Name, State: event.BundleHealthy, Revision: latest.Number, Charts: latest.Charts, LockedBy: status.LockedBy}
	if !latest.Converged {
		health.State = event.BundleIncomplete
	}
	for _, outcome := range status.Objects {
		switch outcome.State {
		case event.StateReady, event.StateUnverified, event.StateKept:
			continue
		case event.StateDrifted:
			health.Drifted++
		default:
			health.State = event.BundleUnhealthy
		}
		health.Objects = append(health.Objects, outcome)
	}
	return health
}
