package manifest

import (
	"iter"
	"slices"

	"go.yaml.in/yaml/v3"
)

// A converter turns a syntax tree, already found to be within the limits, into
// the values of an unstructured object. Every alias becomes a copy of its own.
type converter struct {
	document *document
	strings  *stringTable
	problems Problems
}

func (c *converter) value(n *yaml.Node) any {
	switch n = Unalias(n); n.Kind {
	case yaml.MappingNode:
		m := make(map[string]any, len(n.Content)/2)
		for key, value := range pairs(n) {
			c.set(m, key, value)
		}
		return m
	case yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = c.value(item)
		}
		return list
	}
	if isString(n) {
		return c.strings.shareString(n.Value)
	}
	value, err := scalarValue(n)
	if err != nil {
		c.report(n, err.Error(), "write it as a quoted string")
	}
	return value
}

// set lets the last of two equal keys win, as kubectl does; charts rely on it.
func (c *converter) set(m map[string]any, key, value *yaml.Node) {
	name, err := keyName(key)
	switch {
	case isMergeKey(key):
		c.report(key, "<< merges something that is not a map", "give it a map, an alias of one, or a list of those")
	case key.Kind == yaml.MappingNode && key.Style&yaml.FlowStyle != 0:
		// {{ x }} is valid YAML: a map whose key is a map.
		c.problems = append(c.problems, unrendered(c.document.origin(key.Line)))
	case err != nil:
		c.report(key, err.Error(), "write the key as a quoted string")
	default:
		m[c.strings.shareString(name).(string)] = c.value(value)
	}
}

func (c *converter) report(n *yaml.Node, cause, fix string) {
	c.problems = append(c.problems, Problem{Origin: c.document.origin(n.Line), Cause: cause, Fix: fix})
}

// pairs yields a mapping's keys and values, those of merge keys included, such
// that a later pair overrides an earlier one. For kubectl, unlike the YAML
// specification, a merge also overrides the keys written above it. A merge key
// that cannot be expanded is yielded as it is.
func pairs(mapping *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) { yieldPairs(mapping, yield) }
}

func yieldPairs(mapping *yaml.Node, yield func(key, value *yaml.Node) bool) bool {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		sources, ok := mergeSources(key, value)
		if !ok && !yield(key, value) {
			return false
		}
		for _, source := range slices.Backward(sources) {
			if !yieldPairs(Unalias(source), yield) {
				return false
			}
		}
	}
	return true
}

func mergeSources(key, value *yaml.Node) ([]*yaml.Node, bool) {
	if !isMergeKey(key) {
		return nil, false
	}
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	if slices.ContainsFunc(sources, func(n *yaml.Node) bool { return Unalias(n).Kind != yaml.MappingNode }) {
		return nil, false
	}
	return sources, true
}

func isMergeKey(n *yaml.Node) bool {
	return n.Kind == yaml.ScalarNode && n.Value == "<<" && n.Tag == "!!merge"
}

// Unalias returns the node that an alias refers to, and any other node as it is.
func Unalias(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// child returns the value of a mapping's field, or nil.
func child(mapping *yaml.Node, field string) (value *yaml.Node) {
	if mapping.Kind != yaml.MappingNode {
		return nil
	}
	for k, v := range pairs(mapping) {
		if name, err := keyName(k); err == nil && name == field {
			value = Unalias(v)
		}
	}
	return value
}
