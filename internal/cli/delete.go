package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) deleteCommand() *cobra.Command {
	var options slipway.DeleteOptions
	var file fileFlags
	var yes bool
	cmd := &cobra.Command{
		Use:        "delete NAME | --config FILE",
		GroupID:    groupChange,
		SuggestFor: []string{"remove", "rm", "uninstall", "destroy"},
		Short:      "Remove a bundle, and keep other people's data",
		Long: `Remove the bundle NAME: custom resources while their controller still runs, then
webhooks and APIServices, then workloads, then the rest. With no name, remove all the
bundles of slipway.yaml, each after those that need it.

A CRD, namespace or volume that holds anything the bundle did not declare is kept,
and so are TLS Secrets. It shows what it will delete and keep, and asks. Without a
terminal it shows the same and stops, unless --yes is given.`,
		Example: `  # Remove cert-manager, and keep everyone's certificates
  slipway delete cert-manager

  # Remove the certificates too, after saving them
  slipway delete cert-manager --delete-data --backup certificates.yaml --yes`,
		Args:              file.args,
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Backup != "" && !options.DeleteData && !options.DeleteTLSSecrets {
				return usagef("--backup has no effect without --delete-data or --delete-tls-secrets")
			}
			if len(args) == 0 {
				return a.deleteFile(cmd, &file, options, yes)
			}
			options.RequireNamespace = *a.connection.kubectl.Namespace
			client, err := a.connect(writeAccess)
			if err == nil && !yes {
				err = a.confirmDelete(cmd.Context(), client, args[0], &options)
			}
			if err != nil {
				return err
			}
			return a.follow(cmd, report.Deleted, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				return client.Delete(ctx, args[0], options)
			})
		},
	}
	file.register(cmd)
	yesFlag(cmd, &yes)
	cmd.Flags().BoolVar(&options.DeleteData, "delete-data", false, "also delete CRDs, namespaces, volumes and Secrets that hold data, after a backup")
	cmd.Flags().BoolVar(&options.IgnoreDependents, "ignore-dependents", false, "delete it even if other bundles of its platform need it")
	cmd.Flags().BoolVar(&options.DeleteTLSSecrets, "delete-tls-secrets", false, "also delete the TLS Secrets of deleted certificates, after a backup")
	backupFlag(cmd, &options.Backup)
	noHooksFlag(cmd, &options.NoHooks)
	timeoutFlag(cmd, &options.Timeout)
	a.outputFlag(cmd)
	return cmd
}

// confirmDelete shows what would go and what would stay, and asks. It holds the options to that plan.
func (a *app) confirmDelete(ctx context.Context, client *slipway.Client, name string, options *slipway.DeleteOptions) error {
	plan, err := client.PlanDelete(ctx, name, *options)
	if !canShow(plan, err) {
		return err
	}
	if err := cmp.Or(showLine(a, report.KindPlan, plan, a.out.Removal), nothingToConfirm(len(plan.Refusals) > 0, plan.Pending)); err != nil {
		return err
	}
	options.Plan = plan.Saved
	return a.confirm(ctx, fmt.Sprintf("Delete %+q?", name))
}

// nothingToConfirm ends a delete that is refused or has nothing to do. Going on unasked could delete a bundle that was installed a moment ago.
func nothingToConfirm(refused, pending bool) error {
	if !refused && !pending {
		return exitCode(exitOK)
	}
	return forecastCode(refused, false)
}
