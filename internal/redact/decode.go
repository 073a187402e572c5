package redact

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"
)

// An encoding is a way in which programs write a value. A text is decoded, and
// not each value encoded, since encodings have many variants and are combined.
type encoding struct {
	// decode returns nothing for a text in which the encoding plays no part.
	decode func(text string) decoded
	// nests is true if another encoding may be found inside.
	nests bool
}

var encodings = []encoding{
	{escapes(backslash, `\`), true},
	{escapes(percent, "%"), true},
	{escapes(query, "+"), false},
	{escapes(doubledQuote, "''"), false},
	{escapes(folded, "\n", "\t", "  "), false},
	{escapes(listedByte, "{0x", "[1", "[3", "[4", "[5", "[6", "[7", "[8", "[9", "[2"), false},
	// A value can start anywhere in a group of four characters, and so can base64 in a longer word.
	{base64From(0), true}, {base64From(1), true}, {base64From(2), true}, {base64From(3), true},
}

// A decoded text knows where each of its bytes came from.
type decoded struct {
	text   []byte
	source []span
}

func (d *decoded) add(b byte, from, to int) {
	d.text, d.source = append(d.text, b), append(d.source, span{from, to})
}

// An escape reads the start of a text, and returns what its first n bytes stand for. n is 0 if they stand for themselves.
type escape func(text string) (plain string, n int)

// escapes returns a decoder for texts that have any of the signs.
func escapes(read escape, signs ...string) func(string) decoded {
	return func(text string) (d decoded) {
		if !slices.ContainsFunc(signs, func(sign string) bool { return strings.Contains(text, sign) }) {
			return d
		}
		d = decoded{make([]byte, 0, len(text)), make([]span, 0, len(text))}
		for at := 0; at < len(text); {
			plain, n := read(text[at:])
			if n == 0 {
				plain, n = text[at:at+1], 1
			}
			for i := range len(plain) {
				d.add(plain[i], at, at+n)
			}
			at += n
		}
		if string(d.text) == text {
			return decoded{}
		}
		return d
	}
}

// backslash reads the escapes of Go, JSON, YAML and the shell.
func backslash(text string) (string, int) {
	if len(text) < 2 || text[0] != '\\' {
		return "", 0
	}
	const pair = len(`\ud83d\ude00`)
	if len(text) >= pair && strings.EqualFold(text[:3], `\ud`) {
		var plain string
		if json.Unmarshal([]byte(`"`+text[:pair]+`"`), &plain) == nil {
			return plain, pair
		}
	}
	r, multibyte, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return text[1:2], 2
	case multibyte:
		return string(r), len(text) - len(rest)
	}
	return string([]byte{byte(r)}), len(text) - len(rest)
}

// percent reads an escape in a URL.
func percent(text string) (string, int) {
	if len(text) >= 3 && text[0] == '%' {
		if b, err := strconv.ParseUint(text[1:3], 16, 8); err == nil {
			return string([]byte{byte(b)}), 3
		}
	}
	return "", 0
}

// query reads an escape in a URL's query, where a plus is a space.
func query(text string) (string, int) {
	if text[0] == '+' {
		return " ", 1
	}
	return percent(text)
}

// doubledQuote reads the escape of YAML's and SQL's single quotes.
func doubledQuote(text string) (string, int) {
	if strings.HasPrefix(text, "''") {
		return "'", 2
	}
	return "", 0
}

// folded reads any white space as one space, since YAML folds and indents.
func folded(text string) (string, int) {
	n := 0
	for n < len(text) && (text[n] == ' ' || text[n] == '\t' || text[n] == '\n' || text[n] == '\r') {
		n++
	}
	return " ", n
}

// listedByte reads one element of a byte slice as Go prints it: [104 105] or {0x68, 0x69}.
func listedByte(text string) (string, int) {
	if text[0] < '0' || text[0] > '9' {
		return "", 0
	}
	end := strings.IndexAny(text[:min(len(text), len("0x68,"))], " ,]}")
	b, err := strconv.ParseUint(text[:max(end, 0)], 0, 8)
	if err != nil {
		return "", 0
	}
	return string([]byte{byte(b)}), len(text) - len(strings.TrimLeft(text[end:], ", "))
}

// sextet holds the value of each character of base64, in either alphabet, and -1 for the others.
var sextet = func() (values [256]int8) {
	for c := range values {
		values[c] = int8(strings.IndexByte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", byte(c)))
	}
	values['-'], values['_'] = values['+'], values['/']
	return values
}()

// base64From returns a decoder that takes every word for base64, after skipping some of its characters.
func base64From(skip int) func(string) decoded {
	const fewest = (shortest*8 + 5) / 6
	return func(text string) (d decoded) {
		for from := 0; from < len(text); {
			to := from
			for to < len(text) && (sextet[text[to]] >= 0 || text[to] == '\n') {
				to++
			}
			if to-from >= skip+fewest {
				d.addBase64(text, from+skip, to)
			}
			from = to + 1
		}
		return d
	}
}

// addBase64 decodes one word, which may be wrapped over lines.
func (d *decoded) addBase64(text string, from, to int) {
	if d.text == nil {
		d.text, d.source = make([]byte, 0, len(text)-from), make([]span, 0, len(text)-from)
	}
	before, bits, held, first := len(d.text), 0, 0, from
	for at := from; at < to; at++ {
		if text[at] == '\n' {
			continue
		}
		if bits, held = bits<<6&0xfff|int(sextet[text[at]]), held+6; held >= 8 {
			held -= 8
			d.add(byte(bits>>held), first, at+1)
			if first = at; held == 0 {
				first++
			}
		}
	}
	if len(d.text) > before {
		d.source[len(d.source)-1].to += len(text[to:]) - len(strings.TrimLeft(text[to:], "="))
		d.add(0, to, to) // so that no match runs on into the next word
	}
}
