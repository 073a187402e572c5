package slipway

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/engine"
)

// DiffOffline lists the fields in which the objects of a platform differ from those of an earlier version of it, with the
// values of Secrets masked. It reaches no cluster. Either version may have no bundles. What a chart generates
// at random, or takes from the clock, is no difference. A bundle that is now suspended is left out.
func DiffOffline(ctx context.Context, before, after Platform, options PlatformOptions) (*PlatformDiff, error) {
	// The name of a bundle that has been removed is no mistake.
	mistakes := after.check(slices.DeleteFunc(slices.Clone(options.Only), func(name string) bool {
		return slices.ContainsFunc(before.Bundles, func(b PlatformBundle) bool { return b.Name == name })
	}))
	if err := mistakes.err(); err != nil {
		return nil, exported(ctx, err)
	}
	leftOut := func(b PlatformBundle) bool {
		return len(options.Only) > 0 && !slices.Contains(options.Only, b.Name) ||
			slices.ContainsFunc(after.Bundles, func(now PlatformBundle) bool { return now.Name == b.Name && now.Suspended })
	}
	old, mistake := before.offlineRequests(leftOut)
	next, err := after.offlineRequests(leftOut)
	return call(ctx, options.RunOptions, cmp.Or(err, mistake), func(ctx context.Context) (*PlatformDiff, error) {
		return engine.DiffOffline(ctx, old, next, DefaultStateNamespace)
	})
}

// offlineRequests returns the requests that read some of a platform's bundles, in no order.
func (p Platform) offlineRequests(leftOut func(PlatformBundle) bool) ([]engine.Request, error) {
	if p.Bundles = slices.DeleteFunc(slices.Clone(p.Bundles), leftOut); len(p.Bundles) == 0 {
		return nil, nil
	}
	for i := range p.Bundles {
		p.Bundles[i].DependsOn, p.Bundles[i].Suspended = nil, false
	}
	request, err := p.applyRequest(nil, PlatformOptions{})
	return request.Requests, err
}
