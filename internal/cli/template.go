package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
)

func (a *app) templateCommand() *cobra.Command {
	var sources sourceFlags
	var options slipway.TemplateOptions
	cmd := &cobra.Command{
		Use:        "template NAME SOURCE...",
		GroupID:    groupInspect,
		SuggestFor: []string{"render", "build"},
		Short:      "Print the objects that the sources render to",
		Long: `Print the objects of the bundle NAME as YAML, with a chart's CRDs, hooks and tests.
It reaches no cluster, so a chart renders as for a first install and its lookups find
nothing. Secret values are masked unless you pass --show-secrets.`,
		Example: `  slipway template web -n web --chart ./web --set replicas=3`,
		Args:    bundleName(0),
		RunE: func(cmd *cobra.Command, args []string) error {
			bundle, err := a.bundle(args[0], &sources)
			if err != nil {
				return err
			}
			contents, err := slipway.Template(cmd.Context(), bundle, options)
			if err != nil {
				return err
			}
			return a.printObjects(contents, slices.Concat(contents.Objects, contents.Hooks))
		},
	}
	sources.register(cmd)
	showSecretsFlag(cmd, &options.ShowSecrets)
	timeoutFlag(cmd, &options.Timeout)
	a.outputFlag(cmd)
	return cmd
}
