package certmanager

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Result says what Ensure did.
type Result struct {
	// Plan is nil if the cluster or the source could not be read.
	Plan *Plan
	// Run is nil unless the plan had an action.
	Run *slipway.Result
	// Status is the last check, or nil if the run failed.
	Status *Status
}

// Ensure returns once cert-manager's API answers. It installs cert-manager if
// it is absent, and upgrades or fixes an install of its own. It never
// downgrades. An install that anybody else manages is left alone, even while it
// is broken: Ensure waits for it, and names the cause if the time runs out.
//
// The result is never nil.
func Ensure(ctx context.Context, config *rest.Config, options Options) (*Result, error) {
	result := &Result{}
	options, err := options.complete()
	if err != nil {
		return result, err
	}
	ctx, cancel := options.bound(ctx)
	defer cancel()
	if result.Plan, err = PlanUpgrade(ctx, config, options); err != nil {
		return result, err
	}
	if result.Plan.Action != ActionNone {
		if result.Run, err = result.Plan.Apply(ctx, slipway.ApplyOptions{RunOptions: options.RunOptions}); err != nil {
			return result, err
		}
	}
	result.Status, err = await(ctx, result.Plan.cluster, options.OnEvent)
	return result, err
}

// PlanUpgrade says what Ensure would do. It changes nothing, and reads the
// source only if it may be needed. A plan that is refused, as for a stop on the
// way, comes with [slipway.ErrNotConverged].
func PlanUpgrade(ctx context.Context, config *rest.Config, options Options) (*Plan, error) {
	return makePlan(ctx, config, options, (*Plan).chooseUpgrade)
}

func (p *Plan) chooseUpgrade(ctx context.Context) error {
	if p.Reason = p.live.notOurs(p.options); p.Reason != "" && !p.halfAdopted(ctx) {
		return nil
	}
	if err := p.readHistory(ctx); err != nil {
		return err
	}
	wanted := cmp.Or(p.options.Version, newestFor(p.live.kubernetes))
	// Until it is read, a source of the caller's may hold any release.
	if p.options.Version != "" || p.options.Source == nil {
		if p.Reason = p.sufficient(ctx, wanted); p.Reason != "" {
			return nil
		}
	}
	r, err := p.readRelease(ctx, wanted)
	if err != nil {
		return err
	}
	if p.Reason = p.sufficient(ctx, tag(versionOf(r.controller))); p.Reason != "" {
		return nil
	}
	// An adoption that was cut short has left some objects with clusterctl.
	p.adopts = p.options.AdoptClusterctl && p.live.exists() && (p.live.byClusterctl() || !p.finished())
	markEnsured(r)
	p.use(ctx, r)
	return nil
}

// markEnsured marks each part that may be the only one there, after a run that was cut short.
func markEnsured(r *rendered) {
	for _, o := range r.objects {
		if o == r.controller || o.GetName() == certificates || slices.ContainsFunc(wiring.Endpoints(o), ownWebhook) {
			annotate(o, ensuredAnnotation, "true")
		}
	}
}

// halfAdopted finds an install that has lost clusterctl's labels, and has yet to get the bundle's.
func (p *Plan) halfAdopted(ctx context.Context) bool {
	return p.options.AdoptClusterctl && !p.options.WaitOnly && len(p.live.claims()) == 0 && p.readHistory(ctx) == nil && len(p.revisions) > 0 && !p.finished()
}

// notOurs says why Ensure may not touch what is installed, or returns "".
func (in *installed) notOurs(o Options) string {
	switch {
	case o.WaitOnly:
		return "the caller only waits for cert-manager"
	case !in.exists(), in.ensured(o), o.AdoptClusterctl && in.byClusterctl():
		return ""
	}
	return "cert-manager is managed by " + cmp.Or(in.describe().ManagedBy, "somebody else")
}

// sufficient says why the installed release does for a wanted one, or returns "".
func (p *Plan) sufficient(ctx context.Context, wanted string) string {
	switch current := p.Current.Version; {
	case older(parseVersion(wanted), p.live.version()):
		return "cert-manager " + current + " is newer than " + wanted
	case current != "" && wanted == "":
		return "the cert-manager version of the source is unknown, so it may be older than " + current
	case current == "" && wanted != "" && p.live.controller != nil:
		return "the version of the installed cert-manager is unknown, so it may be newer than " + wanted
	case current != wanted, !p.live.ensured(p.options), !p.finished(), len(p.options.Extra) > 0:
		return ""
	}
	if status, err := p.client.Status(ctx, p.options.Bundle); err != nil || !status.Healthy {
		return ""
	}
	return "cert-manager is up to date"
}
