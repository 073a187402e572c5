package helm

import (
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/slipway-k8s/slipway/internal/state"
)

// A field is a text in an object of the output, under some layers of base64.
type field struct {
	document *document
	leaf     leaf
	depth    int
	text     string
}

// A place is where a form of a generated value stands in a field.
type place struct {
	*field
	span
	// form is its index among the call's.
	form int
}

// A span is a range of bytes in a text.
type span struct{ from, to int }

// fieldsOf puts Secrets first: where live objects disagree, pods use the Secret. A CRD is
// searched only for its conversion webhook, since its schema is large and holds nothing generated.
func fieldsOf(output []*document) []*field {
	var secrets, others []*field
	for _, d := range output {
		if d.isCRD() && !strings.Contains(d.Text, "caBundle") {
			continue
		}
		list := &others
		if d.object().GetKind() == "Secret" {
			list = &secrets
		}
		for _, l := range leaves(d.object().Object) {
			if text, ok := textOf(l.value); ok {
				for depth, layer := range layers(text) {
					*list = append(*list, &field{d, l, depth, layer})
				}
			}
		}
	}
	return append(secrets, others...)
}

// locate finds the calls' values in an output.
func locate(calls []*call, output []*document) {
	if len(calls) == 0 {
		return
	}
	fields := fieldsOf(output)
	for _, c := range calls {
		c.places = nil
		for i := range c.forms {
			spellings := c.spellings(i)
			for _, at := range fields {
				for _, text := range spellings {
					for _, s := range spansOf(at.text, text) {
						c.places = append(c.places, place{at, s, i})
					}
				}
			}
		}
	}
}

// recorded returns an earlier render's generated values, with their places in an output.
func recorded(generated []state.Call, output []*document) (calls []*call) {
	for _, g := range generated {
		c := &call{Call: g}
		for _, text := range slices.Concat(g.Result, g.Derived) {
			c.forms = append(c.forms, form{text: text})
		}
		calls = append(calls, c)
	}
	locate(calls, output)
	return calls
}

// record returns what is stored of a call.
func (c *call) record() state.Call {
	g := c.Call
	g.Derived = nil
	for i, f := range c.forms {
		if i >= len(c.Result) && c.shows(i) {
			g.Derived = append(g.Derived, f.text)
		}
	}
	return g
}

func (c *call) shows(form int) bool {
	return slices.ContainsFunc(c.places, func(p place) bool { return p.form == form })
}

func (c *call) only(holds func(place) bool) bool {
	return len(c.places) > 0 && !slices.ContainsFunc(c.places, func(p place) bool { return !holds(p) })
}

func (p place) inName() bool          { return p.leaf.field() == "metadata.name" }
func (p place) inPodAnnotation() bool { return p.leaf.isPodAnnotation() }
func (p place) inSecret() bool {
	return p.document.object().GetKind() == "Secret" && !p.leaf.isMetadata()
}

// isPublic holds for a value that the output shows only in forms which are part of an object's name.
func (c *call) isPublic() bool {
	return c.only(func(p place) bool {
		return slices.ContainsFunc(c.places, func(name place) bool { return name.form == p.form && name.inName() })
	}) && !slices.ContainsFunc(c.places, func(p place) bool { return p.inSecret() && p.text == c.forms[p.form].text })
}

// isTrigger holds for a value that is only there to restart pods, or to run a Job again, at each upgrade.
func (c *call) isTrigger() bool {
	triggers := func(p place) bool { return p.inName() || p.inPodAnnotation() && !c.forms[p.form].mixed }
	return slices.ContainsFunc(c.places, triggers) && c.only(func(p place) bool { return p.inPodAnnotation() || p.document.runs() })
}

// isChecksum holds for a value that was drawn only to take the checksum of a file with it.
func (c *call) isChecksum() bool { return c.only(place.inPodAnnotation) && !c.isTrigger() }

// A shorter value would be found by chance, so it has to be a word of its own. A yet shorter one has to be the whole text.
const shortestInWord, shortestWord = 5, 3

