package certmanager

import (
	"cmp"
	"context"
	"fmt"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// PlanInstall plans what `slipway install cert-manager` does. Unlike Ensure, it
// keeps the installed version unless the options name another, applies changed
// settings, and downgrades when Version says so. Applying the plan to another
// tool's install needs TakeOwnership.
//
// It changes nothing. A plan that is refused comes with [slipway.ErrNotConverged].
func PlanInstall(ctx context.Context, config *rest.Config, options Options) (*Plan, error) {
	return makePlan(ctx, config, options, (*Plan).chooseInstall)
}

func (p *Plan) chooseInstall(ctx context.Context) error {
	if err := p.readHistory(ctx); err != nil {
		return err
	}
	wanted := cmp.Or(p.options.Version, p.Current.Version, newestFor(p.live.kubernetes))
	r, err := p.readRelease(ctx, wanted)
	if err != nil {
		return err
	}
	switch got := versionOf(r.controller); {
	case p.options.Version != "":
	case older(got, p.live.version()):
		p.refuse("downgrade", fmt.Sprintf("the source holds cert-manager %s, which is older than the cluster's %s", tag(got), p.Current.Version), advice.Pass(advice.Version.With(tag(got)))+" to downgrade")
	case p.live.controller != nil && p.Current.Version == "" && tag(got) == wanted:
		p.refuse("version-unknown", "the version of the installed cert-manager is unknown, so Slipway cannot keep it", advice.Pass(advice.Version))
	}
	p.use(ctx, r)
	return nil
}
