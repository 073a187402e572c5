// Command picture draws the demo's output, from standard input, as an SVG of a terminal.
// It keeps the command, the last steps and the result, and says how many lines it left out.
package main

import (
	"errors"
	"fmt"
	"html"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	lastSteps = 10
	// The sizes are in pixels, for a monospace font of 13.
	charWidth, lineHeight, margin = 8, 19, 16
)

func main() {
	if err := run(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "picture:", err)
		os.Exit(1)
	}
}

func run(in io.Reader, out io.Writer) error {
	output, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	lines, err := excerpt(strings.Split(string(output), "\n"))
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, draw(lines))
	return err
}

// excerpt returns the lines from the command to the certificate, without the early steps.
func excerpt(lines []string) ([]string, error) {
	find := func(prefix string) int {
		return slices.IndexFunc(lines, func(line string) bool { return strings.HasPrefix(line, prefix) })
	}
	command, result, certificate := find("$ "), find("✓ "), find("-----BEGIN")
	if command < 0 || result < command || certificate < result {
		return nil, errors.New("the input is not the output of a demo that succeeded")
	}
	shown := max(command+1, result-1-lastSteps)
	gap := fmt.Sprintf("       ⋮ %d more lines", shown-command-1)
	return slices.Concat([]string{lines[command], gap}, lines[shown:certificate-1]), nil
}

func draw(lines []string) string {
	colours := strings.NewReplacer("✓", `<tspan fill="#3fb950">✓</tspan>`, "…", `<tspan fill="#d29922">…</tspan>`, "$ ", `<tspan fill="#58a6ff">$</tspan> `)
	var text strings.Builder
	columns := 0
	for i, line := range lines {
		columns = max(columns, utf8.RuneCountInString(line))
		if line != "" {
			fmt.Fprintf(&text, "<text x=\"%d\" y=\"%d\" xml:space=\"preserve\">%s</text>\n", margin, margin+13+i*lineHeight, colours.Replace(html.EscapeString(line)))
		}
	}
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="Menlo,Consolas,'DejaVu Sans Mono',monospace" font-size="13" fill="#e6edf3">
<rect width="100%%" height="100%%" rx="8" fill="#0d1117"/>
%s</svg>
`, 2*margin+columns*charWidth, 2*margin+len(lines)*lineHeight, text.String())
}
