package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) rollbackCommand() *cobra.Command {
	var options slipway.ApplyOptions
	var dryRun bool
	cmd := &cobra.Command{
		Use:        "rollback NAME [REVISION]",
		GroupID:    groupChange,
		SuggestFor: []string{"undo", "revert"},
		Short:      "Apply an earlier revision of a bundle",
		Long: `Apply an earlier revision of the bundle NAME: by default, the last one before the
latest that succeeded.

The manifests come from the cluster's own record. It is an apply like any other:
it passes the same checks, and becomes a new revision. An agent that runs the bundle
keeps that revision until the next commit.`,
		Example: `  # Undo the last change
  slipway rollback cert-manager

  # Go back to revision 3, as listed by history
  slipway rollback cert-manager 3

  # Only show the plan
  slipway rollback cert-manager --dry-run`,
		Args:              bundleName(1),
		ValidArgsFunction: a.completeRevision,
		RunE: func(cmd *cobra.Command, args []string) error {
			revision, err := parseRevision(args[1:])
			if err != nil {
				return err
			}
			options.RequireNamespace = *a.connection.kubectl.Namespace
			client, err := a.connect(writeAccess.unless(dryRun))
			if err != nil {
				return err
			} else if dryRun {
				return a.showOnly(client.PlanRollback(cmd.Context(), args[0], revision, options))
			}
			return a.follow(cmd, report.Applied, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				return a.underAgent(ctx, client, args[0], func() (*slipway.Result, error) { return client.Rollback(ctx, args[0], revision, options) })
			})
		},
	}
	dryRunFlag(cmd, &dryRun)
	applyFlags(cmd, &options)
	a.outputFlag(cmd)
	return cmd
}

// parseRevision returns 0, which means the previous revision, when none is given.
func parseRevision(args []string) (int, error) {
	if len(args) == 0 {
		return 0, nil
	}
	revision, err := strconv.Atoi(args[0])
	if err != nil || revision < 1 {
		return 0, usagef("%q is not a revision: they are numbered from 1", args[0])
	}
	return revision, nil
}
