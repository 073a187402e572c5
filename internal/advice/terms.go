package advice

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// Terms are a front end's words. A term that they lack keeps its wording for Go.
type Terms map[Term]string

// Words are all that a front end puts into messages. The zero value is for a Go program.
type Words struct {
	Terms Terms
	Flags Flags
	// Cluster names the cluster of a fleet that the messages are about, or is "".
	Cluster string
}

type wordsKey struct{}

// NewContext returns a context whose calls use these terms, and for the rest those
// of ctx. Their words may hold placeholders, for which those of ctx are put.
func NewContext(ctx context.Context, terms Terms) context.Context {
	outer, all := FromContext(ctx), Terms{}
	maps.Copy(all, outer.Terms)
	for term, words := range terms {
		all[term] = Words{Terms: outer.Terms, Flags: Later}.Text(words)
	}
	outer.Terms = all
	return context.WithValue(ctx, wordsKey{}, outer)
}

// FromContext returns the words of the front end that makes a call.
func FromContext(ctx context.Context) Words {
	words, _ := ctx.Value(wordsKey{}).(Words)
	return words
}

// Text is [Words.Text] for a caller that has only terms.
func (ts Terms) Text(text string) string { return Words{Terms: ts}.Text(text) }

// Fill is [Words.Fill] for a caller that has only terms.
func (ts Terms) Fill(value any) { Words{Terms: ts}.Fill(value) }

// Error is [Words.Error] for a caller that has only terms.
func (ts Terms) Error(err error) error { return Words{Terms: ts}.Error(err) }

// moveLocks starts the terms of [MoveLocksOf].
const moveLocks = "move the locks of "

// termOf starts the placeholder for a term.
const termOf = "="

// placeholder does not match other text in the same brackets, which a message may quote from a manifest or a cluster.
var placeholder = regexp.MustCompile(fmt.Sprintf(`%[1]s[%[3]s%[4]s][^\d%[1]s%[2]s][^%[1]s%[2]s]*%[2]s`, opening, closing, termOf, flagsOf))

// Text fills in the placeholders of a text.
func (w Words) Text(text string) string {
	if !strings.Contains(text, opening) {
		return text
	}
	return placeholder.ReplaceAllStringFunc(text, func(found string) string { return w.of(found[len(opening) : len(found)-len(closing)]) })
}

func (w Words) of(content string) string {
	if program, ok := strings.CutPrefix(content, flagsOf); ok {
		return w.flags(program)
	}
	term := strings.TrimPrefix(content, termOf)
	if words, ok := w.Terms[Term(term)]; ok {
		return w.commands(words)
	}
	workload, aboutAddOn := strings.CutPrefix(term, moveLocks)
	if !aboutAddOn {
		return term
	}
	for known, words := range w.Terms {
		if addOn, ok := strings.CutPrefix(string(known), moveLocks); ok && strings.Contains(workload, addOn) {
			return w.commands(words)
		}
	}
	return ""
}

// Fill fills in the placeholders of all messages that a pointer or a slice leads to.
func (w Words) Fill(value any) { Reword(value, w.Text) }

// Reword replaces, in place, each Message, Predicate, Fix, Command and Why that a pointer or a slice
// leads to. The other fields hold names and the user's data, and stay as they are.
func Reword(value any, with func(string) string) { reword(reflect.ValueOf(value), with) }

func reword(v reflect.Value, with func(string) string) {
	switch v.Kind() {
	case reflect.Pointer:
		reword(v.Elem(), with)
	case reflect.Slice:
		for i := range v.Len() {
			reword(v.Index(i), with)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			switch field := v.Field(i); {
			case !field.CanSet():
			case field.Kind() != reflect.String:
				reword(field, with)
			default:
				// Looking up a field's name costs the most, and few texts change.
				if text := with(field.String()); text != field.String() && slices.Contains([]string{"Message", "Predicate", "Fix", "Command", "Why"}, v.Type().Field(i).Name) {
					field.SetString(text)
				}
			}
		}
	default:
	}
}

// Error returns an error, which may be nil, with its placeholders filled in.
func (w Words) Error(err error) error {
	if filled, ok := err.(filledError); ok { //nolint:errorlint // the text of one further down is part of another's
		err = filled.err
	}
	if err == nil || !strings.Contains(err.Error(), opening) {
		return err
	}
	return filledError{w.Text(err.Error()), err}
}

// Errorf is for a public function that has no context. Its error is worded
// for Go, until a front end hands it to [Terms.Error].
func Errorf(format string, args ...any) error { return Terms{}.Error(fmt.Errorf(format, args...)) }

type filledError struct {
	text string
	err  error
}

func (e filledError) Error() string { return e.text }

func (e filledError) Unwrap() error { return e.err }

// Callback returns f, which may be nil, with its events filled in. A run has
// thousands, and most have no cause, so it does not reflect on a whole one.
func Callback(ctx context.Context, f func(event.Event)) func(event.Event) {
	if f == nil {
		return nil
	}
	words := FromContext(ctx)
	return func(e event.Event) {
		e.Message = words.Text(e.Message)
		words.Fill(e.Cause)
		if e.Step != nil {
			words.Fill(e.Step.Cause)
		}
		f(e)
	}
}
