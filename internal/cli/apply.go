package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) applyCommand() *cobra.Command {
	var sources sourceFlags
	var options slipway.ApplyOptions
	var file fileFlags
	var saved string
	cmd := &cobra.Command{
		Use:        "apply NAME SOURCE... | --config FILE",
		GroupID:    groupChange,
		SuggestFor: []string{"upgrade", "deploy", "create", "sync"},
		Short:      "Install or upgrade a bundle, or all those of slipway.yaml",
		Long: `Install or upgrade the bundle NAME from any mix of sources, in any order. With no
name and no source, do so for all the bundles of slipway.yaml in one run; the flags
then apply to each of them.

Each object is written as soon as what it needs works. The run exits 0 once every
workload has rolled out, every API responds and every object is ready. Objects that
the bundle no longer declares are then pruned, unless they hold data. It never
prompts. If it is interrupted, the same command finishes the job.`,
		Example: `  # An add-on and the objects that need it, in one run
  slipway apply cert-manager -f cert-manager.yaml -f issuers.yaml

  # A Helm chart with your own objects beside it
  slipway apply cert-manager -n cert-manager -f issuers.yaml \
    --chart oci://quay.io/jetstack/charts/cert-manager --version v1.21.1 --set crds.enabled=true

  # Do not wait for a certificate that takes hours
  slipway apply web -k overlays/production --no-wait-for Certificate/web

  # All the bundles of slipway.yaml, for one of its environments
  slipway apply --env staging

  # Run a reviewed plan, and refuse if anything has changed since
  slipway apply --plan web.plan`,
		Args: func(cmd *cobra.Command, args []string) error {
			if saved != "" && len(args) == 0 {
				return nil
			}
			return file.args(cmd, args)
		},
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			if saved != "" {
				plan, err := loadPlan(cmd, saved)
				switch {
				case err != nil:
					return err
				case plan.Bundles != nil:
					if err := file.args(cmd, args); err != nil {
						return usageError{err}
					}
					return a.applyFile(cmd, &file, options, plan.Bundles)
				case file.given(cmd) != "":
					return usagef("%s has no effect: the plan is for the bundle %s, and not for a file", file.given(cmd), plan.Bundle)
				}
				options.Plan, args = &plan.SavedPlan, append(args, plan.Bundle)
			} else if len(args) == 0 {
				return a.applyFile(cmd, &file, options, nil)
			}
			bundle, err := a.bundle(args[0], &sources)
			if err != nil {
				return err
			}
			client, err := a.connect(writeAccess)
			if err != nil {
				return err
			}
			return a.follow(cmd, report.Applied, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				return client.Apply(ctx, bundle, options)
			})
		},
	}
	sources.register(cmd)
	file.register(cmd)
	cmd.Flags().Var((*single)(&saved), "plan", "run the plan that plan --out saved in `FILE`, and refuse if the run would differ")
	applyFlags(cmd, &options)
	a.outputFlag(cmd)
	return cmd
}
