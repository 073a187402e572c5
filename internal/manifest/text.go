package manifest

import (
	"bytes"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const byteOrderMark = "\ufeff"

var newline = []byte("\n")

// Text returns data as UTF-8 with Unix line ends, and whether it is text at all.
// It copies nothing when data is in that form already.
func Text(data []byte) (text []byte, ok bool) {
	text, ok = data, utf8.Valid(data)
	if !ok {
		text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
		// What cannot be decoded is replaced, which would corrupt a value silently.
		ok = !bytes.ContainsRune(text, utf8.RuneError)
	}
	if bytes.IndexByte(text, '\r') >= 0 {
		// The first form is a Windows file that was converted to Windows again.
		for _, end := range []string{"\r\r\n", "\r\n", "\r"} {
			text = bytes.ReplaceAll(text, []byte(end), newline)
		}
	}
	// Files joined by cat keep their marks, each at the start of a line.
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	if inner := []byte("\n" + byteOrderMark); bytes.Contains(text, inner) {
		text = bytes.ReplaceAll(text, inner, newline)
	}
	return text, ok && bytes.IndexByte(text, 0) < 0
}

func decodeText(f File) ([]byte, Problems) {
	text, ok := Text(f.Data)
	if !ok {
		return nil, Problems{{
			Origin: Origin{File: f.Name, Line: lineAt(text, bytes.IndexAny(text, "\x00\ufffd"))},
			Cause:  "the file is not text in UTF-8, or in UTF-16 with a byte-order mark",
			Fix:    "save it as UTF-8, or unpack it if it is an archive",
		}}
	}
	return text, nil
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], newline)
}
