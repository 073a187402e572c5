package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) migrateCommand() *cobra.Command {
	var options slipway.MigrateOptions
	cmd := &cobra.Command{
		Use:     "migrate CRD...",
		GroupID: groupChange,
		Short:   "Rewrite a CRD's stored objects in one version",
		Long: `Rewrite every object of each CRD in its storage version, and then drop the other
versions from status.storedVersions, so that a later release can remove them.

First it converts every object to that version and back, and stops if one loses data.

It works on any CRD, whoever installed it, while other clients keep writing.
Apply does the same by itself when an upgrade needs it.`,
		Example: `  # Before an upgrade that drops old versions
  slipway migrate certificates.cert-manager.io issuers.cert-manager.io

  # Store v2 from now on, and remove v1
  slipway migrate widgets.example.com --to v2 --remove v1`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return fmt.Errorf("name at least one CRD: %s", useLine(cmd))
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if options.Backup != "" && !options.AcceptDataLoss {
				return usagef("--backup has no effect without --accept-data-loss")
			}
			client, err := a.connect(writeAccess)
			if err != nil {
				return err
			}
			return a.follow(cmd, report.Migrated, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				return client.Migrate(ctx, args, options)
			})
		},
	}
	cmd.Flags().Var((*single)(&options.To), "to", "store objects in `VERSION`, instead of the current storage version")
	cmd.Flags().StringSliceVar(&options.Remove, "remove", nil, "also remove `VERSION` from the CRD; can be repeated")
	cmd.Flags().BoolVar(&options.AcceptDataLoss, "accept-data-loss", false, "migrate even if conversion loses data or cannot be checked, after a backup of the objects")
	backupFlag(cmd, &options.Backup)
	timeoutFlag(cmd, &options.Timeout)
	a.outputFlag(cmd)
	return cmd
}
