package manifest

import (
	"bytes"
	"iter"
	"strings"
)

// Documents cuts what Text returned into documents as Parse does. It yields each with the number of its first line.
func Documents(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		for d := range split("", text) {
			if !yield(d.line, d.text) {
				return
			}
		}
	}
}

// split cuts a stream into documents without parsing YAML, so that they can be
// parsed side by side and one's syntax error does not hide the next one's.
// It leaves out leading comments and directives, and so also the documents that hold nothing else.
func split(file string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		start, startLine, offset, number, template, inherited := -1, 0, 0, 0, "", false
		for line := range bytes.Lines(text) {
			number++
			skip := 0
			if isMarker(line) || isDirective(line) {
				if start >= 0 && !splitJSON(&document{file: file, line: startLine, text: text[start:offset], template: template}, yield) {
					return
				}
				// Helm prints a file of crds/ as it is, with one comment for all its documents.
				if start, skip, inherited = -1, len("---"), isCRDFile(template); !inherited {
					template = ""
				}
			}
			if name, found := bytes.CutPrefix(line, []byte("# Source: ")); found && start < 0 && (template == "" || inherited) {
				template, inherited = string(bytes.TrimSpace(name)), false
			}
			if start < 0 && !isDirective(line) && hasContent(line[skip:]) {
				start, startLine = offset+skip, number
			}
			offset += len(line)
		}
		if start >= 0 {
			splitJSON(&document{file: file, line: startLine, text: text[start:], template: template}, yield)
		}
	}
}

func isCRDFile(template string) bool {
	return strings.Contains(template, "/crds/") && !strings.Contains(template, "/templates/")
}

// isMarker accepts "---#comment", which is no marker in YAML but is to kubectl.
func isMarker(line []byte) bool {
	if !bytes.HasPrefix(line, []byte("---")) && !bytes.HasPrefix(line, []byte("...")) {
		return false
	}
	return len(line) == 3 || bytes.IndexByte([]byte(" \t\n#"), line[3]) >= 0
}

func isDirective(line []byte) bool {
	return bytes.HasPrefix(line, []byte("%YAML ")) || bytes.HasPrefix(line, []byte("%TAG "))
}

func hasContent(line []byte) bool {
	line = bytes.TrimLeft(line, " \t\n")
	return len(line) > 0 && line[0] != '#'
}

// splitJSON cuts each JSON value off the start of d, and yields it as a document of its own.
// It yields whatever remains as YAML, which also begins with a brace in its flow style.
func splitJSON(d *document, yield func(*document) bool) bool {
	for size := leadingJSON(d.text); size > 0; size = leadingJSON(d.text) {
		if !yield(&document{file: d.file, line: d.line, text: d.text[:size], json: true, template: d.template}) {
			return false
		}
		rest := bytes.TrimLeft(d.text[size:], " \t\n")
		d.line += bytes.Count(d.text[:len(d.text)-len(rest)], newline)
		d.text = rest
	}
	return len(d.text) == 0 || yield(d)
}

// leadingJSON returns the size of the JSON object or array that text starts
// with, or 0. It looks no further than the largest document allowed.
func leadingJSON(text []byte) int {
	if !startsLikeJSON(text) {
		return 0
	}
	tokens := jsonTokens(text[:min(len(text), maxDocumentSize)])
	if _, err := tokens.ReadValue(); err != nil {
		return 0
	}
	return int(tokens.InputOffset())
}

func startsLikeJSON(text []byte) bool {
	text = bytes.TrimLeft(text, " \t\n")
	return len(text) > 0 && (text[0] == '{' || text[0] == '[')
}
