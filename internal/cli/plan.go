package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

type planFlags struct {
	sources                sourceFlags
	file                   fileFlags
	options                slipway.ApplyOptions
	offline, exitCode, all bool
	out                    string
}

func (a *app) planCommand() *cobra.Command {
	var flags planFlags
	cmd := &cobra.Command{
		Use:        "plan NAME SOURCE... | --config FILE",
		GroupID:    groupInspect,
		SuggestFor: []string{"preview", "graph", "dry-run"},
		Short:      "Show what apply would do, in which order and why",
		Long: `Show the steps that apply would take, what each waits for, and why.

Similar steps are shown as one, and a dependency that follows from others
is left out. In the run, each object waits only for its own dependencies, which --all
shows. It exits 1 if the run would be refused, or an object is invalid. With --offline,
--kube-version says which version of Kubernetes to check the objects for.

With no name and no source, show what each bundle of slipway.yaml would change, and
which others it waits for.`,
		Example: `  # Against the cluster
  slipway plan cert-manager -f cert-manager.yaml -f issuers.yaml

  # A picture of a first install, with no cluster at hand
  slipway plan cert-manager -f cert-manager.yaml --offline -o mermaid

  # The bundles of slipway.yaml, and why each waits
  slipway plan --offline -o mermaid

  # In CI: exit 3 if the cluster differs from the manifests
  slipway plan cert-manager -f manifests/ --exit-code

  # Save it, to be reviewed and then run with apply --plan
  slipway plan web -k overlays/production --out web.plan`,
		Args:              flags.args,
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			if flags.offline && flags.out != "" {
				return usagef("--out saves a plan for one cluster, so it cannot be used with --offline")
			}
			if len(args) == 0 {
				return a.planFile(cmd, &flags)
			}
			plan, err := a.plan(cmd.Context(), args[0], &flags)
			if !canShow(plan, err) {
				return err
			}
			if err := a.printPlan(plan, report.Detail(flags.all)); err != nil {
				return err
			}
			if flags.out != "" && len(plan.Refusals) == 0 {
				if err := a.savePlan(cmd, flags.out, plan.Saved); err != nil {
					return err
				}
			}
			return forecastCode(len(plan.Refusals) > 0, plan.Pending && flags.exitCode)
		},
	}
	flags.sources.register(cmd)
	flags.file.register(cmd)
	cmd.Flags().BoolVar(&flags.offline, "offline", false, "plan for an empty cluster, and contact none")
	cmd.Flags().BoolVar(&flags.all, "all", false, "show every step and every dependency")
	cmd.Flags().Var((*single)(&flags.out), "out", "save the plan in `FILE`, for apply --plan")
	exitCodeFlag(cmd, &flags.exitCode)
	applyFlags(cmd, &flags.options)
	a.outputFlag(cmd, formatMermaid, formatMarkdown)
	return cmd
}

// args checks the arguments. Offline, --kube-version is the cluster's version, and so needs no chart.
func (f *planFlags) args(cmd *cobra.Command, args []string) error {
	if chart := &f.sources.Chart; f.offline && len(f.sources.Charts) == 0 {
		f.options.KubeVersion, chart.KubeVersion, cmd.Flag("kube-version").Changed = chart.KubeVersion, "", false
	}
	return f.file.args(cmd, args)
}

func (a *app) plan(ctx context.Context, name string, flags *planFlags) (*slipway.Plan, error) {
	bundle, err := a.bundle(name, &flags.sources)
	if err != nil {
		return nil, err
	}
	if flags.offline {
		return slipway.PlanOffline(ctx, bundle, flags.options)
	}
	client, err := a.connection.client()
	if err != nil {
		return nil, err
	}
	flags.options.NoSave = flags.out == ""
	return client.Plan(ctx, bundle, flags.options)
}

func (a *app) printPlan(plan *slipway.Plan, detail report.Detail) error {
	switch a.format {
	case formatJSON:
		return report.KindPlan.Write(a.out.Out, *plan)
	case formatMarkdown:
		return report.PlanMarkdown(a.out.Out, &slipway.PlatformPlan{Bundles: []slipway.Plan{*plan}}, detail)
	case formatMermaid:
		// A graph has no place for these, and they must not be lost.
		return errors.Join(report.Mermaid(a.out.Out, plan, detail), a.err.WarningsAndRefusals(plan))
	}
	return a.out.Plan(plan, detail)
}

func exitCodeFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "exit-code", false, "exit 3 if an apply would change anything")
}

// canShow reports whether a call has returned a plan or a diff to show. One that is refused comes with an error.
func canShow[T any](value *T, err error) bool {
	return err == nil || value != nil && errors.Is(err, slipway.ErrNotConverged)
}

// forecastCode ends a command that has shown what an apply would do.
func forecastCode(refused, pending bool) error {
	switch {
	case refused:
		return exitCode(exitFailed)
	case pending:
		return exitCode(exitPending)
	}
	return nil
}

func dryRunFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "dry-run", false, "show the plan, and change nothing")
}

// showOnly shows the plan of a command in place of its run.
func (a *app) showOnly(plan *slipway.Plan, err error) error {
	if plan == nil {
		return err
	}
	return cmp.Or(a.printPlan(plan, report.Grouped), forecastCode(err != nil, false))
}
