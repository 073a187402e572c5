package provider

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

const (
	hidden = "[secret]"
	// maskedBySlipway stands in a message for a value of the bundle's Secrets.
	maskedBySlipway = "(masked)"
	// shortestSecret keeps a value such as "1" from blotting out every message.
	shortestSecret = 4
	// shortestLine does the same for the lines of a longer one.
	shortestLine = 8
)

// A masker keeps secret inputs out of text. Slipway masks the bundle's Secrets
// itself, but cannot know which of the other values Pulumi holds secret.
type masker struct {
	secrets []string
	// secretive is true if any input is secret, however short.
	secretive bool
}

func (m *masker) hide(all ...property.Map) {
	for _, properties := range all {
		for _, v := range properties {
			m.secretive = m.secretive || property.HoldsSecret(v)
			for _, secret := range property.Secrets(v) {
				m.secrets = append(m.secrets, forms(secret)...)
			}
		}
	}
}

// forms returns the ways in which a secret or its parts may stand in a message.
func forms(secret string) (all []string) {
	parts := append(scalars(secret), secret, strings.TrimSpace(secret))
	for line := range strings.Lines(secret) {
		if line = strings.TrimSpace(line); len(line) >= shortestLine {
			parts = append(parts, line)
		}
	}
	for _, part := range parts {
		if len(part) >= shortestSecret {
			all = append(all, spellings(part)...)
		}
	}
	slices.Sort(all)
	return slices.Compact(all)
}

// spellings returns text as it is, in base64, quoted by Go and by JSON, and with its tabs as a report prints them.
func spellings(text string) []string {
	quoted := strconv.Quote(text)
	encoded, _ := json.Marshal(text) // any string can be encoded
	return []string{
		text, base64.StdEncoding.EncodeToString([]byte(text)), quoted[1 : len(quoted)-1], string(encoded[1 : len(encoded)-1]),
		strings.ReplaceAll(text, "\t", "    "),
	}
}

// keyedLine finds values also in YAML that does not parse, or that is inside a string.
var keyedLine = regexp.MustCompile(`(?m)^\s*(?:- )?([\w./-]+): +["']?(.*?)["']?\s*$`)

// scalars returns the values in YAML or JSON, since an error quotes one of them and not a whole manifest.
func scalars(text string) (values []string) {
	var walk func(key string, v any)
	walk = func(key string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, field := range v {
				walk(key, field)
			}
		case []any:
			for _, item := range v {
				walk(key, item)
			}
		case string:
			// Without what identifies an object, a message could not name it.
			if !slices.Contains([]string{"apiVersion", "kind", "name", "namespace"}, key) {
				values = append(values, v)
			}
		}
	}
	for _, match := range keyedLine.FindAllStringSubmatch(text, -1) {
		walk(match[1], match[2])
	}
	for documents := yaml.NewYAMLToJSONDecoder(strings.NewReader(text)); ; {
		var document map[string]any
		if documents.Decode(&document) != nil {
			return values
		}
		walk("", document)
	}
}

// mask hides whatever any secret covers, so that one secret within another leaves no part of either.
func (m *masker) mask(text string) string {
	covered := make([]bool, len(text))
	for _, secret := range m.secrets {
		for from := 0; ; from++ {
			at := strings.Index(text[from:], secret)
			if at < 0 {
				break
			}
			from += at
			for i := range len(secret) {
				covered[from+i] = true
			}
		}
	}
	m.coverRemains(text, covered)
	var masked strings.Builder
	for i := range len(text) {
		if !covered[i] {
			masked.WriteByte(text[i])
		} else if i == 0 || !covered[i-1] {
			masked.WriteString(hidden)
		}
	}
	return masked.String()
}

// coverRemains covers what is left on either side where Slipway has masked the middle of a secret.
func (m *masker) coverRemains(text string, covered []bool) {
	pieces, start := strings.Split(text, maskedBySlipway), 0
	for i, piece := range pieces {
		head, tail := 0, 0
		for i > 0 && head < len(piece) && m.partOfOne(piece[:head+1]) {
			head++
		}
		for i < len(pieces)-1 && tail < len(piece) && m.partOfOne(piece[len(piece)-tail-1:]) {
			tail++
		}
		for at := range len(piece) {
			if head >= shortestSecret && at < head || tail >= shortestSecret && at >= len(piece)-tail {
				covered[start+at] = true
			}
		}
		start += len(piece) + len(maskedBySlipway)
	}
}

func (m *masker) partOfOne(text string) bool {
	return slices.ContainsFunc(m.secrets, func(secret string) bool { return strings.Contains(secret, text) })
}
