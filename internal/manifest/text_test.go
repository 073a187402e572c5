package manifest

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"
)

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEncodingsAndLineEndsChangeNothing(t *testing.T) {
	clean := widget + "text: |\n  é 😀\n  two\n"
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	testCleanings(t, []cleaning{
		{"a byte order mark", "\ufeff" + clean, clean},
		{"marks of joined files", "\ufeff# first\n---\n\ufeff" + clean, clean},
		{"CRLF", windows, clean},
		{"CR", strings.ReplaceAll(clean, "\n", "\r"), clean},
		{"CRLF converted twice", strings.ReplaceAll(windows, "\n", "\r\n"), clean},
		{"no final line end", strings.TrimSuffix(clean, "\n"), clean},
		{"PowerShell's UTF-16", inUTF16("\ufeff"+windows, binary.LittleEndian), clean},
		{"big-endian UTF-16", inUTF16("\ufeff"+clean, binary.BigEndian), clean},
	})
}

func TestBrokenTextIsRefusedRatherThanRepaired(t *testing.T) {
	wide := inUTF16("\ufeff"+widget, binary.LittleEndian)
	testRefusals(t, []refusal{
		{"Latin-1", widget + "a: caf\xe9\n", 5, "UTF-8"},
		{"gzip", "\x1f\x8b\x08\x00", 1, "archive"},
		{"UTF-16 without a mark", inUTF16(widget, binary.LittleEndian), 1, "byte-order mark"},
		{"half a character", wide + "a", 5, "UTF-16"},
		{"a lone surrogate", wide + "\x00\xd8a\x00", 5, "UTF-16"},
	})
}
