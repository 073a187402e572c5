package certmanager

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/source"
)

// An Action is what a plan does to cert-manager.
type Action string

// The actions.
const (
	// ActionNone leaves the cluster as it is.
	ActionNone    Action = "none"
	ActionInstall Action = "install"
	ActionUpgrade Action = "upgrade"
	// ActionReapply keeps the version, and writes only what differs.
	ActionReapply Action = "reapply"
	// ActionDowngrade is never Ensure's.
	ActionDowngrade Action = "downgrade"
)

// A Plan says what would be done to cert-manager, and why.
type Plan struct {
	// Current is what the cluster has.
	Current Installation
	Action  Action
	// Version is the release that the cluster has afterwards, if that is known.
	Version string
	// Reason says in a sentence why the action is ActionNone.
	Reason string
	// Stops lists, in order, the releases to install on the way.
	Stops []string
	// Tested is true if Slipway's tests run Version on the cluster's version of Kubernetes.
	Tested bool
	// Changes says, a sentence each, what was changed to fit the platform.
	Changes  []string
	Warnings []slipway.Cause
	// Refusals keep the plan from being applied.
	Refusals []slipway.Cause
	// Bundle is what would be applied. [slipway.Client.Plan] and Diff show it in detail.
	Bundle slipway.Bundle

	config    *rest.Config
	options   Options
	cluster   *cluster.Client
	client    *slipway.Client
	live      *installed
	revisions []slipway.Revision
	adopts    bool
	// choose is kept to make the plan again.
	choose chooser
}

// A chooser fills in a plan that knows what is installed.
type chooser func(*Plan, context.Context) error

// makePlan returns a plan only if it is whole. Its one error then is a refusal.
func makePlan(ctx context.Context, config *rest.Config, options Options, choose chooser) (*Plan, error) {
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	ctx, cancel := options.bound(ctx)
	defer cancel()
	p := &Plan{Action: ActionNone, config: config, options: options, choose: choose}
	if p.cluster, err = cluster.New(config); err != nil {
		return nil, err
	}
	if p.client, err = slipway.New(config, slipway.Options{StateNamespace: options.StateNamespace}); err != nil {
		return nil, err
	}
	if p.live, err = findInstalled(ctx, p.cluster); err != nil {
		return nil, err
	}
	p.Current = p.live.describe()
	p.Version = p.Current.Version
	// Detection takes what it cannot read for absent, so a plan that ran out of time may lack its platform.
	if err := cmp.Or(choose(p, ctx), context.Cause(ctx)); err != nil {
		advice.FromContext(ctx).Fill(err)
		return nil, err
	}
	advice.FromContext(ctx).Fill(p.Refusals)
	return p, p.refused()
}

func (p *Plan) readHistory(ctx context.Context) (err error) {
	if p.revisions, err = p.client.History(ctx, p.options.Bundle); errors.Is(err, slipway.ErrNotFound) {
		return nil
	}
	return err
}

// finished reports whether the bundle's last run converged.
func (p *Plan) finished() bool {
	return len(p.revisions) > 0 && p.revisions[len(p.revisions)-1].Converged
}

func (p *Plan) readRelease(ctx context.Context, version string) (*rendered, error) {
	target, err := p.client.Target(ctx, p.options.Bundle)
	if err != nil {
		return nil, err
	}
	target.Namespace = cmp.Or(p.options.Namespace, p.live.namespace(), defaultName)
	return p.options.read(ctx, version, target)
}

// use makes the plan apply a release.
func (p *Plan) use(ctx context.Context, r *rendered) {
	m := move{p.live.version(), versionOf(r.controller)}
	p.Action, p.Version = ActionReapply, tag(m.to)
	switch {
	case !p.live.exists():
		p.Action = ActionInstall
	case older(m.from, m.to):
		p.Action = ActionUpgrade
	case older(m.to, m.from):
		p.Action = ActionDowngrade
	}
	p.advise(m, p.live.kubernetes)
	if live := p.live.controller; live != nil && manifest.IDOf(live) != manifest.IDOf(r.controller) {
		p.refuse(event.IDInstalledElsewhere, fmt.Sprintf("cert-manager already runs as %s, and %s would be a second installation", manifest.IDOf(live), manifest.IDOf(r.controller)),
			"install from the chart, with the namespace and the "+advice.BundleName.String()+" of the existing release; or uninstall that one first")
	}
	p.Changes = fit(r.objects, platformsFor(ctx, p.cluster, p.options.Platform, p.live.controller, r.controller))
	p.Bundle = slipway.Bundle{Name: p.options.Bundle, Namespace: r.controller.GetNamespace(), Sources: append([]source.Source{source.Named("the release of cert-manager", r)}, p.options.Extra...)}
}

func (p *Plan) refused() error {
	if len(p.Refusals) == 0 {
		return nil
	}
	return fmt.Errorf("%w: %s", slipway.ErrNotConverged, p.Refusals[0])
}

// Apply carries the plan out, and reports its warnings as events. The result is never nil.
func (p *Plan) Apply(ctx context.Context, options slipway.ApplyOptions) (*slipway.Result, error) {
	if p.client == nil {
		return &slipway.Result{}, invalid("the plan was not made by PlanInstall or PlanUpgrade", "")
	}
	if err := p.refused(); err != nil || p.Action == ActionNone {
		return &slipway.Result{Bundle: p.options.Bundle, Converged: err == nil, Warnings: p.Warnings, Refusals: p.Refusals}, err
	}
	ctx, cancel := cluster.WithTimeout(ctx, options.Allow(cmp.Or(options.Timeout, slipway.DefaultTimeout)))
	defer cancel()
	options.TakeOwnership = options.TakeOwnership || p.adopts
	report(options.OnEvent, p.Warnings)
	result, err := p.client.Apply(ctx, p.Bundle, options)
	warnings := p.Warnings
	// A new cluster may show its platform only now: nodes join, and a policy takes a moment to load.
	if errors.Is(err, slipway.ErrNotConverged) && ctx.Err() == nil {
		if again, failure := makePlan(ctx, p.config, p.options, p.choose); failure == nil && len(again.Changes) > len(p.Changes) {
			late := []slipway.Cause{{ID: "platform", Message: "the platform was detected late, so the run starts again", Evidence: again.Changes}}
			report(options.OnEvent, late)
			warnings = slices.Concat(warnings, late)
			result, err = p.client.Apply(ctx, again.Bundle, options)
		}
	}
	result.Warnings = slices.Concat(warnings, result.Warnings)
	return result, err
}

func report(onEvent func(slipway.Event), warnings []slipway.Cause) {
	for _, warning := range warnings {
		if onEvent != nil {
			onEvent(slipway.Event{Time: time.Now(), Type: slipway.EventWarning, Message: warning.Message, Cause: &warning})
		}
	}
}
