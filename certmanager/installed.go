package certmanager

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	group        = "cert-manager.io"
	certificates = "certificates." + group
)

// The annotations by which a later run knows what an earlier one did.
const (
	// ensuredAnnotation sets Ensure's install apart from one whose values and files only an administrator has.
	ensuredAnnotation = "slipway.dev/ensured"
	// platformAnnotation lists, on the controller, the platforms that the install was fitted to.
	platformAnnotation = "slipway.dev/platforms"
)

// installed is what a cluster has of cert-manager. Any part may be missing.
type installed struct {
	kubernetes *version.Version
	controller *object
	// definition is the CRD of Certificates.
	definition *object
	// registrations are those with a webhook for cert-manager's API group.
	registrations []*object
}

func findInstalled(ctx context.Context, c *cluster.Client) (*installed, error) {
	in := &installed{}
	var err error
	if in.kubernetes, err = c.Version(ctx); err != nil {
		return nil, err
	}
	var configurations []*object
	var g errgroup.Group
	g.Go(func() (err error) { in.controller, err = findController(ctx, c); return err })
	g.Go(func() (err error) {
		in.definition, err = c.Get(ctx, kube.At(kinds.CRD, "", certificates))
		return err
	})
	g.Go(func() (err error) {
		configurations, err = observe.Kinds(ctx, c, kinds.Mutating, kinds.Validating)
		return err
	})
	if err := g.Wait(); err != nil {
		return nil, fmt.Errorf("cannot tell whether cert-manager is installed: %w", err)
	}
	in.registrations = slices.DeleteFunc(configurations, func(o *object) bool { return !slices.ContainsFunc(wiring.Endpoints(o), ownWebhook) })
	return in, nil
}

// ownWebhook leaves out the webhooks of policy engines, which may name the group too.
func ownWebhook(e wiring.Endpoint) bool { return e.Name == "webhook."+group }

// findController goes by label, so that the cost does not grow with the cluster. The second is that of old releases.
func findController(ctx context.Context, c *cluster.Client) (*object, error) {
	for _, selector := range []string{componentLabel + "=" + string(controller), "app=" + defaultName} {
		deployments, err := c.List(ctx, kube.In(kinds.Deployment, ""), kube.Filter{Labels: selector})
		if found := controller.among(deployments); found != nil || err != nil {
			return found, err
		}
	}
	return nil, nil
}

// mainObject returns the part that says most about who installed which release, or nil.
func (in *installed) mainObject() *object {
	return cmp.Or(in.controller, cmp.Or(in.registrations...), in.definition)
}

// exists is false for CRDs that nobody claims, which a removal leaves behind.
func (in *installed) exists() bool {
	return in.controller != nil || len(in.registrations) > 0 || len(in.claims()) > 0
}

func (in *installed) version() *version.Version {
	if !in.exists() {
		return nil
	}
	return versionOf(in.mainObject())
}

func (in *installed) namespace() string {
	if in.controller == nil {
		return ""
	}
	return in.controller.GetNamespace()
}

func (in *installed) claims() []claim.Claim { return claim.Of(in.mainObject(), nil) }

// claimedOnlyBy is false where nobody claims the install.
func (in *installed) claimedOnlyBy(test func(claim.Claim) bool) bool {
	claims := in.claims()
	return len(claims) > 0 && !slices.ContainsFunc(claims, func(c claim.Claim) bool { return !test(c) })
}

// ensured reports whether Ensure made the install.
func (in *installed) ensured(o Options) bool {
	return wiring.Annotation(in.mainObject(), ensuredAnnotation) != "" && in.claimedOnlyBy(func(c claim.Claim) bool {
		return c.Tool == claim.Slipway && c.Name == o.Bundle && c.Namespace == o.StateNamespace
	})
}

func (in *installed) byClusterctl() bool {
	return in.claimedOnlyBy(func(c claim.Claim) bool { return c.Tool == claim.Clusterctl })
}

func (in *installed) describe() Installation {
	described := Installation{Installed: in.exists(), Version: tag(in.version()), Namespace: in.namespace()}
	if claims := in.claims(); len(claims) > 0 {
		described.ManagedBy = claims[0].String()
	}
	return described
}
