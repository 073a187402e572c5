package report

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode/utf8"

	"github.com/slipway-k8s/slipway/internal/event"
)

// APIVersion names the shape of every JSON document. Within it, fields are only added.
const APIVersion = "slipway/v1"

// A Kind names a type of JSON document, and ties it to the struct that it holds.
type Kind[T any] string

// The kinds of document. docs/json.md describes them.
const (
	KindPlan       Kind[event.Plan]   = "Plan"
	KindDiff       Kind[event.Diff]   = "Diff"
	KindEvent      Kind[event.Event]  = "Event"
	KindResult     Kind[event.Result] = "Result"
	KindStatus     Kind[BundleStatus] = "Status"
	KindBundleList Kind[BundleList]   = "BundleList"
	KindHistory    Kind[History]      = "History"
	KindVersion    Kind[Version]      = "Version"
	KindError      Kind[Failure]      = "Error"
)

// A BundleList holds the bundles of a state namespace.
type BundleList struct {
	// Bundles are sorted by name.
	Bundles []event.Summary `json:"bundles"`
}

// A History holds the recorded revisions of a bundle.
type History struct {
	// Bundle is the bundle's name.
	Bundle string `json:"bundle"`
	// Revisions are those that are still stored.
	Revisions []event.Revision `json:"revisions"`
}

// A Version describes the running program.
type Version struct {
	// Version is the release of Slipway.
	Version string `json:"version"`
	// Commit is the Git commit that it was built from, if that is known.
	Commit string `json:"commit,omitempty"`
	// Go is the version of the compiler that built it.
	Go string `json:"go"`
	// Platform is its operating system and architecture, such as "linux/amd64".
	Platform string `json:"platform"`
}

// Write writes value as an indented document.
func (k Kind[T]) Write(w io.Writer, value T) error {
	var line, indented bytes.Buffer
	if err := k.WriteLine(&line, value); err != nil {
		return err
	}
	if err := json.Indent(&indented, line.Bytes(), "", "  "); err != nil {
		return err
	}
	_, err := indented.WriteTo(w)
	return err
}

// WriteLine writes value as a document on one line, for a stream of them.
func (k Kind[T]) WriteLine(w io.Writer, value T) error {
	var e encoder
	fmt.Fprintf(&e, `{"apiVersion":%q,"kind":%q`, APIVersion, string(k))
	e.members(reflect.ValueOf(value), ",")
	e.WriteString("}\n")
	if e.err != nil {
		return e.err
	}
	_, err := w.Write(e.Bytes())
	return err
}

// An encoder follows the json tags, except that a list is always there and never
// null. encoding/json has no such option, and without it `jq '.warnings[]'` fails
// exactly when all is well.
type encoder struct {
	bytes.Buffer
	err error
}

func (e *encoder) value(v reflect.Value) {
	switch {
	case v.Type().Implements(reflect.TypeFor[json.Marshaler]()):
		e.leaf(v)
	case v.Kind() == reflect.Pointer && !v.IsNil():
		e.value(v.Elem())
	case v.Kind() == reflect.Struct:
		e.WriteByte('{')
		e.members(v, "")
		e.WriteByte('}')
	case v.Kind() == reflect.Slice:
		e.WriteByte('[')
		for i := range v.Len() {
			if i > 0 {
				e.WriteByte(',')
			}
			e.value(v.Index(i))
		}
		e.WriteByte(']')
	default:
		e.leaf(v)
	}
}

func (e *encoder) members(v reflect.Value, separator string) {
	for _, field := range reflect.VisibleFields(v.Type()) {
		value := v.FieldByIndex(field.Index)
		name, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" || option != "" && value.Kind() != reflect.Slice && value.IsZero() {
			continue
		}
		e.WriteString(separator + `"` + name + `":`)
		e.value(value)
		separator = ","
	}
}

func (e *encoder) leaf(v reflect.Value) {
	text, err := json.Marshal(v.Interface())
	if err != nil {
		e.err = err
	}
	e.Write(escaped(text))
}

// escaped writes as escapes the characters that JSON allows in a string but a terminal would obey.
func escaped(text []byte) (out []byte) {
	for _, r := range string(text) {
		if unsafe(r) && r != '\n' {
			out = fmt.Appendf(out, `\u%04x`, r)
		} else {
			out = utf8.AppendRune(out, r)
		}
	}
	return out
}

// A JSONWriter passes on whole lines of JSON, with no character left in them that a terminal would obey.
type JSONWriter struct{ Out io.Writer }

func (w JSONWriter) Write(lines []byte) (int, error) {
	if _, err := w.Out.Write(escaped(lines)); err != nil {
		return 0, err
	}
	return len(lines), nil
}
