// Package redact is the one place that knows which values are secret, and finds
// them in text: as they are, quoted, escaped or encoded, whole or in parts.
//
// It is pure, and may import event and manifest.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Mask stands in text for a secret value.
const Mask = "(masked)"

// Known is what a set of objects tells a Redactor.
type Known struct {
	Values []Value
	// Names are those of the objects and their namespaces. They are in every
	// message anyway, so they are not masked even if a Secret holds one.
	Names []string
}

// Add adds the values of the Secrets among some objects, and the values that were decrypted for them.
func (k *Known) Add(objects []*manifest.Object, decrypted []string) {
	k.Values = appendTexts(k.Values, decrypted)
	for _, object := range objects {
		k.Values, k.Names = append(k.Values, Values(&object.Unstructured)...), append(k.Names, object.GetName(), object.GetNamespace())
	}
}

// A Redactor keeps secret values out of text. It does little until there is text
// to look at. The zero value knows none, and it is safe for concurrent use.
type Redactor struct {
	mu sync.RWMutex
	// pending holds what is not in the index yet.
	pending []func() Known
	index   *index
}

// New returns a Redactor that knows some values.
func New(values ...string) *Redactor { return Known{Values: appendTexts(nil, values)}.Redactor() }

// Redactor returns one that knows k.
func (k Known) Redactor() *Redactor {
	r := &Redactor{}
	r.Add(k)
	return r
}

// Add makes more values secret.
func (r *Redactor) Add(known Known) { r.AddLater(func() Known { return known }) }

// AddLater is Add for values that are costly to get. It calls get when there is next text to look at.
func (r *Redactor) AddLater(get func() Known) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.pending = append(r.pending, get)
}

func appendTexts(values []Value, texts []string) []Value {
	for _, text := range texts {
		values = append(values, Value{Text: text})
	}
	return values
}

// search returns the places where text holds a secret that is at least so rare.
func (r *Redactor) search(text string, least rarity) []match {
	if text == "" {
		return nil
	}
	r.update()
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.index.search(text, least)
}

func (r *Redactor) update() {
	r.mu.RLock()
	current := r.index != nil && len(r.pending) == 0
	if r.mu.RUnlock(); current {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.index == nil {
		r.index = newIndex()
	}
	for _, get := range r.pending {
		r.index.add(get())
	}
	r.pending = nil
}

// Text returns text with a mask for each secret.
func (r *Redactor) Text(text string) string { return replace(text, r.search(text, common), Mask) }

// advice is Text for Slipway's own words, in which a value such as "password" stands by chance.
func (r *Redactor) advice(text string) string { return replace(text, r.search(text, unique), Mask) }

// Again is Text for what another Redactor has seen, which may have masked the
// middle of a secret and left its ends. It puts mask for what it finds.
func (r *Redactor) Again(text, mask string) string {
	matches := r.search(text, common)
	if strings.Contains(text, Mask) {
		r.mu.RLock()
		defer r.mu.RUnlock()
		matches = append(matches, r.index.remains(text)...)
	}
	return replace(text, matches, mask)
}

// replace masks whatever any match covers, so that one secret within another leaves no part of either.
func replace(text string, matches []match, mask string) string {
	if len(matches) == 0 {
		return text
	}
	slices.SortFunc(matches, func(a, b match) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	done := 0
	for i, m := range matches {
		if i == 0 || m.from > done {
			out.WriteString(text[done:m.from] + mask)
		}
		done = max(done, m.to)
	}
	return out.String() + text[done:]
}

// Text is for a message that was made from these very values, such as a library's
// error. Those of three characters are masked too, where they stand as words.
func Text(text string, values []string) string {
	return New(values...).Text(words(text, slices.DeleteFunc(slices.Clone(values), func(v string) bool { return len(v) != shortest-1 })))
}

// Short masks the values of a Secret that a Redactor passes over, in a message about that Secret.
func Short(secret *unstructured.Unstructured, text string) string {
	var short []string
	for _, value := range Values(secret) {
		if trivial(value.Text) {
			short = append(short, value.Text)
		}
	}
	return words(text, short)
}

// words masks values, also in base64, where they are not part of a longer word.
func words(text string, values []string) string {
	for _, value := range values {
		for _, form := range []string{value, inBase64(value)} {
			pattern := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(strings.ToValidUTF8(form, "?")) + `($|\W)`)
			// A match takes the character after it, so one pass misses every second value in "abc,abc".
			for range 2 {
				text = pattern.ReplaceAllString(text, "${1}"+Mask+"${2}")
			}
		}
	}
	return text
}

// logged matches what looks like a credential, wherever it came from. Its groups stay.
var logged = regexp.MustCompile(`(?i)((?:password|passwd|token|api[-_]?key|(?:client|access)[-_]?(?:secret|key))"?(?:=|": ?)"?|bearer )[^\s"]{4,}|(://[^/\s:@]+:)[^\s/@]+(@)` +
	`|(?s:(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(?:-----END [A-Z ]*-----|$))|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`)

// Log is Text for a program's log. It also masks whatever looks like a password, a token or a private key.
func (r *Redactor) Log(text string) string {
	return logged.ReplaceAllString(r.Text(text), "${1}${2}${4}"+Mask+"${3}")
}