func indexesOf(text, value string) (found []span) {
	if len(value) < shortestWord && (text != value || value == "") {
		return nil
	}
	for from := 0; ; from += len(value) {
		i := strings.Index(text[from:], value)
		if from += i; i < 0 {
			return found
		}
		if s := (span{from, from + len(value)}); len(value) >= shortestInWord || s.isWordIn(text) {
			found = append(found, s)
		}
	}
}

func (s span) isWordIn(text string) bool {
	joins := func(at int) bool {
		return at >= 0 && at < len(text) && (unicode.IsLetter(rune(text[at])) || unicode.IsDigit(rune(text[at])))
	}
	return !joins(s.from-1) && !joins(s.to)
}

// spansOf returns where a value stands in a text.
func spansOf(text, value string) (found []span) {
	if !isPEM(value) {
		return indexesOf(text, value)
	}
	for _, b := range pemBlocks(text) {
		if b.text == value {
			found = append(found, b.span)
		}
	}
	return found
}

func isPEM(value string) bool { return strings.HasPrefix(value, pemStart) }

// A pemBlock is a certificate or a key in a text, as sprig would have written it.
type pemBlock struct {
	span
	text string
}

// pemStart begins a block, and encodedPEMStart one in base64.
const pemStart, encodedPEMStart = "-----BEGIN ", "LS0tLS1CRUdJTi"

var (
	pemPattern = regexp.MustCompile(`(?s)` + pemStart + `([A-Z ]+)-----(.*?)-----END [A-Z ]+-----|` + encodedPEMStart + `[A-Za-z0-9+/]+=*`)
	pemSpace   = regexp.MustCompile(`\\[nr]|\s`)
)

// pemBlocks finds them also where they are indented, quoted or in base64, as in a configuration file.
func pemBlocks(text string) (blocks []pemBlock) {
	if !strings.Contains(text, pemStart) && !strings.Contains(text, encodedPEMStart) {
		return nil
	}
	for _, m := range pemPattern.FindAllStringSubmatchIndex(text, -1) {
		whole := span{m[0], m[1]}
		if m[2] < 0 {
			decoded, _ := base64.StdEncoding.DecodeString(text[m[0]:m[1]]) // what is not base64 holds no block
			for _, inner := range pemBlocks(string(decoded)) {
				blocks = append(blocks, pemBlock{whole, inner.text})
			}
		} else if body, err := base64.StdEncoding.DecodeString(pemSpace.ReplaceAllString(text[m[4]:m[5]], "")); err == nil {
			blocks = append(blocks, pemBlock{whole, string(pem.EncodeToMemory(&pem.Block{Type: text[m[2]:m[3]], Bytes: body}))})
		}
	}
	return blocks
}

// likeness says how well the surroundings of two spans agree, from 0 up. What stands before
// them on their own line counts most, then the rest of that line, then the lines nearby.
func likeness(a string, inA span, b string, inB span) (score float64) {
	aboveA, aboveB := strings.Split(a[:inA.from], "\n"), strings.Split(b[:inB.from], "\n")
	belowA, belowB := strings.Split(a[inA.to:], "\n"), strings.Split(b[inB.to:], "\n")
	slices.Reverse(aboveA)
	slices.Reverse(aboveB)
	beforeA, beforeB := []byte(aboveA[0]), []byte(aboveB[0])
	slices.Reverse(beforeA)
	slices.Reverse(beforeB)
	score = 64*agreement(string(beforeA), string(beforeB)) + 16*agreement(belowA[0], belowB[0])
	above, below := equalLines(aboveA, aboveB), equalLines(belowA, belowB)
	if strings.HasPrefix(strings.TrimSpace(aboveA[0]), "- ") { // the rest of its item is below
		return score + above + 2*below
	}
	return score + 2*above + below
}

// equalLines counts the lines after the first that two texts share, the nearer the more.
func equalLines(a, b []string) (score float64) {
	for i, weight := 1, 1.0; i < min(len(a), len(b), 10); i, weight = i+1, weight/4 {
		if a[i] == b[i] {
			score += weight
		}
	}
	return score
}

// agreement is 1 for equal texts, and otherwise grows with the length of their common start.
func agreement(a, b string) float64 {
	if a == b {
		return 1
	}
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return float64(n) / float64(n+8)
}
