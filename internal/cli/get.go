package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

// revisionParts are what get can print.
var revisionParts = []string{"manifest", "hooks", "values", "notes"}

func (a *app) getCommand() *cobra.Command {
	var options slipway.GetOptions
	cmd := &cobra.Command{
		Use:     "get manifest|hooks|values|notes NAME",
		GroupID: groupInspect,
		Short:   "Print a revision's objects, or its chart's values or notes",
		Long: `Print what a revision of the bundle NAME holds: its objects, its Helm hooks and
tests, the values that were given to its charts, or their notes. Secret values are
masked unless you pass --show-secrets.`,
		Example: `  slipway get manifest cert-manager

  # The values of revision 3, as a file for --values
  slipway get values cert-manager --revision 3 --show-secrets > values.yaml`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || !slices.Contains(revisionParts, args[0]) {
				return fmt.Errorf("say what to get: %s", useLine(cmd))
			}
			return bundleName(0)(cmd, args[1:])
		},
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return matching(slices.Clone(revisionParts), typed)
			}
			return a.completeBundle(cmd, args[1:], typed)
		},
	}
	cmd.Flags().IntVar(&options.Revision, "revision", 0, "print revision `NUMBER`, instead of the latest")
	showSecretsFlag(cmd, &options.ShowSecrets)
	a.reading(cmd, func(ctx context.Context, client *slipway.Client, args []string) error {
		contents, err := client.Get(ctx, args[1], options)
		if err != nil {
			return err
		}
		switch args[0] {
		case "manifest":
			return a.printObjects(contents, contents.Objects)
		case "hooks":
			return a.printObjects(contents, contents.Hooks)
		}
		return a.printCharts(contents, args[0] == "values")
	})
	return cmd
}

func showSecretsFlag(cmd *cobra.Command, value *bool) {
	cmd.Flags().BoolVar(value, "show-secrets", false, "print secret values, instead of masking them")
}

const maskedNote = "Secret values are masked, so this output cannot be applied. --show-secrets prints them."

func (a *app) printObjects(contents *slipway.Contents, objects []slipway.Document) error {
	manifest := &report.Manifest{Bundle: contents.Bundle, Revision: contents.Revision, Objects: objects, Warnings: contents.Warnings}
	if err := show(a, report.KindManifest, manifest, a.out.Manifest); err != nil || a.format == formatJSON {
		return err
	}
	if slices.ContainsFunc(objects, func(d slipway.Document) bool { return d.Masked }) {
		a.note(maskedNote)
	}
	return a.err.Warnings(contents.Warnings)
}

func (a *app) printCharts(contents *slipway.Contents, values bool) error {
	list, text := &report.ChartList{Bundle: contents.Bundle, Revision: contents.Revision, Charts: contents.Charts}, a.out.Notes
	if values {
		text = a.out.Values
	}
	switch err := show(a, report.KindChartList, list, text); {
	case err != nil, a.format == formatJSON:
		return err
	case len(list.Charts) == 0:
		a.note(fmt.Sprintf("Revision %d of bundle %s records no chart.", list.Revision, list.Bundle))
	case values && slices.ContainsFunc(list.Charts, func(c slipway.ChartContents) bool { return c.Masked }):
		a.note(maskedNote)
	}
	return nil
}
