package cli

import (
	"cmp"
	"slices"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

func (a *app) diffCommand() *cobra.Command {
	var sources sourceFlags
	var options slipway.ApplyOptions
	var file fileFlags
	var wantCode bool
	var base string
	cmd := &cobra.Command{
		Use:     "diff NAME SOURCE... | --config FILE",
		GroupID: groupInspect,
		Short:   "Show the fields that apply would change",
		Long: `Show the objects that apply would create, change or prune, field by field. With no
name and no source, do so for the bundles of slipway.yaml.

It needs only read access. With --base it needs no cluster: it compares your
files with those of another commit. The values of Secrets are masked. It exits 1 if
the run would be refused, or an object is invalid.`,
		Example: `  # What does the new release change?
  slipway diff cert-manager -f cert-manager-v1.21.1.yaml

  # In CI: exit 3 if the cluster differs from the manifests
  slipway diff cert-manager -f manifests/ --exit-code

  # What does this branch change in slipway.yaml's bundles? As a pull request comment
  slipway diff --base origin/main -o markdown`,
		Args:              file.args,
		ValidArgsFunction: a.completeBundle,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case cmd.Flags().Changed("base") && len(args) == 0:
				return a.diffFileSince(cmd, base, &file, options, wantCode)
			case cmd.Flags().Changed("base"):
				return a.diffSince(cmd, base, args[0], &sources, options, wantCode)
			case len(args) == 0:
				return a.diffFile(cmd, &file, options, wantCode)
			}
			bundle, err := a.bundle(args[0], &sources)
			if err != nil {
				return err
			}
			client, err := a.connection.client()
			if err != nil {
				return err
			}
			diff, err := client.Diff(cmd.Context(), bundle, options)
			if !canShow(diff, err) {
				return err
			}
			return a.showDiff(diff, wantCode)
		},
	}
	sources.register(cmd)
	file.register(cmd)
	cmd.Flags().Var((*single)(&base), "base", "compare with the same sources at the Git commit `REF`, and contact no cluster")
	exitCodeFlag(cmd, &wantCode)
	applyFlags(cmd, &options)
	a.outputFlag(cmd, formatMarkdown)
	return cmd
}

func (a *app) showDiff(diff *slipway.Diff, wantCode bool) error {
	if a.format == formatMarkdown {
		return a.showPlatformDiff(&slipway.PlatformDiff{Bundles: []slipway.Diff{*diff}}, wantCode)
	}
	return cmp.Or(show(a, report.KindDiff, diff, a.out.Diff), diffCode(wantCode, *diff))
}

func (a *app) showPlatformDiff(diff *slipway.PlatformDiff, wantCode bool) error {
	code := diffCode(wantCode, diff.Bundles...)
	if a.format == formatMarkdown {
		return cmp.Or(report.DiffMarkdown(a.out.Out, diff), code)
	}
	return cmp.Or(show(a, report.KindPlatformDiff, diff, a.out.PlatformDiff), code)
}

func diffCode(wantCode bool, diffs ...slipway.Diff) error {
	refused := slices.ContainsFunc(diffs, func(d slipway.Diff) bool { return len(d.Refusals) > 0 })
	return forecastCode(refused, wantCode && slices.ContainsFunc(diffs, func(d slipway.Diff) bool { return len(d.Objects) > 0 }))
}
