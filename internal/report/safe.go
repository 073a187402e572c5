package report

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether r can move the cursor, start an escape sequence, break
// a line, or change the order in which its neighbours are shown.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// safe returns text as one line that a terminal shows and does not obey. What is
// unsafe is spelled out, not dropped, so that two different names never look alike.
func safe(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var b strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\t':
			b.WriteString("    ")
		case r == '\n':
			b.WriteString(`\n`)
		case size == 1 && (r == utf8.RuneError || unsafe(r)):
			fmt.Fprintf(&b, `\x%02x`, text[0])
		case unsafe(r):
			fmt.Fprintf(&b, `\u%04x`, r)
		default:
			b.WriteRune(r)
		}
		text = text[size:]
	}
	return b.String()
}

// Line returns text as one line that neither a terminal nor a CI system obeys.
func Line(text string) string { return inert(safe(text)) }

// inert spells out the start of a line that GitHub Actions would take for a command.
func inert(line string) string {
	if strings.HasPrefix(strings.TrimSpace(line), "::") {
		return strings.Replace(line, ":", `\x3a`, 1)
	}
	return line
}

// safeLines splits text at its line ends and makes each line safe.
func safeLines(text string) []string {
	lines := strings.Split(strings.TrimRight(text, "\r\n"), "\n")
	for i, line := range lines {
		lines[i] = safe(strings.TrimSuffix(line, "\r"))
	}
	return lines
}
