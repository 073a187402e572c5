package redact

import "strings"

const (
	// depth is how many encodings, one within another, are undone.
	depth = 3
	// shortestHead is how much of a secret is recognised where a text was cut short.
	shortestHead = 8
)

// An index finds any of many parts in one pass over a text.
type index struct {
	// byStart holds the parts by their first bytes.
	byStart map[string][]*part
	// starts spares most places of a text the look into byStart.
	starts [1 << 16]bool
	known  map[Value]bool
	names  map[string]bool
}

// A span is a range of bytes in a text.
type span struct{ from, to int }

// A match is a place where a part stands.
type match struct {
	span
	*part
}

func digest(start string) uint16 {
	return uint16(start[0])*40503 ^ uint16(start[1])*257 ^ uint16(start[2])*3469 ^ uint16(start[3])
}

func newIndex() *index {
	return &index{byStart: map[string][]*part{}, known: map[Value]bool{}, names: map[string]bool{}}
}

func (x *index) add(known Known) {
	for _, name := range known.Names {
		x.names[name] = true
	}
	for _, value := range known.Values {
		if x.known[value] || x.names[value.Text] {
			continue
		}
		x.known[value] = true
		for _, p := range parts(value) {
			if !trivial(p.text) && !x.names[p.text] {
				x.byStart[p.text[:shortest]] = append(x.byStart[p.text[:shortest]], &p)
				x.starts[digest(p.text)] = true
			}
		}
	}
}

func (x *index) search(text string, least rarity) []match {
	if len(x.byStart) == 0 {
		return nil
	}
	return x.within(text, least, depth)
}

// within looks at a text as it is, and at each way to decode it.
func (x *index) within(text string, least rarity, levels int) []match {
	matches := x.literal(text, least)
	if levels == 0 {
		return matches
	}
	for _, e := range encodings {
		d := e.decode(text)
		if len(d.text) < shortest {
			continue
		}
		left := 0
		if e.nests {
			left = levels - 1
		}
		for _, m := range x.within(string(d.text), least, left) {
			matches = append(matches, match{span{d.source[m.from].from, d.source[m.to-1].to}, m.part})
		}
	}
	return matches
}

func (x *index) literal(text string, least rarity) (matches []match) {
	for at := 0; at+shortest <= len(text); at++ {
		if !x.starts[digest(text[at:])] {
			continue
		}
		for _, p := range x.byStart[text[at:at+shortest]] {
			end := at + sharedPrefix(text[at:], p.text)
			whole := end-at == len(p.text)
			switch {
			case p.rarity < least:
			case least == common && (whole || end-at >= shortestHead && cutShort(text[end:])),
				whole && (p.rarity == unique || standsAlone(text, at, end)):
				matches = append(matches, match{span{at, end}, p})
			}
		}
	}
	return matches
}

func sharedPrefix(a, b string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}

func cutShort(rest string) bool {
	return strings.HasPrefix(rest, "…") || strings.HasPrefix(rest, "...")
}

// standsAlone reports whether a range is no part of a longer word, name or path.
func standsAlone(text string, from, to int) bool {
	joins := func(at int) bool { return at >= 0 && at < len(text) && (sextet[text[at]] >= 0 || text[at] == '.') }
	return !joins(from-1) && !joins(to)
}

// remains finds the pieces of secrets on either side of each Mask.
func (x *index) remains(text string) (matches []match) {
	pieces, start := strings.Split(text, Mask), 0
	for i, piece := range pieces {
		head, tail := 0, 0
		for i > 0 && head < len(piece) && x.holds(piece[:head+1]) {
			head++
		}
		for i < len(pieces)-1 && tail < len(piece) && x.holds(piece[len(piece)-tail-1:]) {
			tail++
		}
		if head >= shortest {
			matches = append(matches, match{span: span{start, start + head}})
		}
		if tail >= shortest {
			matches = append(matches, match{span: span{start + len(piece) - tail, start + len(piece)}})
		}
		start += len(piece) + len(Mask)
	}
	return matches
}

func (x *index) holds(piece string) bool {
	for value := range x.known {
		if strings.Contains(value.Text, piece) {
			return true
		}
	}
	return false
}
