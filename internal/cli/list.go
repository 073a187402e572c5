package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		GroupID: groupInspect,
		Short:   "List the installed bundles",
		Long: `List the bundles that are recorded in the state namespace or in your own, with their
latest revisions.`,
		Example: `  slipway list

  # A tenant's bundles, by name only
  slipway list -n team-a -o json | jq -r '.bundles[].name'`,
		Args: noArguments,
	}
	a.reading(cmd, func(ctx context.Context, client *slipway.Client, _ []string) error {
		bundles, err := client.List(ctx)
		if err != nil {
			return err
		}
		if len(bundles) == 0 && a.format == formatText {
			a.noteNoBundles(client.StateNamespace(ctx))
			return nil
		}
		return show(a, report.KindBundleList, &report.BundleList{Bundles: bundles}, a.out.List)
	})
	return cmd
}

func (a *app) noteNoBundles(namespace string) {
	a.note("No bundles are recorded in namespace " + namespace + ".")
}
