package cli

import (
	"io"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/slipway-k8s/slipway/internal/report"
)

// A format is a value of --output.
type format string

const (
	formatText     format = "text"
	formatJSON     format = "json"
	formatMermaid  format = "mermaid"
	formatMarkdown format = "markdown"
)

// outputFlag adds --output, with text, JSON and any further formats.
func (a *app) outputFlag(cmd *cobra.Command, further ...format) {
	choiceFlag(cmd, &a.format, "output", "o", "the format of the output", append([]format{formatText, formatJSON}, further...)...)
}

// requestedFormat finds --output on a command line that cannot be parsed as a whole.
func requestedFormat(args []string) format {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	output := flags.StringP("output", "o", "", "")
	// What was parsed before a mistake still counts.
	_ = flags.Parse(args)
	return format(*output)
}

// show prints value in the chosen format: as a document of kind, or through text.
func show[T any](a *app, kind report.Kind[T], value *T, text func(*T) error) error {
	if a.format == formatJSON {
		return kind.Write(a.out.Out, *value)
	}
	return text(value)
}

// showLine is show for a document that is one line of a stream.
func showLine[T any](a *app, kind report.Kind[T], value *T, text func(*T) error) error {
	if a.format == formatJSON {
		return kind.WriteLine(a.out.Out, *value)
	}
	return text(value)
}
