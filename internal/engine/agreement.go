package engine

import (
	"context"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/probe"
)

// serverIdentity is the first release whose API servers can be counted.
var serverIdentity = version.MajorMinor(1, 26)

// servers returns how many API servers the cluster has, or 0 if that is unknown.
func (r *run) servers(ctx context.Context) int {
	if r.version != nil && !r.version.AtLeast(serverIdentity) {
		return 0
	}
	return r.client.Servers(ctx)
}

// successes returns how many answers in a row prove an endpoint. Only what has
// just changed can differ between API servers, so only then are they counted.
func (r *run) successes(ctx context.Context, changed bool) int {
	if !changed {
		return probe.Successes
	}
	servers := r.servers(ctx)
	if servers == 1 {
		return probe.Successes - 1
	}
	return max(probe.Successes, cluster.Agreement(servers))
}
