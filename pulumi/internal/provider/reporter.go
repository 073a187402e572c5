package provider

import (
	"context"
	"errors"
	"strings"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/report"
)

// A reporter is the one way from an operation to Pulumi's output.
type reporter struct {
	masker
	// engine is nil until Pulumi has named one.
	engine rpc.EngineClient
	urn    urn
}

// words makes text fit to be shown. Pulumi would take <{% for the start of a colour.
func (r *reporter) words(text string) string {
	lines := strings.Split(terms.Text(r.mask(text)), "\n")
	for i, line := range lines {
		lines[i] = report.Line(line)
	}
	return strings.ReplaceAll(strings.Join(lines, "\n"), "<{%", "<{ %")
}

// say adds diagnostics, which stay in Pulumi's output.
func (r *reporter) say(severity rpc.LogSeverity, messages ...string) {
	for _, message := range messages {
		r.log(&rpc.LogRequest{Severity: severity, Message: message})
	}
}

func (r *reporter) log(request *rpc.LogRequest) {
	if r.engine == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	request.Urn, request.Message = string(r.urn), r.words(request.Message)
	_, _ = r.engine.Log(ctx, request) // a lost line must not stop a run that is changing a cluster
}

// A statusWriter shows lines as the resource's status, until it is told to keep them.
type statusWriter struct {
	*reporter
	kept *strings.Builder
}

func (w *statusWriter) Write(text []byte) (int, error) {
	if w.kept != nil {
		return w.kept.Write(text)
	}
	for line := range strings.Lines(string(text)) {
		w.log(&rpc.LogRequest{Severity: rpc.LogSeverity_INFO, Message: strings.TrimSpace(line), Ephemeral: true})
	}
	return len(text), nil
}

// follow makes a run. It shows the progress as the resource's status and each cause
// as soon as it is known. If the run fails, its report is the error.
func (r *reporter) follow(verb report.Verb, run func(onEvent func(slipway.Event)) (*slipway.Result, error)) (*slipway.Result, error) {
	out := &statusWriter{reporter: r}
	progress := report.Printer{Out: out}.Progress()
	said := map[string]bool{}
	result, err := run(func(e slipway.Event) {
		if e.Cause != nil && (e.Type == slipway.EventWarning || e.Type == slipway.EventWaiting) {
			if text := describe(*e.Cause); !said[e.Cause.String()] {
				said[e.Cause.String()] = true
				r.say(rpc.LogSeverity_WARNING, text)
			}
			e.Cause = nil
		}
		if e.Type != slipway.EventWarning {
			progress.Observe(e)
		}
	})
	progress.Stop()
	if err != nil && (len(result.Objects)+len(result.Refusals) == 0 || isInputError(err)) {
		return result, err
	}
	rest := *result
	rest.Warnings = nil
	for _, warning := range result.Warnings {
		if !said[warning.String()] {
			rest.Warnings = append(rest.Warnings, warning)
		}
	}
	out.kept = &strings.Builder{}
	_ = progress.Result(&rest, verb) // it writes to memory
	summary := strings.TrimSpace(out.kept.String())
	switch {
	case err == nil:
		r.say(rpc.LogSeverity_INFO, summary)
		return result, nil
	case len(result.Refusals) == 0 && err != slipway.ErrNotConverged: //nolint:errorlint // one that wraps it says more
		summary += "\n" + quoted(err)
	}
	return result, reportedError(summary)
}

// A reportedError is a report, whose lines are Slipway's own.
type reportedError string

func (e reportedError) Error() string { return string(e) }

// quoted returns an error's text, with a mark before each further line that is not a report's.
func quoted(err error) string {
	if reported, ok := errors.AsType[reportedError](err); ok {
		return string(reported)
	}
	return printed(func(p report.Printer) error { return p.Note(err.Error()) })
}

func printed(write func(report.Printer) error) string {
	var text strings.Builder
	_ = write(report.Printer{Out: &text}) // it writes to memory
	return strings.TrimSpace(text.String())
}

// describe gives a cause with its evidence and its fix.
func describe(cause slipway.Cause) string {
	return printed(func(p report.Printer) error { return p.Cause(cause) })
}

// explain turns an operation's error into Pulumi's.
func (r *reporter) explain(err error) error {
	if err == nil {
		return nil
	}
	message := quoted(err)
	if input, ok := errors.AsType[*slipway.InputError](err); ok {
		var problems []string
		for _, problem := range input.Problems {
			problems = append(problems, describe(problem))
		}
		message = strings.Join(problems, "\n")
	}
	failed := status.New(codes.Unknown, r.words(message))
	if partial, ok := errors.AsType[*unfinished](err); ok {
		if failed, err = failed.WithDetails(&rpc.ErrorResourceInitFailed{
			Id: partial.id.String(), Properties: partial.state.Struct(), Inputs: partial.inputs.Struct(), Reasons: []string{failed.Message()},
		}); err != nil {
			return err
		}
	}
	return failed.Err()
}
