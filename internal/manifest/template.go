package manifest

import (
	"bytes"
	"regexp"

	"github.com/slipway-k8s/slipway/internal/advice"
)

var (
	// An action where YAML expects a key or a value to start, and so unquoted.
	bareAction = regexp.MustCompile(`^\s*(- +)*([^\s'"#][^'"#]*: +)?(\{\{|\{%)`)
	// An action anywhere on a line, which only a chart would hold.
	chartAction = regexp.MustCompile(`\{\{[^}]*(\.(Values|Release|Chart)\b|\b(include|template) ")`)
	blockHeader = regexp.MustCompile(`(^|[:-] +)[|>][-+0-9]*\s*(#.*)?\n?$`)
	// What Go and Jinja templates, envsubst, kustomize and ERB leave behind.
	placeholder = regexp.MustCompile(`\{\{|\{%|<%|\$[{(]|^\$[A-Z_]+$`)
)

func unrendered(at Origin) Problem {
	return Problem{
		Origin: at, Cause: "this is an unrendered template",
		Fix: "render it first (a Helm chart with " + advice.Chart.String() + ", variables with " + advice.Substitute.String() + "), or quote the text if it is meant literally",
	}
}

// templateLine returns the line of the template action that made a document
// fail to parse at line fault, or 0. Quoted and block text is passed over:
// alert rules are full of braces, and may have an ordinary mistake elsewhere.
func templateLine(text []byte, fault int) int {
	number, blockIndent := 0, -1
	for line := range bytes.Lines(text) {
		number++
		indent := len(line) - len(bytes.TrimLeft(line, " "))
		if !hasContent(line) || blockIndent >= 0 && indent > blockIndent {
			continue
		}
		if bytes.IndexByte(line, '{') >= 0 && (bareAction.Match(line) || number == fault && chartAction.Match(line)) {
			return number
		}
		blockIndent = -1
		if bytes.ContainsAny(line, "|>") && blockHeader.Match(line) {
			blockIndent = indent
		}
	}
	return 0
}
