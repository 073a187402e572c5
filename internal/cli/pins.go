package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/pins"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
)

// onFile makes cmd a command that takes no arguments and works on a slipway.yaml, within a time limit.
func (a *app) onFile(cmd *cobra.Command, usage string, run func(ctx context.Context, path string) error) {
	var path string
	var limit time.Duration
	cmd.Flags().Var((*single)(&path), "config", usage+", instead of "+platform.DefaultFile)
	timeoutFlag(cmd, &limit)
	a.outputFlag(cmd)
	cmd.Args = noArguments
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, cancel := cluster.WithTimeout(cmd.Context(), limit)
		defer cancel()
		return run(ctx, cmp.Or(path, platform.DefaultFile))
	}
}

func oneEnvironmentFlag(cmd *cobra.Command, environment *string) {
	cmd.Flags().Var((*single)(environment), "env", "look only at the file's environment `NAME`")
}

func (a *app) lockCommand() *cobra.Command {
	var options pins.LockOptions
	cmd := &cobra.Command{
		Use:        "lock",
		GroupID:    groupFile,
		SuggestFor: []string{"deps", "pin"},
		Short:      "Pin the file's remote sources in slipway.lock",
		Long: `Write slipway.lock beside slipway.yaml, with the checksum of every remote chart and URL
and the commit of every Git ref, for all environments. Each range and each branch moves
to its newest, unless you pass --keep. It reaches no cluster.

From then on, every command and the agent use exactly that content, and refuse a source
that the lock does not list.`,
		Example: `  slipway lock

  # After an edit: lock what is new, and move nothing else
  slipway lock --keep`,
	}
	cmd.Flags().BoolVar(&options.Keep, "keep", false, "keep the versions and commits that are locked already")
	cmd.Flags().BoolVar(&options.Check, "check", false, "write nothing, and exit with 3 if --keep would change the lock")
	a.onFile(cmd, "lock the sources of `FILE`", func(ctx context.Context, path string) error {
		result, err := pins.Lock(ctx, path, options)
		if err != nil {
			return err
		}
		text := func(result *event.LockResult) error { return a.out.LockResult(result, !options.Check) }
		return cmp.Or(show(a, report.KindLockResult, result, text), forecastCode(false, options.Check && result.Changed))
	})
	return cmd
}

func (a *app) outdatedCommand() *cobra.Command {
	var environment string
	var wantCode bool
	cmd := &cobra.Command{
		Use:     "outdated",
		GroupID: groupFile,
		Short:   "List the charts and Git refs that have a newer version",
		Long: `List the sources of slipway.yaml that have a newer version. CURRENT is what a run uses,
ALLOWED is what slipway lock would move to, and LATEST is the newest release, which may
take an edit of the file. It reaches no cluster, and exits with 1 if a source cannot be reached.`,
		Example: `  slipway outdated --env production`,
	}
	oneEnvironmentFlag(cmd, &environment)
	cmd.Flags().BoolVar(&wantCode, "exit-code", false, "exit with 3 if there is a newer version")
	a.onFile(cmd, "look at the sources of `FILE`", func(ctx context.Context, path string) error {
		list, err := pins.Outdated(ctx, path, environment)
		if err != nil {
			return err
		}
		return cmp.Or(show(a, report.KindOutdatedList, list, a.out.OutdatedList), forecastCode(len(list.Problems) > 0, wantCode && len(list.Sources) > 0))
	})
	return cmd
}

func (a *app) imagesCommand() *cobra.Command {
	var environment string
	var only []string
	cmd := &cobra.Command{
		Use:     "images",
		GroupID: groupFile,
		Short:   "List the container images of the file's bundles",
		Long: `Print each image that the bundles of slipway.yaml name, in any environment, one on a line:
those of containers, hooks and custom resources, and those that an operator is given in
an argument or a variable. It reaches no cluster, so charts render as for a first install.`,
		Example: `  slipway images --env production`,
	}
	oneEnvironmentFlag(cmd, &environment)
	cmd.Flags().StringSliceVar(&only, "only", nil, "look only at this `BUNDLE` of the file; can be repeated")
	a.onFile(cmd, "look at the bundles of `FILE`", func(ctx context.Context, path string) error {
		if err := checkNotEmpty(cmd.Flags(), "only"); err != nil {
			return err
		}
		list, err := pins.Images(ctx, path, environment, only)
		if err != nil {
			return err
		}
		return show(a, report.KindImageList, list, a.out.ImageList)
	})
	return cmd
}
