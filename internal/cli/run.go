package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/report"
)

const stopping = "Interrupted: stopping and releasing the lock. Press Ctrl-C again to exit at once."

// An access is what a command does to a cluster.
type access int

const (
	noAccess access = iota
	readAccess
	writeAccess
)

// connect returns the client for a command, or nil if that needs none. Before a write it says which cluster that reaches.
func (a *app) connect(need access) (*slipway.Client, error) {
	if need == noAccess {
		return nil, nil
	}
	client, err := a.connection.client()
	if err == nil && need == writeAccess {
		a.note("Using " + a.connection.describe())
	}
	return client, err
}

// unless returns the next lower access if a flag such as --dry-run or --offline is given.
func (need access) unless(flag bool) access {
	if flag {
		return need - 1
	}
	return need
}

// A run is a call that changes the cluster.
type run func(ctx context.Context) (*slipway.Result, error)

// follow makes a run, and shows its progress and its result. It sets OnEvent in the options that the run uses.
func (a *app) follow(cmd *cobra.Command, verb report.Verb, options *slipway.RunOptions, call run) error {
	return a.followRun(cmd, options, func(ctx context.Context) (runReport, error) {
		result, err := call(ctx)
		return runReport{
			eventful: eventful(result, err), complete: reported(result, err),
			text: func(progress *report.Progress) error { return progress.Result(result, verb) },
			json: func() error { return report.KindResult.WriteLine(a.out.Out, *result) },
		}, err
	})
}

// A runReport is the result of a bundle's or a platform's run, ready to be shown.
type runReport struct {
	// eventful is true if it has anything to say, and complete if it says all that the run's error does.
	eventful, complete bool
	text               func(*report.Progress) error
	json               func() error
}

func (a *app) followRun(cmd *cobra.Command, options *slipway.RunOptions, call func(context.Context) (runReport, error)) error {
	var progress *report.Progress
	note := a.note
	if options.OnEvent = a.eventLine; a.format != formatJSON {
		progress = a.out.Progress()
		defer progress.Stop()
		options.OnEvent, note = progress.Observe, progress.Note
	}
	unwatch := context.AfterFunc(cmd.Context(), func() { note(stopping) })
	result, err := call(cmd.Context())
	unwatch()
	if !result.eventful {
		return err
	} else if a.format == formatJSON {
		return a.endJSON(cmd, err, result.complete, result.json)
	}
	return a.endText(err, result.complete, result.text(progress))
}

// eventLine prints an event as JSON. A reader that went away must not stop a run that is changing a cluster.
func (a *app) eventLine(e slipway.Event) { _ = report.KindEvent.WriteLine(a.out.Out, e) }

// endJSON prints a run's error, unless its result is complete without it. The result comes last.
func (a *app) endJSON(cmd *cobra.Command, err error, complete bool, printResult func() error) error {
	if err != nil && complete {
		err = exitCode(exitFailed)
	} else if err != nil {
		err = a.fail(cmd.Context(), cmd, err)
	}
	return cmp.Or(err, printResult())
}

// endText ends a run whose result has been printed. Where that went to a file or a pipe, standard error still says that the run failed.
func (a *app) endText(err error, complete bool, printed error) error {
	if err != nil && complete && a.out.Size != nil {
		return exitCode(exitFailed)
	}
	return cmp.Or(err, printed)
}

// eventful reports whether a run got far enough for its result to say anything.
func eventful(result *slipway.Result, err error) bool {
	return err == nil || len(result.Objects)+len(result.Refusals) > 0 && !errors.As(err, new(*slipway.InputError))
}

// reported reports whether the result says all that err does. A time-out or
// a lost lock comes wrapped around ErrNotConverged, and is news.
func reported(result *slipway.Result, err error) bool {
	return len(result.Refusals) > 0 || err == slipway.ErrNotConverged //nolint:errorlint // one that wraps it says more
}

// reading makes cmd a command that only reads, with --timeout and --output. It returns where the time-out will be.
func (a *app) reading(cmd *cobra.Command, read func(ctx context.Context, client *slipway.Client, args []string) error, further ...format) *time.Duration {
	var limit time.Duration
	timeoutFlag(cmd, &limit)
	a.outputFlag(cmd, further...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := a.connection.client()
		if err != nil {
			return err
		}
		ctx, cancel := cluster.WithTimeout(cmd.Context(), limit)
		defer cancel()
		return read(ctx, client, args)
	}
	return &limit
}
