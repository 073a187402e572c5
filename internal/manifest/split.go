package manifest

import (
	"bytes"
	"iter"
	"strings"
)

// split cuts a stream into documents without parsing YAML, so that they can be
// parsed side by side and one's syntax error does not hide the next one's.
func split(file string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for s := range sections(text) {
			if !splitJSON(file, s, yield) {
				return
			}
		}
	}
}

// A section is the text between document markers, with the number of its first line.
type section struct {
	line int
	text []byte
	// template is the file that Helm's comment above the text names, or "".
	template string
}

// sections leaves out leading comments and directives, and so also the sections that hold nothing else.
func sections(text []byte) iter.Seq[section] {
	return func(yield func(section) bool) {
		start, startLine, offset, number, template, inherited := -1, 0, 0, 0, "", false
		for line := range bytes.Lines(text) {
			number++
			skip := 0
			if isMarker(line) || isDirective(line) {
				if start >= 0 && !yield(section{startLine, text[start:offset], template}) {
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
			yield(section{startLine, text[start:], template})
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

// splitJSON yields each JSON value at the start of a section as a document, and
// whatever remains as YAML, which also begins with a brace in its flow style.
func splitJSON(file string, s section, yield func(*document) bool) bool {
	line, text := s.line, s.text
	for size := leadingJSON(text); size > 0; size = leadingJSON(text) {
		if !yield(&document{file: file, line: line, text: text[:size], json: true, template: s.template}) {
			return false
		}
		rest := bytes.TrimLeft(text[size:], " \t\n")
		line += bytes.Count(text[:len(text)-len(rest)], newline)
		text = rest
	}
	return len(text) == 0 || yield(&document{file: file, line: line, text: text, template: s.template})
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
