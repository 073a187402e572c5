// Package yamltext cuts YAML streams into documents and joins them again,
// keeping track of the line that each line came from.
//
// It is pure, and may import manifest.
package yamltext

import (
	"strings"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Decode returns data as the parser will read it. It fails for what is not
// text, which is left for the parser to refuse.
func Decode(data []byte) (string, bool) {
	text, ok := manifest.Text(data)
	return string(text), ok
}

// A Document is a part of a stream.
type Document struct {
	// Text ends with a line break.
	Text string
	// Lines holds, for each line of Text, where it came from, or 0.
	Lines []int
}

// Split returns the documents that hold more than comments. As in Helm, three
// dashes at the start of a line end a document whatever follows them.
func Split(text string, lines []int) []Document {
	var all []Document
	var current strings.Builder
	var from []int
	flush := func() {
		if from != nil {
			all = append(all, Document{strings.TrimSuffix(current.String(), "\n") + "\n", from})
		}
		current.Reset()
		from = nil
	}
	number := 0
	for line := range strings.Lines(text) {
		number++
		if rest, ok := strings.CutPrefix(line, "---"); ok && !strings.HasPrefix(rest, "-") {
			flush()
			line = strings.TrimLeft(rest, " \t")
		}
		if content := strings.TrimSpace(line); from != nil || content != "" && content[0] != '#' {
			current.WriteString(line)
			from = append(from, manifest.SourceLine(lines, number))
		}
	}
	flush()
	return all
}

// Join returns a stream of the documents, and where its lines came from.
func Join(documents []Document) (data []byte, lines []int) {
	lines = []int{}
	for i, d := range documents {
		if i > 0 {
			data, lines = append(data, "---\n"...), append(lines, 0)
		}
		data, lines = append(data, d.Text...), append(lines, d.Lines...)
	}
	return data, lines
}
