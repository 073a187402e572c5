package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) releaseCommand() *cobra.Command {
	var options slipway.ReleaseOptions
	var to string
	var dryRun bool
	cmd := &cobra.Command{
		Use:        "release NAME",
		GroupID:    groupChange,
		SuggestFor: []string{"forget", "detach", "orphan", "eject"},
		Short:      "Stop managing a bundle, and leave its objects running",
		Long: `Remove Slipway's label, annotations and field manager from the objects of the bundle
NAME, and delete its inventory and history. No pod restarts. With --to helm it first
writes a Helm release for each chart, so that Helm can upgrade and uninstall it.
If it is interrupted, the same command finishes the job.`,
		Example: `  slipway release cert-manager

  # Move to Helm
  slipway release cert-manager --to helm`,
		Args:              bundleName(0),
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			options.ToHelm, options.RequireNamespace = to == "helm", *a.connection.kubectl.Namespace
			if options.Backup != "" && !options.ToHelm {
				return usagef("--backup has no effect without --to helm")
			}
			client, err := a.connect(writeAccess.unless(dryRun))
			if err != nil {
				return err
			} else if dryRun {
				return a.showOnly(client.PlanRelease(cmd.Context(), args[0], options))
			}
			return a.follow(cmd, report.Released, &options.RunOptions, func(ctx context.Context) (*slipway.Result, error) {
				if refusals := a.keptByAgent(ctx, client, args[0]); refusals != nil {
					return &slipway.Result{Bundle: args[0], Refusals: refusals}, slipway.ErrNotConverged
				}
				return client.Release(ctx, args[0], options)
			})
		},
	}
	choiceFlag(cmd, &to, "to", "", "the tool that manages the objects from now on", "none", "helm")
	dryRunFlag(cmd, &dryRun)
	backupFlag(cmd, &options.Backup)
	timeoutFlag(cmd, &options.Timeout)
	a.outputFlag(cmd)
	return cmd
}

// keptByAgent returns a refusal if a running agent would apply the bundle again at once.
func (a *app) keptByAgent(ctx context.Context, client *slipway.Client, name string) []slipway.Cause {
	records, _ := a.agents(ctx, client.StateNamespace(ctx)) // the run reports a cluster that cannot be read
	for _, record := range records {
		for _, b := range record.Bundles {
			if b.Name == name && record.Agent.Leader != "" && b.State != event.SyncRemoved && b.State != event.SyncSuspended {
				return []slipway.Cause{{
					ID: event.IDReconcilerActive, Message: fmt.Sprintf("agent %s manages bundle %s, and would adopt its objects again", record.Agent.Name, name),
					Fix: "first take the bundle out of the agent's file",
				}}
			}
		}
	}
	return nil
}
