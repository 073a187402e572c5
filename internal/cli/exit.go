package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/inventory"
	"github.com/slipway-k8s/slipway/internal/report"
)

// The exit codes.
const (
	exitOK      = 0
	exitFailed  = 1
	exitUsage   = 2
	exitPending = 3
	// exitUnchecked says that no fault was found, but not everything could be checked.
	exitUnchecked = 4
)

// An exitCode ends a command whose output has already said why.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// exit reports err, unless the command has, and returns the exit code.
func (a *app) exit(ctx context.Context, cmd *cobra.Command, err error) int {
	var code exitCode
	switch {
	case err == nil:
		return exitOK
	case errors.As(err, &code):
		return int(code)
	case errors.Is(err, syscall.EPIPE):
		// The reader, such as head, has seen enough.
		return exitFailed
	}
	return int(a.fail(ctx, cmd, err))
}

// fail reports err: as text on standard error, or as JSON with the rest of the JSON.
func (a *app) fail(ctx context.Context, cmd *cobra.Command, err error) exitCode {
	failure := a.explain(ctx, cmd, err)
	if a.format != formatJSON || report.KindError.WriteLine(a.out.Out, failure) != nil {
		// There is nowhere left to report that standard error is closed.
		_ = a.err.Failure(failure)
	}
	return exitCode(failure.ExitCode)
}

func (a *app) explain(ctx context.Context, cmd *cobra.Command, err error) report.Failure {
	failure := report.Failure{ID: "failed", Message: err.Error(), ExitCode: exitFailed}
	var input *slipway.InputError
	var settings settingsError
	switch {
	case interrupted(ctx):
		failure.ID = "interrupted"
	case errors.As(err, new(usageError)):
		failure.ID, failure.ExitCode = "usage", exitUsage
		failure.Fix = fmt.Sprintf("See '%s --help'.", cmd.CommandPath())
	case errors.As(err, &input):
		failure.ID, failure.ExitCode = "input", exitUsage
		failure.Message, failure.Problems = "the input cannot be used; nothing was changed", input.Problems
	case errors.As(err, &settings):
		failure.ID, failure.ExitCode, failure.Fix = "kubeconfig", exitUsage, connectionFix(cmd)
	case errors.Is(err, slipway.ErrNotFound):
		failure.ID = "not-found"
		if strings.Contains(cmd.Use, "NAME") {
			failure.Fix = fmt.Sprintf("'%[1]s list%[2]s' shows the bundles, and '%[1]s history NAME%[2]s' their revisions.", a.name, advice.Later(advice.Slipway, ""))
		}
	case errors.Is(err, context.DeadlineExceeded):
		failure.ID = "timeout"
		// A run that got as far as its steps has named a fix for each, and no time outlasts the agent.
		if held, _ := errors.AsType[*inventory.Held](err); !errors.Is(err, slipway.ErrNotConverged) && (held == nil || !held.Agent) {
			failure.Fix = "If it only needs more time, pass a longer --timeout."
		}
	}
	advice.FromContext(ctx).Fill(&failure)
	return failure
}
