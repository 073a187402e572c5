package agent

import (
	"log/slog"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/config"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/redact"
)

const (
	// longestText keeps one talkative webhook from filling the status.
	longestText = 2000
	// mostRotations keeps a token that is renewed every few minutes from growing the mask for ever.
	mostRotations = 16
)

// A mask holds the credentials that the agent has read, and keeps them out of all that it says.
// The sources and the engine mask what they know of; this is for whatever gets past them.
type mask struct {
	// terms word the messages that have not come through the public API.
	terms advice.Words
	// flags are the agent's own, for the commands in its log and its Events. The status leaves them to its reader.
	flags advice.Flags

	mu sync.Mutex
	// values holds the credentials by where they were read. Those that stood in an address are under the zero Secret.
	values   map[config.Secret][]string
	redactor *redact.Redactor
}

func (m *mask) add(values ...string) {
	for _, value := range values {
		m.addFrom(config.Secret{}, value)
	}
}

func (m *mask) addFrom(from config.Secret, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.values[from]
	if slices.Contains(known, value) {
		return
	}
	if from != (config.Secret{}) && len(known) == mostRotations {
		known = known[1:]
	}
	if m.values == nil {
		m.values = map[config.Secret][]string{}
	}
	m.values[from], m.redactor = append(known, value), nil
}

func (m *mask) current() *redact.Redactor {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.redactor == nil {
		m.redactor = redact.New(slices.Concat(slices.Collect(maps.Values(m.values))...)...)
	}
	return m.redactor
}

var userInURL = regexp.MustCompile(`(://)[^/\s@]*:[^/\s]*@`)

func (m *mask) text(text string) string {
	text = m.terms.Text(m.current().Again(userInURL.ReplaceAllString(text, "$1"), redact.Mask))
	if len(text) > longestText {
		return strings.ToValidUTF8(text[:longestText], "") + "…"
	}
	return text
}

// shown is text for a log or an Event.
func (m *mask) shown(text string) string { return advice.Words{Flags: m.flags}.Text(m.text(text)) }

func (m *mask) attribute(_ []string, a slog.Attr) slog.Attr {
	if err, ok := a.Value.Any().(error); ok {
		return slog.String(a.Key, m.shown(err.Error()))
	}
	if a.Value.Kind() == slog.KindString {
		return slog.String(a.Key, m.shown(a.Value.String()))
	}
	return a
}

// each returns masked copies.
func each[T any](items []T, mask func(T) T) (safe []T) {
	for _, item := range items {
		safe = append(safe, mask(item))
	}
	return safe
}

func (m *mask) cause(c event.Cause) event.Cause {
	c.File, c.Message, c.Predicate, c.Fix = m.text(c.File), m.text(c.Message), m.text(c.Predicate), m.text(c.Fix)
	c.Evidence = each(c.Evidence, m.text)
	return c
}

func (m *mask) outcome(o event.Outcome) event.Outcome {
	if o.Message, o.Needs = m.text(o.Message), each(o.Needs, m.text); o.Cause != nil {
		o.Cause = new(m.cause(*o.Cause))
	}
	return o
}
