package manifest

import (
	"bytes"
	"iter"
)

// split cuts a stream into documents without parsing YAML, so that they can be
// parsed side by side and one's syntax error does not hide the next one's.
func split(file string, text []byte) iter.Seq[*document] {
	return func(yield func(*document) bool) {
		for line, section := range sections(text) {
			if !splitJSON(file, line, section, yield) {
				return
			}
		}
	}
}

// sections yields the text between document markers, with the number of its
// first line. It leaves out leading comments and directives, and so also the
// sections that hold nothing else.
func sections(text []byte) iter.Seq2[int, []byte] {
	return func(yield func(int, []byte) bool) {
		start, startLine, offset, number := -1, 0, 0, 0
		for line := range bytes.Lines(text) {
			number++
			skip := 0
			if isMarker(line) || isDirective(line) {
				if start >= 0 && !yield(startLine, text[start:offset]) {
					return
				}
				start, skip = -1, len("---")
			}
			if start < 0 && !isDirective(line) && hasContent(line[skip:]) {
				start, startLine = offset+skip, number
			}
			offset += len(line)
		}
		if start >= 0 {
			yield(startLine, text[start:])
		}
	}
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
func splitJSON(file string, line int, text []byte, yield func(*document) bool) bool {
	for size := leadingJSON(text); size > 0; size = leadingJSON(text) {
		if !yield(&document{file: file, line: line, text: text[:size], json: true}) {
			return false
		}
		rest := bytes.TrimLeft(text[size:], " \t\n")
		line += bytes.Count(text[:len(text)-len(rest)], newline)
		text = rest
	}
	return len(text) == 0 || yield(&document{file: file, line: line, text: text})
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
