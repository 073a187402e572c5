package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A place says where in a document an object was declared. Clones share it, so
// nothing that it refers to is ever changed.
type place struct {
	document *document
	// trail holds the object's index in each list around it, outermost first.
	trail []int
	// moved maps the path of a list that lost items to where each remaining
	// item was written.
	moved map[string][]int
}

// Locate returns the line of a field, or of its nearest parent that was written
// down. The path is in any form that the API server prints:
//
//	spec.template.spec.containers[0].env[2].name
//	.spec.ports[port=443,protocol="TCP"].name
//	metadata.labels[app.kubernetes.io/name]
//
// It parses the document again, so it is meant for reporting faults.
func (o *Object) Locate(path string) Origin {
	n := o.place.node()
	if n == nil {
		return o.Origin
	}
	origin, walked := o.Origin, ""
	for path != "" {
		path = strings.TrimPrefix(path, ".")
		var s step
		if n.Kind == yaml.SequenceNode {
			s = stepIntoList(n, path, o.place.moved[strings.TrimPrefix(walked, ".")])
		} else {
			s = stepIntoMap(n, path)
		}
		if s.node == nil {
			break
		}
		origin.Line = o.place.document.origin(s.line).Line
		n, path, walked = Unalias(s.node), s.rest, walked+s.name
	}
	return origin
}

// node returns the object's part of the syntax tree, or nil if it has none.
func (p place) node() *yaml.Node {
	if p.document == nil {
		return nil
	}
	n, err := p.document.tree()
	if err != nil {
		return nil
	}
	for _, index := range p.trail {
		if n.Kind == yaml.MappingNode {
			n = child(n, "items")
		}
		n = Unalias(n.Content[index])
	}
	return n
}

// A step is the start of a path, followed. Its node is nil if it leads nowhere.
type step struct {
	node       *yaml.Node
	line       int
	name, rest string
}

// stepIntoMap takes the longest key that the path starts with, because the API
// server does not always put brackets around a key that has dots.
func stepIntoMap(n *yaml.Node, path string) step {
	var best step
	if n.Kind != yaml.MappingNode {
		return best
	}
	for key, value := range pairs(n) {
		name, _ := keyName(key)
		if rest, ok := cutKey(path, name); ok && (best.node == nil || len(rest) <= len(best.rest)) {
			best = step{node: value, line: key.Line, name: "." + name, rest: rest}
		}
	}
	return best
}

func cutKey(path, key string) (rest string, ok bool) {
	if inner, bracketed := strings.CutPrefix(path, "["); bracketed {
		if rest, ok = strings.CutPrefix(inner, key); ok {
			return strings.CutPrefix(rest, "]")
		}
		return strings.CutPrefix(inner, `"`+key+`"]`)
	}
	rest, ok = strings.CutPrefix(path, key)
	return rest, ok && key != "" && (rest == "" || rest[0] == '.' || rest[0] == '[')
}

func stepIntoList(n *yaml.Node, path string, moved []int) step {
	inner, bracketed := strings.CutPrefix(path, "[")
	selector, rest, closed := strings.Cut(inner, "]")
	if !bracketed || !closed {
		return step{}
	}
	index, err := strconv.Atoi(selector)
	if err != nil {
		index = 0
		for it := itemAt(n, moved, 0); it != nil && !hasKeys(Unalias(it), selector); it = itemAt(n, moved, index) {
			index++
		}
	}
	it := itemAt(n, moved, index)
	if it == nil {
		return step{}
	}
	return step{node: it, line: it.Line, name: "[" + strconv.Itoa(index) + "]", rest: rest}
}

// itemAt returns what was written for an index of the merged list, or nil.
func itemAt(n *yaml.Node, moved []int, index int) *yaml.Node {
	if index < 0 || moved != nil && index >= len(moved) {
		return nil
	}
	if moved != nil {
		index = moved[index]
	}
	if index >= len(n.Content) {
		return nil
	}
	return n.Content[index]
}

// hasKeys matches an item against a selector of server-side apply, such as
// port=443,protocol="TCP".
func hasKeys(item *yaml.Node, selector string) bool {
	for condition := range strings.SplitSeq(selector, ",") {
		field, want, _ := strings.Cut(condition, "=")
		got := ""
		if field == "protocol" {
			got = defaultProtocol
		}
		if value := child(item, field); value != nil {
			got = value.Value
		}
		if got == "" || got != strings.Trim(want, `"`) {
			return false
		}
	}
	return true
}
