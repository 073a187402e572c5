package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) testCommand() *cobra.Command {
	var options slipway.TestOptions
	cmd := &cobra.Command{
		Use:     "test NAME",
		GroupID: groupChange,
		Short:   "Run a bundle's Helm tests",
		Long: `Run the Helm test hooks of the latest revision of the bundle NAME, one at a time.
If one fails, it shows the end of that test's log and exits 1. A test is deleted as
its helm.sh/hook-delete-policy says, and at the latest with the bundle.`,
		Example:           `  slipway test podinfo`,
		Args:              bundleName(0),
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.RequireNamespace = *a.connection.kubectl.Namespace
			client, err := a.connect(writeAccess)
			if err != nil {
				return err
			}
			return a.follow(cmd, report.Tested, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				return client.Test(ctx, args[0], options)
			})
		},
	}
	timeoutFlag(cmd, &options.Timeout)
	a.outputFlag(cmd)
	return cmd
}
