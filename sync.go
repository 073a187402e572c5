package slipway

import (
	"cmp"
	"context"
	"slices"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/source"
)

// The types of [Client.Sync].
type (
	// Rendered is what a bundle's sources yielded, perhaps only in part.
	Rendered = input.Rendered
	// A Coordinator tells a run of the other bundles, and of what it has watched since the last.
	Coordinator = engine.Coordinator
	// An ObjectID identifies an object, in whichever version.
	ObjectID = manifest.ID
	// An ObjectRef is the address of an object in one version.
	ObjectRef = kube.Ref
	// A Resource is one kind in one version.
	Resource = kinds.Resource
	// An ObjectState is an object at one point on its way to working.
	ObjectState = wiring.Node
)

// ErrNothingToApply ends a Sync that has no object, and no earlier revision to keep.
var ErrNothingToApply = engine.ErrNothingToApply

// A SyncBundle is one bundle of a [Client.Sync].
type SyncBundle struct {
	Name        string
	Rendered    Rendered
	Coordinator Coordinator
	Options     ApplyOptions
	// DependsOn orders it after other bundles of the same call. The rest is up to the Coordinator.
	DependsOn []string
}

// Sync is Apply for a controller that keeps several bundles in step, as `slipway
// agent` does. Nobody is there to correct its input, so it applies what can be
// read, keeps the last good state of the rest, and then prunes nothing.
// It takes at least one bundle, runs several as one graph, and returns a result
// for each. Sync and its types may change between releases.
func (c *Client) Sync(ctx context.Context, bundles ...SyncBundle) ([]*Result, error) {
	requests := make([]engine.Request, len(bundles))
	var mistake error
	for i, b := range bundles {
		request, err := newRequest(b.Name, plan.Upgrade, b.Options)
		request.Options.DependsOn, request.Coordinator = b.DependsOn, b.Coordinator
		request.Read = func(context.Context, source.Target) (*input.Input, error) {
			in, _ := input.Parse(b.Rendered) // its faults make it incomplete
			return in, nil
		}
		requests[i], mistake = request, cmp.Or(mistake, err, checkLabel("namespace", b.Rendered.Namespace))
	}
	results, err := c.runTogether(ctx, requests, mistake)
	var undo []engine.Request
	var failed []*Result
	for i, result := range results {
		if result.Rollback != nil {
			undo, failed = append(undo, requests[i].Undo(result)), append(failed, result)
		}
	}
	if undo != nil {
		undone, failure := c.runTogether(ctx, undo, nil)
		for i, result := range failed {
			addRollback(result, undone[i], failure)
		}
	}
	return results, err
}

// runTogether is runOnce for one or more requests, within the longest of their time-outs.
func (c *Client) runTogether(ctx context.Context, requests []engine.Request, mistake error) ([]*Result, error) {
	if len(requests) == 1 {
		result, err := c.runOnce(ctx, requests[0], mistake)
		return []*Result{result}, err
	}
	requests = slices.Clone(requests)
	results, longest := make([]*Result, len(requests)), RunOptions{}
	for i, request := range requests {
		requests[i].Options.OnEvent = advice.Callback(ctx, request.Options.OnEvent)
		results[i], longest.Timeout = &Result{Bundle: request.Name}, max(longest.Timeout, request.Options.Timeout)
	}
	_, err := call(ctx, longest, mistake, func(ctx context.Context) (*[]*Result, error) {
		ran, err := c.engine.RunTogether(ctx, requests)
		copy(results, ran)
		return &results, err
	})
	return results, err
}

// SyncLatest is Sync with the bundle's latest stored revision in place of its sources.
func (c *Client) SyncLatest(ctx context.Context, name string, coordinator Coordinator, options ApplyOptions) (*Result, error) {
	options.HealthCheckExprs = nil // the revision has its own
	request, err := newRequest(name, plan.Upgrade, options)
	request.Coordinator = coordinator
	return c.run(ctx, request, err)
}
