package engine

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	masked = "(masked)"
	// shortestSecret keeps values such as "1" or "yes" from blotting out every
	// message. They are masked in what is said about their own Secret.
	shortestSecret = 4
	shortestLine   = 12
)

// A masker keeps the bundle's secret values out of text that comes from the
// cluster: a webhook's denial, a validation error or a log may quote them.
type masker struct {
	replacer func() *strings.Replacer
}

func newMasker(input *Input) *masker {
	values, public := slices.Clone(input.Secrets), map[string]bool{input.Namespace: true}
	for _, object := range input.Objects {
		public[object.GetName()], public[object.GetNamespace()] = true, true
		values = append(values, secretValues(&object.Unstructured)...)
	}
	return &masker{replacer: sync.OnceValue(func() *strings.Replacer {
		// A value that is also an object's name is in every message anyway.
		return replacerFor(slices.DeleteFunc(values, func(value string) bool { return len(value) < shortestSecret || public[value] }))
	})}
}

func secretValues(object *unstructured.Unstructured) []string {
	if !wiring.Is(manifest.IDOf(object), kinds.Secret) {
		return nil
	}
	var values []string
	for _, field := range []string{"data", "stringData"} {
		entries, _ := object.Object[field].(map[string]any)
		for _, entry := range entries {
			value, _ := entry.(string)
			if plain, err := base64.StdEncoding.DecodeString(value); field == "data" && err == nil {
				value = string(plain)
			}
			if value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

// replacerFor knows each value as it is, in base64, quoted by Go and by JSON, and line by line.
func replacerFor(values []string) *strings.Replacer {
	var forms []string
	for _, value := range values {
		quoted := strconv.Quote(value)
		encoded, _ := json.Marshal(value) // any string can be encoded
		forms = append(forms, value, base64.StdEncoding.EncodeToString([]byte(value)), quoted[1:len(quoted)-1], string(encoded[1:len(encoded)-1]))
		for line := range strings.Lines(value) {
			if line = strings.TrimSpace(line); len(line) >= shortestLine || line == strings.TrimSpace(value) && len(line) >= shortestSecret {
				forms = append(forms, line)
			}
		}
	}
	slices.SortFunc(forms, func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	var pairs []string
	for _, form := range slices.Compact(forms) {
		pairs = append(pairs, form, masked)
	}
	return strings.NewReplacer(pairs...)
}

func (m *masker) text(text string) string {
	if text == "" {
		return ""
	}
	return m.replacer().Replace(text)
}

// cause returns a masked copy. Its fix is Slipway's own words, and must stay usable.
func (m *masker) cause(cause *event.Cause) *event.Cause {
	if cause == nil {
		return nil
	}
	safe := *cause
	safe.Message, safe.Evidence = m.text(cause.Message), nil
	for _, line := range cause.Evidence {
		safe.Evidence = append(safe.Evidence, m.text(line))
	}
	return &safe
}

func (m *masker) causes(causes []event.Cause) []event.Cause {
	var safe []event.Cause
	for _, cause := range causes {
		safe = append(safe, *m.cause(&cause))
	}
	return safe
}

func (m *masker) plan(p *event.Plan) *event.Plan {
	p.Warnings, p.Refusals = m.causes(p.Warnings), m.causes(p.Refusals)
	for i := range p.Steps {
		p.Steps[i].Cause = m.cause(p.Steps[i].Cause)
	}
	return p
}

// maskShort hides a Secret's short values where they stand as words of their own.
func maskShort(secret *unstructured.Unstructured, text string) string {
	for _, value := range secretValues(secret) {
		if len(value) < shortestSecret {
			for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value))} {
				text = regexp.MustCompile(`(^|\W)`+regexp.QuoteMeta(strings.ToValidUTF8(form, "?"))+`($|\W)`).ReplaceAllString(text, "${1}"+masked+"${2}")
			}
		}
	}
	return text
}

// error keeps an error's chain, and masks its text.
func (m *masker) error(err error) error {
	if err == nil || m.text(err.Error()) == err.Error() {
		return err
	}
	return maskedError{m.text(err.Error()), err}
}

type maskedError struct {
	text string
	err  error
}

func (e maskedError) Error() string { return e.text }

func (e maskedError) Is(target error) bool { return errors.Is(e.err, target) }
