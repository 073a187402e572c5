package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/certmanager"
	"github.com/slipway-k8s/slipway/certmanager/release"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/internal/sourceset"
	"github.com/slipway-k8s/slipway/source/helm"
)

const (
	certManager                       = "cert-manager"
	platformAuto certmanager.Platform = "auto"
)

type installFlags struct {
	from string
	// chart holds the values, and has no Ref.
	chart   helm.Chart
	patches []string
	files   []string
	options certmanager.Options
	apply   slipway.ApplyOptions
	dryRun  bool
}

func (a *app) installCommand() *cobra.Command {
	var flags installFlags
	cmd := &cobra.Command{
		Use:     "install cert-manager",
		GroupID: groupChange,
		Short:   "Install or upgrade cert-manager, fitted to the cluster",
		Long: `Apply cert-manager's chart, with what Slipway knows of its releases and platforms.

A first install takes the newest release that supports the cluster, in the
namespace cert-manager. Later runs keep the installed release unless --version or
--from names another. It refuses an upgrade that needs an intermediate release, and says
what it changed to fit the platform. Like apply, each run declares the whole
bundle: repeat your --values, --set and -f.`,
		Example: `  # cert-manager and your issuers, in one run
  slipway install cert-manager -f issuers.yaml

  # Upgrade
  slipway install cert-manager --version v1.21.3 -f issuers.yaml

  # Without access to the internet
  slipway install cert-manager --from cert-manager.yaml --image-registry registry.example.com`,
		Args:      onlyCertManager,
		ValidArgs: []string{certManager},
		RunE:      func(cmd *cobra.Command, _ []string) error { return a.install(cmd, &flags) },
	}
	flags.register(cmd)
	a.outputFlag(cmd)
	return cmd
}

func onlyCertManager(_ *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return usagef("name what to install: cert-manager")
	case args[0] != certManager:
		return usagef("install knows only cert-manager; use apply for %q", args[0])
	case len(args) > 1:
		return usagef("unexpected argument %q: a file needs -f or --from", args[1])
	}
	return nil
}

func (f *installFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*single)(&f.options.Version), "version", "the release, such as v1.21.3, as its whole `VERSION`")
	flags.Var((*single)(&f.from), "from", "take cert-manager from `SOURCE`: a chart's folder, archive, repository or oci:// address, or a release manifest; {version} in it is filled in")
	chartOptionFlags(flags, &f.chart)
	patchFlag(flags, &f.patches)
	flags.StringArrayVarP(&f.files, "filename", "f", nil, "also apply `PATH`: a file, directory, glob or URL, or - for standard input; can be repeated")
	flags.Var((*single)(&f.options.ImageRegistry), "image-registry", "pull every image from `HOST[/PATH]` instead of quay.io")
	choiceFlag(cmd, &f.options.Platform, "platform", "", "the kind of cluster to fit cert-manager to", append([]certmanager.Platform{platformAuto}, certmanager.Platforms()...)...)
	flags.Var((*single)(&f.options.Bundle), "name", "the `NAME` of the bundle and the chart's release, instead of cert-manager")
	flags.BoolVar(&f.options.AllowRisky, "allow-risky", false, "install a release with known problems, or skip an intermediate release even though certificates may then be reissued")
	dryRunFlag(cmd, &f.dryRun)
	applyFlags(cmd, &f.apply)
}

func (a *app) installOptions(f *installFlags) (options certmanager.Options, err error) {
	options = f.options
	options.Timeout, options.Namespace, options.StateNamespace = f.apply.Timeout, *a.connection.kubectl.Namespace, a.connection.stateNamespace
	if options.Platform == platformAuto {
		options.Platform = ""
	}
	if extra := (sourceset.Set{Files: f.files, Stdin: a.stdin}); len(f.files) > 0 {
		if err := extra.Check(); err != nil {
			return options, usageError{err}
		}
		options.Extra = extra.Sources()
	}
	if options.Source, err = release.Source(f.from, f.chart, options.Version != ""); err != nil {
		return options, usageError{terms.Error(err)}
	}
	options.Source = release.Patched(options.Source, patchesAt(f.patches))
	return options, nil
}

func (a *app) install(cmd *cobra.Command, f *installFlags) error {
	options, err := a.installOptions(f)
	if err != nil {
		return err
	}
	client, err := a.connect(writeAccess)
	if err != nil {
		return err
	}
	config, err := a.connection.config()
	if err != nil {
		return err
	}
	// Planning and applying share the one time-out.
	bounded, cancel := cluster.WithTimeout(cmd.Context(), f.apply.Allow(cmp.Or(options.Timeout, slipway.DefaultTimeout)))
	defer cancel()
	plan, err := certmanager.PlanInstall(bounded, config, options)
	if plan == nil {
		return err
	}
	// Applying a plan that is refused only reports why.
	if len(plan.Refusals) == 0 {
		a.announce(plan)
		if f.dryRun {
			return a.showPlan(bounded, client, plan, f.apply)
		}
	}
	return a.follow(cmd, report.Applied, &f.apply.RunOptions, func(_ context.Context) (*slipway.Result, error) {
		return plan.Apply(bounded, f.apply)
	})
}

func (a *app) showPlan(ctx context.Context, client *slipway.Client, plan *certmanager.Plan, options slipway.ApplyOptions) error {
	options.NoSave = true
	steps, err := client.Plan(ctx, plan.Bundle, options)
	if steps != nil {
		steps.Warnings = slices.Concat(plan.Warnings, steps.Warnings)
	}
	return a.showOnly(steps, err)
}

func (a *app) announce(plan *certmanager.Plan) {
	version := cmp.Or(plan.Version, "of an unknown version")
	switch plan.Action {
	case certmanager.ActionInstall:
		a.note("Installing cert-manager " + version)
	case certmanager.ActionUpgrade:
		a.note("Upgrading cert-manager from " + plan.Current.Version + " to " + version)
	case certmanager.ActionDowngrade:
		a.note("Downgrading cert-manager from " + plan.Current.Version + " to " + version)
	default:
		a.note("Applying cert-manager " + version + " to the existing installation")
	}
	if plan.Tested {
		a.note("Slipway is tested with this release on this version of Kubernetes")
	} else {
		var pairs []string
		for _, r := range certmanager.Releases() {
			for _, kubernetes := range r.Tested {
				pairs = append(pairs, fmt.Sprintf("%s on Kubernetes %s", r.Version, kubernetes))
			}
		}
		a.note("Slipway is not tested with this release on this version of Kubernetes, only with " + strings.Join(pairs, " and "))
	}
	for _, change := range plan.Changes {
		a.note("Changed for " + change)
	}
}
