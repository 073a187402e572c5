package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/term"

	"github.com/slipway-k8s/slipway/internal/report"
)

// An app is what the commands share: the streams, the connection and the output format.
type app struct {
	// name is what the user types to run the program.
	name       string
	stdin      io.Reader
	out, err   report.Printer
	connection *connection
	format     format
	// configFile is the value of --config, if the command has one.
	configFile string
	// started is true once the command line has been understood and a command runs.
	started bool
}

func newApp(program string, stdin io.Reader, stdout, stderr io.Writer) *app {
	return &app{
		name:       displayName(program),
		stdin:      stdin,
		out:        printerFor(stdout),
		err:        printerFor(stderr),
		connection: newConnection(),
		format:     formatText,
	}
}

// displayName recognises the names under which kubectl runs a plugin and asks it for completions.
func displayName(program string) string {
	if strings.HasPrefix(filepath.Base(program), "kubectl-") || completesForKubectl(program) {
		return "kubectl slipway"
	}
	return "slipway"
}

func completesForKubectl(program string) bool {
	return strings.HasPrefix(filepath.Base(program), "kubectl_complete-")
}

// printerFor uses colour and a live view only on a terminal that can show them.
func printerFor(w io.Writer) report.Printer {
	file, ok := w.(*os.File)
	if !ok || !isTerminal(file) || !understandsEscapes(file) {
		return report.Printer{Out: w}
	}
	return report.Printer{Out: w, Color: os.Getenv("NO_COLOR") == "", Size: func() (int, int) {
		width, height, err := term.GetSize(int(file.Fd()))
		if err != nil || width <= 0 || height <= 0 {
			return 80, 24
		}
		return width, height
	}}
}

func isTerminal(stream io.Reader) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// note tells the user something on standard error, where it cannot spoil the output.
func (a *app) note(text string) {
	// There is nowhere left to report that standard error is closed.
	_ = a.err.Note(text)
}
