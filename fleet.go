package slipway

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/fleet"
)

// The types of a fleet's status. docs/json.md describes their fields.
type (
	// A FleetStatus says how each bundle is doing on each cluster.
	FleetStatus = event.FleetStatus
	// A ClusterStatus says how the bundles of one cluster are doing.
	ClusterStatus = event.ClusterStatus
	// A BundleHealth sums up the status of a bundle on one cluster.
	BundleHealth = event.BundleHealth
	// A BundleState is the health of a bundle, whatever its drift.
	BundleState = event.BundleState
)

// The states of a bundle.
const (
	BundleHealthy      = event.BundleHealthy
	BundleUnhealthy    = event.BundleUnhealthy
	BundleIncomplete   = event.BundleIncomplete
	BundleNotInstalled = event.BundleNotInstalled
	BundleUnknown      = event.BundleUnknown
)

// clustersReadAtOnce bounds how many clusters are planned, or asked for their status, at a time.
const clustersReadAtOnce = 8

// A Fleet is a list of environments, in the order of a rollout.
type Fleet struct {
	Environments []Environment
}

// An Environment is a group of clusters that get the same platform.
type Environment struct {
	Name     string
	Platform Platform
	Clusters []Cluster
}

// A Cluster is one cluster of a fleet.
type Cluster struct {
	// Context is its name in results, usually that of its kubeconfig context.
	Context string
	Client  *Client
}

// FleetStatusOptions shape [Fleet.Status]. The zero value is the default.
type FleetStatusOptions struct {
	// Timeout bounds the check of each cluster. Zero means DefaultTimeout.
	Timeout time.Duration
	// Only, if set, names the bundles to check.
	Only []string
}

// Status says how each bundle is doing on each cluster. It reads no source and changes
// nothing. A cluster that is unhealthy or cannot be checked is no error: its status says so.
func (f Fleet) Status(ctx context.Context, options FleetStatusOptions) (*FleetStatus, error) {
	if err := f.check(options.Only, options.Timeout); err != nil {
		return nil, err
	}
	status := &FleetStatus{Time: time.Now()}
	var checks []func()
	for _, e := range f.Environments {
		names := e.Platform.chosen(options.Only)
		for _, name := range names {
			if !slices.Contains(status.Bundles, name) {
				status.Bundles = append(status.Bundles, name)
			}
		}
		for _, c := range e.Clusters {
			i := len(checks)
			checks = append(checks, func() { status.Clusters[i] = e.status(advice.InCluster(ctx, c.Context), c, names, options.Timeout) })
		}
	}
	status.Clusters = make([]ClusterStatus, len(checks))
	fleet.Each(checks, clustersReadAtOnce, func(check func()) { check() })
	status.Healthy = !slices.ContainsFunc(status.Clusters, func(c ClusterStatus) bool { return !c.Healthy })
	return status, context.Cause(ctx)
}

func (e Environment) status(ctx context.Context, c Cluster, names []string, timeout time.Duration) ClusterStatus {
	status := ClusterStatus{Environment: e.Name, Context: c.Context, Healthy: true}
	if len(names) == 0 {
		return status
	}
	found, err := c.Client.PlatformStatus(ctx, e.Platform, PlatformOptions{RunOptions: RunOptions{Timeout: timeout}, Only: names})
	if err != nil {
		status.Error = err.Error()
	} else {
		status.Warnings = found.Warnings
	}
	status.Bundles, status.Healthy = fleet.Health(names, found), len(fleet.Unhealthy(names, found)) == 0
	return status
}

// chosen returns the names of the platform's bundles: those among only, if that is set.
func (p Platform) chosen(only []string) (names []string) {
	for _, b := range p.Bundles {
		if len(only) == 0 || slices.Contains(only, b.Name) {
			names = append(names, b.Name)
		}
	}
	return names
}

// check finds the mistakes in a fleet and in the options that all its calls have.
func (f Fleet) check(only []string, timeout time.Duration) error {
	var mistakes mistakeList
	var contexts, bundles []string
	for _, e := range f.Environments {
		bundles = append(bundles, e.Platform.chosen(nil)...)
		for _, c := range e.Clusters {
			if c.Client == nil {
				mistakes.add("the cluster "+c.Context+" has no client", "")
			} else if slices.Contains(contexts, c.Context) {
				mistakes.add("the fleet lists the cluster "+c.Context+" twice", "list each cluster once, under a name of its own")
			}
			contexts = append(contexts, c.Context)
		}
	}
	if len(contexts) == 0 {
		mistakes.add("the fleet has no cluster", "list the contexts of each environment")
	}
	slices.Sort(bundles)
	bundles = slices.Compact(bundles)
	for _, name := range only {
		if !slices.Contains(bundles, name) {
			mistakes.add("none of the chosen environments has a bundle "+name, "their bundles are "+strings.Join(bundles, ", "))
		}
	}
	return cmp.Or(mistakes.err(), checkTimeout(timeout))
}
