package manifest

import (
	"bytes"
	"errors"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonTokens reads text without a copy, and takes the JSON that encoding/json takes.
func jsonTokens(text []byte) *jsontext.Decoder {
	return jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// parseJSON builds the tree that the YAML parser would, had it not balked at
// some valid JSON: surrogate pairs, long keys, a colon on the next line.
func parseJSON(text []byte) (*yaml.Node, error) {
	return (&jsonReader{tokens: jsonTokens(text), text: text, line: 1}).value()
}

type jsonReader struct {
	tokens *jsontext.Decoder
	text   []byte
	// offset is where the last value's first token ends, and line is the line of that.
	offset int64
	line   int
}

// value returns the next key or value, or nil at a closing bracket.
func (r *jsonReader) value() (*yaml.Node, error) {
	token, err := r.tokens.ReadToken()
	if err != nil || token.Kind() == '}' || token.Kind() == ']' {
		return nil, err
	}
	r.line += bytes.Count(r.text[r.offset:r.tokens.InputOffset()], newline)
	r.offset = r.tokens.InputOffset()
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: r.line}
	switch token.Kind() {
	case '{':
		n.Kind = yaml.MappingNode
		return n, r.addMembers(n)
	case '[':
		n.Kind = yaml.SequenceNode
		return n, r.addMembers(n)
	case '"':
		n.Style, n.Value = yaml.DoubleQuotedStyle, token.String()
	default:
		n.Value = token.String()
		if _, err := strconv.ParseFloat(n.Value, 64); errors.Is(err, strconv.ErrRange) {
			n.Value = ".inf" // to YAML, 1e999 would be a string
		}
	}
	return n, nil
}

func (r *jsonReader) addMembers(n *yaml.Node) error {
	for {
		member, err := r.value()
		if member == nil || err != nil {
			return err
		}
		n.Content = append(n.Content, member)
	}
}
