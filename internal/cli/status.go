package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/agent/statusstore"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
)

func (a *app) statusCommand() *cobra.Command {
	var file fileFlags
	cmd := &cobra.Command{
		Use:        "status [NAME]",
		GroupID:    groupInspect,
		SuggestFor: []string{"describe", "health"},
		Short:      "Show the health of all bundles, or of one bundle's objects",
		Long: `Compare each bundle's latest revision with the cluster, and name the objects that
are missing, have drifted or are not ready, and any problem that an agent reports.
With NAME, check only that bundle, and also list the fields that someone has added
by hand. It exits 1 if anything is unhealthy.

With --config, or with no name in a folder that has a slipway.yaml, check the bundles
of that file. If its environments list contexts, show one table of bundles by cluster,
with versions, health and drift.`,
		Example: `  slipway status

  slipway status cert-manager

  # All clusters of slipway.yaml, as a page
  slipway status -o html > fleet.html

  # The state of every object
  slipway status cert-manager -o json | jq -r '.objects[] | [.state, .object.kind, .object.name] | @tsv'`,
		Args:              file.args,
		ValidArgsFunction: a.completeBundle,
	}
	file.register(cmd)
	limit := a.reading(cmd, func(ctx context.Context, client *slipway.Client, args []string) error {
		if len(args) == 0 {
			return healthCode(a.overview(ctx, client))
		}
		return healthCode(a.bundleStatus(ctx, client, args[0]))
	}, formatHTML)
	withoutFile := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && (file.given(cmd) != "" || exists(platform.DefaultFile)) {
			return a.statusOfFile(cmd, &file, *limit)
		} else if a.format == formatHTML {
			return usagef("-o html is only for the bundles of a file: pass --config, and no NAME")
		}
		return withoutFile(cmd, args)
	}
	return cmd
}

func healthCode(healthy bool, err error) error {
	if err != nil || healthy {
		return err
	}
	return exitCode(exitFailed)
}

func (a *app) agents(ctx context.Context, namespace string) ([]statusstore.Record, error) {
	client, err := a.connection.plainClient()
	if err != nil {
		return nil, err
	}
	return statusstore.Agents(ctx, client, namespace)
}

func (a *app) overview(ctx context.Context, client *slipway.Client) (healthy bool, err error) {
	summaries, err := client.List(ctx)
	if err != nil {
		return false, err
	}
	namespace := client.StateNamespace(ctx)
	records, err := a.agents(ctx, namespace)
	if err != nil {
		return false, err
	}
	overview := statusstore.Combine(records, summaries)
	compareWithCluster(ctx, client, overview)
	if len(overview.Bundles)+len(overview.Agents) == 0 && a.format == formatText {
		a.noteNoBundles(namespace)
		return true, nil
	}
	return overview.Healthy, show(a, report.KindOverview, overview, a.out.Overview)
}

// bundleStatus also knows a bundle that an agent has not been able to apply at all.
func (a *app) bundleStatus(ctx context.Context, client *slipway.Client, name string) (healthy bool, err error) {
	status, unknown := client.Status(ctx, name)
	if unknown != nil && !errors.Is(unknown, slipway.ErrNotFound) {
		return false, unknown
	}
	records, err := a.agents(ctx, client.StateNamespace(ctx))
	if err != nil {
		return false, err
	}
	full, summaries := &report.BundleStatus{Status: event.Status{Bundle: event.Summary{Name: name}}}, []event.Summary{}
	if unknown == nil {
		full.Status, summaries = *status, append(summaries, status.Bundle)
	}
	for _, b := range statusstore.Combine(records, summaries).Bundles {
		if b.Name == name && b.Agent != "" {
			full.Sync, full.Healthy = &b, full.Healthy && !b.State.HeldUp()
		}
	}
	if unknown != nil && full.Sync == nil {
		return false, unknown
	}
	return full.Healthy, show(a, report.KindStatus, full, a.out.BundleStatus)
}
