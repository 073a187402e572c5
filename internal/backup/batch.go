package backup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode"
	"unicode/utf16"
)

// A batch is the text of one Add. A kill can cut a write short anywhere, and
// half a block of YAML may parse as a smaller object. So each object is one line
// of JSON, written as a comment. One changed byte then turns it into a document.
type batch struct{ hidden []byte }

// hiddenStart and documentStart precede an object before and after that change.
const (
	hiddenStart   = "#--\n#"
	documentStart = "---\n "
)

func (b *batch) add(object map[string]any, asComment bool) error {
	text, err := json.Marshal(object)
	if err != nil {
		return err
	}
	start := hiddenStart
	if asComment {
		start = "# A later version, which is not restored: "
	}
	b.hidden = append(appendASCII(append(b.hidden, start...), text), '\n')
	return nil
}

// revealed relies on JSON having no line break of its own.
func (b *batch) revealed() []byte {
	return bytes.ReplaceAll(b.hidden, []byte(hiddenStart), []byte(documentStart))
}

// appendASCII escapes JSON text so that no cut can split a character.
func appendASCII(to, text []byte) []byte {
	for _, r := range string(text) {
		if r < unicode.MaxASCII {
			to = append(to, byte(r))
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			to = fmt.Appendf(to, `\u%04x`, unit)
		}
	}
	return to
}
