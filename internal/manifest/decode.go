package manifest

import (
	"bytes"
	"errors"
	"hash/maphash"
	"strconv"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

var errNoJSONObject = errors.New("it is not one JSON object")

// DecodeJSON reads an object as apimachinery does, with whole numbers as int64.
// It takes about half the time, and objects share their keys and short values.
func DecodeJSON(text []byte) (map[string]any, error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.tokens.Reset(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	defer d.tokens.Reset(new(bytes.Buffer)) // lets go of the text
	value, err := d.value()
	object, ok := value.(map[string]any)
	if err == nil && (!ok || len(bytes.Trim(text[d.tokens.InputOffset():], " \t\r\n")) > 0) {
		err = errNoJSONObject
	}
	return object, err
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// A decoder turns JSON into the values of an unstructured object.
type decoder struct {
	tokens  jsontext.Decoder
	strings stringTable
}

func (d *decoder) value() (any, error) {
	kind := d.tokens.PeekKind()
	switch kind {
	case '{':
		return d.object()
	case '[':
		return d.list()
	}
	text, err := d.tokens.ReadValue()
	switch {
	case err != nil:
		return nil, err
	case kind == '"':
		return d.strings.share(unquote(text)), nil
	case kind == 'n':
		return nil, nil
	case kind != '0':
		return kind == 't', nil
	}
	if whole, err := strconv.ParseInt(string(text), 10, 64); err == nil {
		return whole, nil
	}
	return strconv.ParseFloat(string(text), 64)
}

func (d *decoder) object() (map[string]any, error) {
	fields := map[string]any{}
	return fields, d.members('}', func() error {
		key, err := d.value()
		if name, ok := key.(string); ok {
			fields[name], err = d.value()
		}
		return err
	})
}

func (d *decoder) list() ([]any, error) {
	items := []any{}
	err := d.members(']', func() error {
		item, err := d.value()
		items = append(items, item)
		return err
	})
	return items, err
}

// members reads a pair of brackets, and calls read until it has taken all that is between them.
func (d *decoder) members(end jsontext.Kind, read func() error) error {
	_, err := d.tokens.ReadToken()
	for err == nil && d.tokens.PeekKind() != end {
		err = read()
	}
	if err == nil {
		_, err = d.tokens.ReadToken()
	}
	return err
}

func unquote(quoted []byte) []byte {
	if bytes.IndexByte(quoted, '\\') < 0 && utf8.Valid(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // it replaces what is not Unicode, and reports that too
	return text
}

// A stringTable holds the short strings that were seen last, as values of an unstructured object.
type stringTable [1024]any

var stringSeed = maphash.MakeSeed()

// longestShared is the length beyond which strings seldom repeat.
const longestShared = 64

// share returns text as a string, which is one from before if it can be.
func (t *stringTable) share(text []byte) any {
	if len(text) > longestShared {
		return string(text)
	}
	entry := &t[maphash.Bytes(stringSeed, text)%uint64(len(t))]
	if known, ok := (*entry).(string); !ok || known != string(text) {
		*entry = string(text)
	}
	return *entry
}

// shareString is share for what is a string already, and copies no long one.
func (t *stringTable) shareString(text string) any {
	if len(text) > longestShared {
		return text
	}
	return t.share([]byte(text))
}
