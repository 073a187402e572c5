package manifest

import (
	"bytes"
	"errors"
	"io"
	"sync"
	"weak"

	"go.yaml.in/yaml/v3"
)

// A document is one YAML document or JSON value. Its objects keep it, to find
// their fields' lines in.
type document struct {
	file string
	line int // of the file, where text starts
	text []byte
	json bool
	// lines is File.Lines.
	lines []int
	// template is the file that Helm's comment above the text names, or "".
	template string

	// A syntax tree is many times the size of its text, so it is held weakly:
	// long enough that a run of look-ups in one large List shares a parse.
	mu     sync.Mutex
	cached weak.Pointer[yaml.Node]
}

// origin converts a line of the document to a place in its file.
func (d *document) origin(line int) Origin {
	return Origin{File: d.file, Line: SourceLine(d.lines, line+d.line-1)}
}

// SourceLine returns where line n of a text came from, or 0 if that is unknown.
// Nil lines mean that the text is the original.
func SourceLine(lines []int, n int) int {
	switch {
	case lines == nil:
		return n
	case n < 1 || n > len(lines):
		return 0
	}
	return lines[n-1]
}

// tree returns the document's syntax tree, which callers must not change.
func (d *document) tree() (*yaml.Node, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if root := d.cached.Value(); root != nil {
		return root, nil
	}
	parse := parseYAML
	if d.json {
		parse = parseJSON
	}
	root, err := parse(d.text)
	if err == nil {
		d.cached = weak.Make(root)
	}
	return root, err
}

func parseYAML(text []byte) (*yaml.Node, error) {
	var r io.Reader = bytes.NewReader(text)
	if !bytes.HasSuffix(text, newline) {
		// kubectl ends the last line, which shows in a block scalar there.
		r = io.MultiReader(r, bytes.NewReader(newline))
	}
	decoder := yaml.NewDecoder(r)
	var first yaml.Node
	if err := decoder.Decode(&first); errors.Is(err, io.EOF) {
		return &yaml.Node{Kind: yaml.ScalarNode, Line: 1}, nil
	} else if err != nil {
		return nil, err
	}
	// The parser stops at the end of the first value. Text after it, such as a
	// line indented less than the first, would be lost without a word.
	if err := decoder.Decode(new(yaml.Node)); err == nil {
		return nil, errors.New("a document marker follows a Unicode line separator")
	} else if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return first.Content[0], nil
}
