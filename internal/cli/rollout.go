package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
	"github.com/slipway-k8s/slipway/platform"
)

type rolloutFlags struct {
	path         string
	environments []string
	options      slipway.RolloutOptions
	apply        slipway.ApplyOptions
}

func (a *app) rolloutCommand() *cobra.Command {
	var flags rolloutFlags
	cmd := &cobra.Command{
		Use:        "rollout",
		GroupID:    groupChange,
		SuggestFor: []string{"promote", "fleet"},
		Short:      "Apply slipway.yaml to all its clusters, one environment after another",
		Long: `Plan every cluster of the file's environments, and then run those plans in the file's
order. A cluster passes when its run has succeeded and, after the soak time, it is
still healthy and doctor finds nothing new.

The first failure stops the rollout, and later clusters are not written. The same
command resumes it. It never prompts. The flags of apply are used for every bundle, and
--timeout for each cluster's run.`,
		Example: `  slipway rollout --config slipway.yaml

  # See what would change on each cluster
  slipway rollout --dry-run

  # Three clusters of an environment at once, each checked after ten minutes
  slipway rollout --parallel 3 --soak 10m`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.rollout(cmd, &flags) },
	}
	flags.register(cmd)
	a.outputFlag(cmd)
	return cmd
}

func (f *rolloutFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var((*single)(&f.path), "config", "roll out the bundles of `FILE`, instead of "+platform.DefaultFile)
	flags.StringSliceVar(&f.environments, "env", nil, "go only through the environment `NAME`; can be repeated")
	flags.StringSliceVar(&f.options.Only, "only", nil, "work only on this `BUNDLE` of the file; can be repeated")
	flags.IntVar(&f.options.Parallel, "parallel", 1, "work on up to `N` clusters of an environment at once")
	flags.DurationVar(&f.options.Soak, "soak", slipway.DefaultSoak, "wait for this `DURATION` between a cluster's run and its check")
	flags.StringSliceVar(&f.options.IgnoreFindings, "ignore-finding", nil, "let a cluster pass although doctor has a new finding with this `ID`; can be repeated")
	flags.BoolVar(&f.options.DryRun, "dry-run", false, "show each cluster's plan, and change nothing")
	applyFlags(cmd, &f.apply)
}

// rolloutOptions checks the flags. An empty list is refused, since an unset shell variable must not mean "all".
func (f *rolloutFlags) rolloutOptions(cmd *cobra.Command) (slipway.RolloutOptions, error) {
	options := f.options
	switch empty := cmp.Or(checkNotEmpty(cmd.Flags(), "env"), checkNotEmpty(cmd.Flags(), "only")); {
	case options.Parallel < 1:
		return options, usagef("invalid --parallel: it must be at least 1")
	case options.Soak < 0:
		return options, usagef("invalid --soak: it is negative")
	case empty != nil:
		return options, empty
	case cmd.Flags().Changed("timeout"):
		options.Timeout = f.apply.Timeout
	}
	options.Soak, options.Backup = cmp.Or(options.Soak, slipway.NoSoak), f.apply.Backup
	return options, nil
}

func (a *app) rollout(cmd *cobra.Command, flags *rolloutFlags) error {
	options, err := flags.rolloutOptions(cmd)
	if err != nil {
		return err
	} else if flag := a.connection.singleClusterFlag(); flag != "" {
		return usagef("%s cannot be used with rollout, which uses the contexts that the file's environments list", flag)
	} else if flags.path == "" && !exists(platform.DefaultFile) {
		return usagef("this folder has no %s: name the file with --config", platform.DefaultFile)
	}
	file, err := a.loadFile(cmd, flags.path)
	if err != nil {
		return err
	}
	defer file.Close()
	fleet, err := a.fleet(cmd.Context(), file, flags.environments)
	if err != nil {
		return err
	}
	for _, e := range fleet.Environments {
		(&selection{Platform: e.Platform}).override(cmd, flags.apply)
		a.noteEnvironment(e)
	}
	defer context.AfterFunc(cmd.Context(), func() { a.note(stopping) })()
	return a.followRollout(cmd, fleet, options)
}

// noteEnvironment says which clusters an environment reaches, and which of its bundles a rollout leaves alone.
func (a *app) noteEnvironment(e slipway.Environment) {
	for _, c := range e.Clusters {
		a.note("Using " + a.connection.inContext(c.Context).describe() + " for " + e.Name)
	}
	for _, b := range e.Platform.Bundles {
		if b.Suspended {
			a.note("Bundle " + b.Name + " is suspended in the file, and is left alone in " + e.Name)
		}
	}
}

func (a *app) followRollout(cmd *cobra.Command, fleet slipway.Fleet, options slipway.RolloutOptions) error {
	log := a.out.RolloutLog()
	if options.OnEvent = log.Observe; a.format == formatJSON {
		// A reader that went away must not stop a rollout.
		options.OnEvent = func(e slipway.RolloutEvent) { _ = report.KindRolloutEvent.WriteLine(a.out.Out, e) }
	}
	result, err := fleet.Rollout(cmd.Context(), options)
	complete := errors.Is(err, slipway.ErrNotConverged)
	if errors.As(err, new(*slipway.InputError)) {
		return err
	} else if a.format == formatJSON {
		return a.endJSON(cmd, err, complete, func() error { return report.KindRolloutResult.WriteLine(a.out.Out, *result) })
	}
	var printed error
	if options.DryRun {
		printed = a.out.RolloutPlans(result)
	}
	return a.endText(err, complete, cmp.Or(printed, log.Result(result)))
}
