package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// parseJSON builds the tree that the YAML parser would, had it not balked at
// some valid JSON: surrogate pairs, long keys, a colon on the next line. The
// text is known to be valid, so there is only the structure left to find. The
// tokens of encoding/json would do, at nearly half as much memory again.
func parseJSON(text []byte) (*yaml.Node, error) {
	s := jsonScanner{rest: text, line: 1}
	s.skipSeparators()
	return s.value(), s.err
}

type jsonScanner struct {
	rest []byte
	line int
	err  error
}

func (s *jsonScanner) value() *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Line: s.line}
	switch s.rest[0] {
	case '{':
		n.Kind, n.Content = yaml.MappingNode, s.members()
	case '[':
		n.Kind, n.Content = yaml.SequenceNode, s.members()
	case '"':
		n.Style, n.Value = yaml.DoubleQuotedStyle, s.quoted()
	default:
		n.Value = s.literal()
	}
	return n
}

func (s *jsonScanner) literal() string {
	text := string(s.take(bytes.IndexAny(s.rest, ",]} \t\n")))
	if _, err := strconv.ParseFloat(text, 64); errors.Is(err, strconv.ErrRange) {
		return ".inf" // to YAML, 1e999 would be a string
	}
	return text
}

func (s *jsonScanner) members() []*yaml.Node {
	var members []*yaml.Node
	s.take(1)
	for s.skipSeparators(); s.rest[0] != '}' && s.rest[0] != ']'; s.skipSeparators() {
		members = append(members, s.value())
	}
	s.take(1)
	return members
}

func (s *jsonScanner) quoted() string {
	end, escaped := 1, false
	for ; s.rest[end] != '"'; end++ {
		if s.rest[end] == '\\' {
			escaped = true
			end++
		}
	}
	literal := s.take(end + 1)
	if !escaped {
		return string(literal[1:end])
	}
	var value string
	if err := json.Unmarshal(literal, &value); err != nil {
		s.err = err
	}
	return value
}

func (s *jsonScanner) skipSeparators() {
	for ; ; s.take(1) {
		switch s.rest[0] {
		case '\n':
			s.line++
		case ' ', '\t', ',', ':':
		default:
			return
		}
	}
}

func (s *jsonScanner) take(n int) []byte {
	taken := s.rest[:n]
	s.rest = s.rest[n:]
	return taken
}
