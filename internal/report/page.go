package report

import (
	"regexp"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// A tone is an SGR parameter. Only the basic colours are used, so that the
// user's theme decides how they look.
type tone string

const (
	plain  tone = ""
	bold   tone = "1"
	faint  tone = "2"
	red    tone = "31"
	green  tone = "32"
	yellow tone = "33"
	cyan   tone = "36"
)

// A span is untrusted text in one tone.
type span struct {
	tone tone
	text string
}

func (t tone) of(text string) span { return span{t, text} }

// A page collects lines. It takes only spans and makes each of them safe, so
// nothing reaches a terminal unchecked.
type page struct {
	color bool
	// width is where text is wrapped, or 0 for nowhere.
	width int
	// signsFirst puts the + or - of a changed line in the first column, where a code block's highlighting looks for it.
	signsFirst bool
	// words complete the commands that the page suggests.
	words advice.Words
	lines []string
}

// suggest returns a command of Slipway that acts where the reported one did.
func (p *page) suggest(arguments string) string {
	return p.words.Text(advice.Slipway.Command(arguments))
}

// minWrap is the narrowest column that is still worth wrapping text into.
const minWrap = 20

func (p *page) paint(t tone, safeText string) string {
	if !p.color || t == plain || safeText == "" {
		return safeText
	}
	return "\x1b[" + string(t) + "m" + safeText + "\x1b[0m"
}

func (p *page) add(line string) { p.lines = append(p.lines, inert(line)) }

// line adds exactly one line.
func (p *page) line(spans ...span) {
	var b strings.Builder
	for _, s := range spans {
		b.WriteString(p.paint(s.tone, safe(s.text)))
	}
	p.add(b.String())
}

// quoteMark starts a line that is quoted from a log, a file or a message.
const quoteMark = "│ "

// text adds body after lead, on as many lines as it needs. Later lines are
// indented, and those that follow a line break in body are marked as quoted, so
// that a message can pass neither for a line of the report's own nor for a command.
func (p *page) text(lead, body span) {
	prefix := p.paint(lead.tone, safe(lead.text))
	indent := strings.Repeat(" ", ansi.StringWidth(prefix))
	for i, paragraph := range safeLines(body.text) {
		if i == 1 {
			indent += p.paint(faint, quoteMark)
			prefix = indent
		}
		for _, line := range wrap(paragraph, p.width-ansi.StringWidth(indent)) {
			p.add(strings.TrimRight(prefix+p.paint(body.tone, line), " "))
			prefix = indent
		}
	}
}

// quote adds text with the mark before each of its lines.
func (p *page) quote(indent, text string) {
	for _, line := range safeLines(text) {
		p.text(faint.of(indent+quoteMark), plain.of(line))
	}
}

// gap separates what follows from what came before, if anything did.
func (p *page) gap() {
	if n := len(p.lines); n > 0 && p.lines[n-1] != "" {
		p.lines = append(p.lines, "")
	}
}

// part returns an empty page like this one, for section.
func (p *page) part() *page {
	return &page{color: p.color, width: p.width, signsFirst: p.signsFirst, words: p.words}
}

// section adds the lines of another page below a heading, if it has any.
func (p *page) section(details *page, heading ...span) {
	if len(details.lines) > 0 {
		p.gap()
		p.line(heading...)
		p.lines = append(p.lines, details.lines...)
	}
}

// table adds rows in aligned columns, under a header.
func (p *page) table(header []string, rows [][]span) {
	widths := make([]int, len(header))
	heading := make([]span, len(header))
	for i, title := range header {
		heading[i] = bold.of(title)
	}
	rows = append([][]span{heading}, rows...)
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(safe(cell.text)))
		}
	}
	for _, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			text := safe(cell.text)
			b.WriteString(p.paint(cell.tone, text) + strings.Repeat(" ", widths[i]-ansi.StringWidth(text)+3))
		}
		p.add(strings.TrimRight(b.String(), " "))
	}
}

// unbroken finds a word with its space, or a command that has a flag. Pasted in two lines, that would run without the flag.
var unbroken = regexp.MustCompile("[(`]*(?:slipway|kubectl|helm|flux) [a-z][^`;]* -[^`;]*[^ ]* ?|[^ ]* ?")

// wrap breaks text at spaces only, so that names, URLs and commands can be copied whole.
func wrap(text string, width int) []string {
	if width < minWrap {
		return []string{text}
	}
	var lines []string
	start, end, used := 0, 0, 0
	for _, word := range unbroken.FindAllString(text, -1) {
		size := ansi.StringWidth(strings.TrimSuffix(word, " "))
		if used > 0 && size > 0 && used+size > width {
			lines = append(lines, strings.TrimRight(text[start:end], " "))
			start, used = end, 0
		}
		end += len(word)
		used += size + 1
	}
	return append(lines, text[start:])
}
