package variables

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document replaces the variables in the keys and values of a YAML document. A value stays one
// value whatever it holds, and comments and the values in secrets are not searched. Text that is
// no YAML is returned as it is, for its reader to refuse.
func (s Scope) Document(text string, secrets []string) (string, []Fault) {
	var document yaml.Node
	if len(s.Declared) == 0 || !strings.Contains(text, "${") || yaml.Unmarshal([]byte(text), &document) != nil {
		return text, nil
	}
	changed, faults := s.Tree(&document, secrets)
	if !changed || faults != nil {
		return text, faults
	}
	encoded, err := Encode(&document)
	if err != nil {
		return text, []Fault{{1, "after variables are replaced, the file is not valid YAML"}}
	}
	return encoded, nil
}

// Tree is Document for a tree, which it changes in place. It follows no alias.
func (s Scope) Tree(n *yaml.Node, secrets []string) (changed bool, faults []Fault) {
	if n.Kind == yaml.ScalarNode && strings.Contains(n.Value, "${") && !slices.Contains(secrets, n.Value) {
		return s.scalar(n)
	}
	for i, child := range n.Content {
		inner := s
		if n.Kind == yaml.MappingNode && i%2 == 0 && strings.Contains(child.Value, "${") {
			child.Style, inner.LeaveNumbers = yaml.DoubleQuotedStyle, false // a key is a string
		}
		did, more := inner.Tree(child, secrets)
		changed, faults = changed || did, append(faults, more...)
	}
	return changed, faults
}

// typed matches the numbers and booleans that are printed as they were written. 1.10 and 007 are not.
var typed = regexp.MustCompile(`^(true|false|0|-?[1-9]\d{0,14}|-?(0|[1-9]\d{0,5})\.\d{0,5}[1-9])$`)

func (s Scope) scalar(n *yaml.Node) (changed bool, faults []Fault) {
	text, faults := s.Text(n.Value)
	for i := range faults {
		if n.Style&yaml.LiteralStyle == 0 {
			faults[i].Line = 0
		}
		faults[i].Line += n.Line
	}
	isTyped := typed.MatchString(text)
	if text == n.Value || isTyped && s.LeaveNumbers {
		return false, faults
	}
	if n.Value, n.Tag = text, ""; !isTyped || n.Style != 0 {
		n.Style = yaml.DoubleQuotedStyle
	}
	return true, faults
}

// Encode returns the text of a tree, in styles that keep each value as it is. It changes the tree's styles.
func Encode(n *yaml.Node) (string, error) {
	restyle(n)
	text, err := yaml.Marshal(n)
	return string(text), err
}

func restyle(n *yaml.Node) {
	n.HeadComment, n.LineComment, n.FootComment = "", "", ""
	const block = yaml.LiteralStyle | yaml.FoldedStyle
	if n.Style &^= yaml.FlowStyle; n.Style&block != 0 || strings.Contains(n.Value, "\n") {
		n.Style = n.Style&yaml.TaggedStyle | yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		restyle(child)
	}
}
