package yamltext

import (
	"cmp"
	"errors"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Tree returns the document's syntax tree, or an empty node if it is not YAML.
func (d Document) Tree() *yaml.Node {
	root, _ := d.WholeTree()
	return root
}

// WholeTree is Tree, and reports whether that holds all of the text. The parser stops at the end of the first value.
func (d Document) WholeTree() (*yaml.Node, bool) {
	var n yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(d.Text))
	if decoder.Decode(&n) != nil || len(n.Content) == 0 {
		return &yaml.Node{}, false
	}
	return n.Content[0], errors.Is(decoder.Decode(new(yaml.Node)), io.EOF)
}

var syntaxFault = regexp.MustCompile(`yaml: line (\d+): ([^\n]*)|line (\d+): mapping key .* already defined`)

// Fault returns the line and the cause of a parser's error. It passes on only the parser's fixed phrases; its others quote the text.
func Fault(err error) (line int, cause string) {
	m := syntaxFault.FindStringSubmatch(err.Error())
	if m == nil {
		return 1, "not valid YAML"
	}
	line, _ = strconv.Atoi(m[1] + m[3])
	return line, "not valid YAML: " + cmp.Or(m[2], "a key is given twice")
}

// Field returns the value at a path of keys, or an empty node.
func Field(n *yaml.Node, path ...string) *yaml.Node {
	for _, key := range path {
		next := &yaml.Node{}
		for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
			if n.Content[i].Value == key {
				next = n.Content[i+1]
			}
		}
		n = next
	}
	return n
}

// Derive returns a document for text, which a program wrote from original, a
// node of d's tree. Each field takes the line of the same field there, or else
// of its nearest parent.
func (d Document) Derive(text string, original *yaml.Node) Document {
	derived := Document{Text: strings.TrimSuffix(text, "\n") + "\n"}
	t := tracer{from: d.Lines, to: make([]int, strings.Count(derived.Text, "\n"))}
	root, start := derived.Tree(), manifest.SourceLine(d.Lines, original.Line)
	t.mark(root, start)
	t.trace(root, original, start)
	for i := 1; i < len(t.to); i++ {
		if t.to[i] == 0 { // a further line of a long value
			t.to[i] = t.to[i-1]
		}
	}
	derived.Lines = t.to
	return derived
}

type tracer struct{ from, to []int }

func (t tracer) mark(n *yaml.Node, line int) {
	if n.Line > 0 && n.Line <= len(t.to) && t.to[n.Line-1] == 0 {
		t.to[n.Line-1] = line
	}
}

func (t tracer) trace(n, original *yaml.Node, parentLine int) {
	if len(n.Content) == 0 {
		return
	}
	originals := map[memberKey]member{}
	for _, m := range members(original) {
		originals[m.key] = m
	}
	for _, m := range members(n) {
		line, match := parentLine, &yaml.Node{}
		if o, ok := originals[m.key]; ok {
			line, match = manifest.SourceLine(t.from, o.start.Line), o.value
		}
		t.mark(m.start, line)
		t.trace(m.value, match, line)
	}
}

// A member is a field of a map or an item of a list.
type member struct {
	key          memberKey
	start, value *yaml.Node
}

// An item goes by its name where it has one, since a patch may reorder a list.
type memberKey struct {
	name  string
	index int
}

func members(n *yaml.Node) []member {
	var all []member
	for i, child := range n.Content {
		if n.Kind == yaml.MappingNode {
			if i%2 == 1 {
				all = append(all, member{memberKey{name: n.Content[i-1].Value}, n.Content[i-1], child})
			}
		} else if name := Field(child, "name").Value; name != "" {
			all = append(all, member{memberKey{name: name}, child, child})
		} else {
			all = append(all, member{memberKey{index: i}, child, child})
		}
	}
	return all
}
