package provider

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/pulumi/internal/property"
)

// hidden is how Pulumi shows a secret.
const hidden = "[secret]"

// A masker keeps secret inputs out of text. Slipway masks the bundle's Secrets
// itself, but cannot know which of the other values Pulumi holds secret.
type masker struct {
	redactor redact.Redactor
	// secretive is true if any input is secret, however short.
	secretive bool
}

func (m *masker) hide(all ...property.Map) {
	for _, properties := range all {
		for _, v := range properties {
			m.secretive = m.secretive || property.HoldsSecret(v)
			m.add(property.Secrets(v)...)
		}
	}
}

// add hides secrets and, in one that is YAML or JSON, each value.
func (m *masker) add(secrets ...string) {
	var known redact.Known
	for _, secret := range secrets {
		known.Add(nil, append(scalars(secret), secret))
	}
	m.redactor.Add(known)
}

func (m *masker) mask(text string) string { return m.redactor.Again(text, hidden) }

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
