// Package certmanager checks, installs and upgrades cert-manager for programs
// that depend on it.
//
// [Ensure] is all that most programs need: it returns once cert-manager's API
// answers, whoever installed it. [PlanUpgrade] says what it would do, [Check]
// why the API does not answer, and [Images] what to mirror. [PlanInstall] is
// for a program that acts on an administrator's word, as the command line does.
//
// The default source is cert-manager's release manifest. The package may import
// the root package, source and internal ones, but neither Helm nor Git.
package certmanager

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/source"
)

// defaultName is that of the bundle and of its namespace.
const defaultName = "cert-manager"

// Options say which cert-manager is wanted. The zero value is the default.
type Options struct {
	// RunOptions bound the whole call, and report its progress.
	slipway.RunOptions

	// Version is a release, such as "v1.21.1". Empty means the newest that
	// supports the cluster; for PlanInstall, the installed one if there is one.
	Version string
	// Source yields a release. Nil means the manifest on GitHub. A source that
	// has only one release may ignore its argument, unless Version is set.
	Source func(version string) source.Source
	// Extra sources, such as issuers, join the bundle as they are.
	Extra []source.Source
	// Bundle names the bundle, and so a chart's release. Empty means "cert-manager".
	Bundle string
	// Namespace is where a chart goes. Empty means where cert-manager is, or "cert-manager".
	Namespace string
	// StateNamespace is as in [slipway.Options].
	StateNamespace string
	// Platform replaces detection.
	Platform Platform
	// ImageRegistry, a host and perhaps a path, replaces the registry of every image.
	ImageRegistry string
	// AllowRisky goes on where a release is to be avoided, or where skipping a
	// stop may issue certificates again.
	AllowRisky bool

	// WaitOnly makes Ensure change nothing, and wait for somebody else to install.
	WaitOnly bool
	// AdoptClusterctl makes Ensure treat an install by clusterctl as its own.
	AdoptClusterctl bool
}

var registryForm = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9.-]*[A-Za-z0-9])?(:[0-9]+)?(/[a-z0-9][a-z0-9._-]*)*/?$`)

// complete checks the options, and fills in the defaults that need no cluster.
func (o Options) complete() (Options, error) {
	o.Bundle = cmp.Or(o.Bundle, defaultName)
	o.StateNamespace = cmp.Or(o.StateNamespace, slipway.DefaultStateNamespace)
	for _, name := range []string{o.Bundle, o.StateNamespace, cmp.Or(o.Namespace, defaultName)} {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return o, invalid(fmt.Sprintf("%q is not a valid name for a bundle or a namespace", name), "use at most 63 lower-case letters, digits and inner hyphens")
		}
	}
	switch wanted := parseVersion(o.Version); {
	case o.Timeout < 0:
		return o, invalid(fmt.Sprintf("the time-out %s is negative", o.Timeout), "")
	case o.Platform != "" && !slices.Contains(Platforms(), o.Platform):
		return o, invalid(fmt.Sprintf("%q is not a known platform", o.Platform), fmt.Sprintf("choose one of %v", Platforms()))
	case o.ImageRegistry != "" && !registryForm.MatchString(o.ImageRegistry):
		return o, invalid("the image registry is not of the form HOST[:PORT][/PATH]", "leave out any scheme, user and tag")
	case o.Version != "" && wanted == nil:
		return o, invalid(fmt.Sprintf("%q is not a version of cert-manager", o.Version), "give a full version, such as "+Releases()[0].Version)
	case wanted != nil:
		o.Version = tag(wanted)
	}
	return o, nil
}

func (o Options) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return cluster.WithTimeout(ctx, cmp.Or(o.Timeout, slipway.DefaultTimeout))
}

func invalid(message, fix string) error {
	return &slipway.InputError{Problems: []slipway.Cause{{ID: "bad-option", Message: message, Fix: fix}}}
}
