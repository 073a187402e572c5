package slipway

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/event"
)

// The types of a platform's plans and results. docs/json.md describes their fields.
type (
	// A PlatformPlan holds the plan of each bundle, and says which wait for which.
	PlatformPlan = event.PlatformPlan
	// A BundleNeed says why one bundle waits for parts of another.
	BundleNeed = event.BundleNeed
	// A PlatformDiff holds the diff of each bundle.
	PlatformDiff = event.PlatformDiff
	// A PlatformResult holds the result of each bundle.
	PlatformResult = event.PlatformResult
	// A PlatformStatus holds the status of each bundle.
	PlatformStatus = event.PlatformStatus
)

// A Platform is a set of bundles that are installed, upgraded and removed in one run.
// The order between them comes from their objects' wiring, as it does within one.
type Platform struct {
	Bundles []PlatformBundle
}

// A PlatformBundle is a bundle with the settings that it has in a platform.
type PlatformBundle struct {
	Bundle
	// Options shape its part of an apply. The time-out, the events, the backup and a saved plan are the whole run's.
	Options ApplyOptions
	// DependsOn names the bundles that have to work first, where no object shows that.
	DependsOn []string
	// User, if set, is impersonated for all but the bundle's inventory and lock.
	User string
	// Takes, if set, chooses the kinds that belong to the bundle. Others are neither applied nor pruned.
	Takes func(schema.GroupKind) bool
	// Suspended leaves the bundle as it is.
	Suspended bool
}

// PlatformOptions shape the run of a platform. The zero value is the default.
type PlatformOptions struct {
	RunOptions
	// Only, if set, names the bundles to work on. The others are left as they are.
	Only []string
	// Backup, NoSave and KubeVersion are as in ApplyOptions.
	Backup      string
	NoSave      bool
	KubeVersion string
	// Plan, if set, is what Saved returned for an earlier plan. If any bundle's
	// writes would now differ from it, the whole run is refused.
	Plan []*SavedPlan
}

// ApplyPlatform installs or upgrades the bundles of a platform as one graph: a step starts once its
// own needs are met, in whichever bundle they are. A bundle that fails or is refused holds up only what
// needs it. An object that has moved to another bundle is handed over in place. The result is never nil.
func (c *Client) ApplyPlatform(ctx context.Context, platform Platform, options PlatformOptions) (*PlatformResult, error) {
	request, err := platform.applyRequest(c.config, options)
	result, err := c.runPlatform(ctx, request, options, err)
	c.undoPlatform(ctx, request, options, result)
	return result, err
}

// undoPlatform makes the rollbacks that the bundles' results call for. They run as one graph, since the bundles may need each other.
func (c *Client) undoPlatform(ctx context.Context, request engine.Platform, options PlatformOptions, result *PlatformResult) {
	var undo engine.Platform
	var failed []*Result
	for i, r := range slices.Concat(request.Requests, request.Idle) {
		if i < len(result.Bundles) && result.Bundles[i].Rollback != nil {
			undo.Requests, failed = append(undo.Requests, r.Undo(&result.Bundles[i])), append(failed, &result.Bundles[i])
		} else {
			undo.Idle = append(undo.Idle, engine.Request{Name: r.Name})
		}
	}
	if failed == nil {
		return
	}
	undone, err := c.runPlatform(ctx, undo, options, nil)
	if undone.Bundles == nil {
		undone.Bundles = make([]Result, len(failed))
	}
	for i, r := range failed {
		addRollback(r, &undone.Bundles[i], err)
	}
}

// PlanPlatform says what ApplyPlatform would do. It changes nothing, and reports refusals as Plan does.
func (c *Client) PlanPlatform(ctx context.Context, platform Platform, options PlatformOptions) (*PlatformPlan, error) {
	request, err := platform.applyRequest(c.config, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*PlatformPlan, error) { return c.engine.PlanPlatform(ctx, request) })
}

// PlanPlatformOffline says what ApplyPlatform would do on an empty cluster. It reaches none.
func PlanPlatformOffline(ctx context.Context, platform Platform, options PlatformOptions) (*PlatformPlan, error) {
	request, err := platform.applyRequest(nil, options)
	server, bad := parseKubeVersion(options.KubeVersion)
	return call(ctx, options.RunOptions, cmp.Or(err, bad), func(ctx context.Context) (*PlatformPlan, error) {
		return engine.PlanPlatformOffline(ctx, forVersion(options.KubeVersion, request.Requests...), DefaultStateNamespace, server)
	})
}

// TemplatePlatform is Template for each bundle that ApplyPlatform would work on. A chart sees the APIs that the others define.
func TemplatePlatform(ctx context.Context, platform Platform, options PlatformOptions) (all []Contents, _ error) {
	request, err := platform.applyRequest(nil, options)
	_, err = call(ctx, options.RunOptions, err, func(ctx context.Context) (_ *[]Contents, err error) {
		all, err = engine.Template(ctx, request.Requests, DefaultStateNamespace, false)
		return &all, err
	})
	return all, err
}

// DiffPlatform lists the fields that ApplyPlatform would change. It changes nothing, and reports refusals as Plan does.
func (c *Client) DiffPlatform(ctx context.Context, platform Platform, options PlatformOptions) (*PlatformDiff, error) {
	request, err := platform.applyRequest(c.config, options)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*PlatformDiff, error) { return c.engine.DiffPlatform(ctx, request) })
}

// PlatformStatus is Status for each bundle of a platform, suspended or not. It reads no source.
func (c *Client) PlatformStatus(ctx context.Context, platform Platform, options PlatformOptions) (*PlatformStatus, error) {
	platform.Bundles = slices.Clone(platform.Bundles)
	for i := range platform.Bundles {
		platform.Bundles[i].Suspended = false
	}
	request, err := platform.request(c.config, options, func(b PlatformBundle, _ *rest.Config) (engine.Request, error) {
		return engine.Request{Name: b.Name}, nil
	})
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*PlatformStatus, error) { return c.engine.PlatformStatus(ctx, request) })
}

// DeletePlatform removes the bundles of a platform, each after those that need it. It reads no source.
// Of the delete options, those that PlatformOptions has too are not used. The result is never nil.
func (c *Client) DeletePlatform(ctx context.Context, platform Platform, options PlatformOptions, deletion DeleteOptions) (*PlatformResult, error) {
	request, err := platform.deleteRequest(c.config, options, deletion)
	return c.runPlatform(ctx, request, options, err)
}

// PlanDeletePlatform says what DeletePlatform would remove and keep. It changes nothing.
func (c *Client) PlanDeletePlatform(ctx context.Context, platform Platform, options PlatformOptions, deletion DeleteOptions) (*PlatformPlan, error) {
	request, err := platform.deleteRequest(c.config, options, deletion)
	return call(ctx, options.RunOptions, err, func(ctx context.Context) (*PlatformPlan, error) { return c.engine.PlanPlatform(ctx, request) })
}

func (c *Client) runPlatform(ctx context.Context, request engine.Platform, options PlatformOptions, mistake error) (*PlatformResult, error) {
	request.OnEvent = advice.Callback(ctx, options.OnEvent)
	result, err := call(ctx, options.RunOptions, mistake, func(ctx context.Context) (*PlatformResult, error) { return c.engine.RunPlatform(ctx, request) })
	return cmp.Or(result, &PlatformResult{}), err
}
