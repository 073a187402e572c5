package slipway

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/wiring"
	"github.com/slipway-k8s/slipway/source"
)

// The types of a check's report. docs/findings.md explains each finding.
type (
	// A CheckReport says what a release would break, whatever tool applies it.
	CheckReport = event.CheckReport
	// A CheckFinding is one thing that a release would break, or may.
	CheckFinding = event.CheckFinding
)

// CheckOptions configure a check. The zero value is the default.
type CheckOptions struct {
	// Timeout bounds the check. Zero means DefaultTimeout.
	Timeout time.Duration
	// CRDs yield the definitions of custom resources whose CRDs are not among the sources. Their other objects are ignored.
	CRDs []source.Source
	// KubeVersion, such as "1.34", is the version of Kubernetes to check for and to render charts for, in place of the cluster's.
	KubeVersion string
	// Only, if set, names the bundles of a platform to check.
	Only []string
}

// Check says what a bundle's objects would break in the cluster, whatever tool applies them and whoever
// owns them now. It only gets and lists. The bundle needs no name: a chart's release then has the chart's.
//
// Findings are not errors, and neither is a missing permission, which the report lists as unchecked.
// It fails if the sources cannot be read or the API server cannot be reached.
func (c *Client) Check(ctx context.Context, bundle Bundle, options CheckOptions) (*CheckReport, error) {
	request, err := bundle.checkRequest(c.config, options)
	return options.check(ctx, c.engine, request, err)
}

// CheckOffline makes those of Check's checks that need no cluster.
func CheckOffline(ctx context.Context, bundle Bundle, options CheckOptions) (*CheckReport, error) {
	request, err := bundle.checkRequest(nil, options)
	return options.check(ctx, engine.New(nil, DefaultStateNamespace), request, err)
}

// CheckPlatform is Check for the bundles of a platform together. It impersonates no bundle's User.
func (c *Client) CheckPlatform(ctx context.Context, platform Platform, options CheckOptions) (*CheckReport, error) {
	request, err := platform.checkRequest(c.config, options)
	return options.check(ctx, c.engine, request, err)
}

// CheckPlatformOffline is CheckOffline for the bundles of a platform together.
func CheckPlatformOffline(ctx context.Context, platform Platform, options CheckOptions) (*CheckReport, error) {
	request, err := platform.checkRequest(nil, options)
	return options.check(ctx, engine.New(nil, DefaultStateNamespace), request, err)
}

func (b Bundle) checkRequest(config *rest.Config, options CheckOptions) (engine.Platform, error) {
	read, err := b.reader(config)
	request := engine.Request{Name: b.Name, Read: read, Options: plan.Options{Operation: plan.Upgrade, ApplyOptions: ApplyOptions{Wait: WaitAll}}}
	if b.Name != "" {
		err = cmp.Or(checkLabel("bundle name", b.Name), err)
	}
	if len(options.Only) > 0 {
		err = invalid("Only chooses among the bundles of a platform, and this is one bundle", "")
	}
	return engine.Platform{Requests: []engine.Request{request}}, err
}

func (p Platform) checkRequest(config *rest.Config, options CheckOptions) (engine.Platform, error) {
	p.Bundles = slices.Clone(p.Bundles)
	for i := range p.Bundles {
		p.Bundles[i].User = ""
	}
	return p.applyRequest(config, PlatformOptions{Only: options.Only})
}

func (o CheckOptions) check(ctx context.Context, e *engine.Engine, platform engine.Platform, mistake error) (*CheckReport, error) {
	return call(ctx, RunOptions{Timeout: o.Timeout}, mistake, func(ctx context.Context) (_ *CheckReport, err error) {
		request := engine.CheckRequest{Platform: engine.Platform{Requests: forVersion(o.KubeVersion, platform.Requests...), Idle: forVersion(o.KubeVersion, platform.Idle...)}}
		if request.Version, err = parseKubeVersion(o.KubeVersion); err != nil {
			return nil, err
		}
		if request.CRDs, err = o.readCRDs(ctx); err != nil {
			return nil, err
		}
		return e.Check(ctx, request)
	})
}

// parseKubeVersion returns nil for an empty text.
func parseKubeVersion(text string) (*version.Version, error) {
	if text == "" {
		return nil, nil
	}
	parsed, err := version.ParseGeneric(text)
	if err != nil || parsed.Major() != 1 {
		return nil, invalid(fmt.Sprintf("%s is not a version of Kubernetes, such as 1.34", advice.KubeVersion.With(text)), "")
	}
	return parsed, nil
}

// forVersion has the charts of requests render for a version of Kubernetes, and for the APIs that it serves.
func forVersion(kubeVersion string, requests ...engine.Request) []engine.Request {
	parsed, _ := parseKubeVersion(kubeVersion) // the caller reports it
	if parsed == nil {
		return requests
	}
	apis := validate.ServedAPIs(parsed)
	for i, request := range requests {
		requests[i].Read = func(ctx context.Context, target source.Target) (*input.Input, error) {
			target.KubeVersion, target.BuiltinAPIs = kubeVersion, apis
			return request.Read(ctx, target)
		}
	}
	return requests
}

// readCRDs reads each source by itself, so that a later one may have another copy of a CRD.
func (o CheckOptions) readCRDs(ctx context.Context) (all []*manifest.Object, _ error) {
	for _, s := range o.CRDs {
		if s == nil {
			return nil, invalid(advice.CRDs.String()+" has a nil source", "")
		}
		in, err := input.Read(ctx, []source.Source{s}, source.Target{KubeVersion: o.KubeVersion})
		if err != nil {
			return nil, err
		}
		found := false
		for _, object := range in.Objects {
			if !wiring.Is(object.ID(), kinds.CRD) {
				continue
			}
			if _, err := crd.Read(&object.Unstructured); err != nil {
				return nil, manifest.Problems{{Origin: object.Origin, Cause: err.Error()}}
			}
			all, found = append(all, object), true
		}
		if !found {
			return nil, manifest.Problems{{Origin: manifest.Origin{File: in.Objects[0].Origin.File}, Cause: "there is no CustomResourceDefinition here for " + advice.CRDs.String()}}
		}
	}
	return all, nil
}
