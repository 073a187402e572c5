package report

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

const (
	// maxComment is the most bytes of a comment. GitHub takes 65,536 characters, and a job may add a line of its own.
	maxComment = 65_000
	// maxCommentLine is how many characters a line keeps in a comment that has to be cut.
	maxCommentLine = 400
	// noteRoom is set aside for the note of what was left out.
	noteRoom = 3000
	// commentWidth is where messages are wrapped, since a code block does not wrap by itself.
	commentWidth = 110
)

// A comment is Markdown for a pull request on GitHub or GitLab. Its sections are pages in code
// blocks, where nothing counts as HTML, a link, a mention or a quick action.
type comment struct {
	title string
	// shown come first, and are the last to be cut. folded open with a click.
	shown, folded []*section
}

// A section is a heading and the lines under it.
type section struct {
	heading string
	lines   []string
	folded  bool
	// kept is how many of the lines fit, and clipped is true if one of them lost its end.
	kept    int
	clipped bool
}

// show adds a section that is always visible, unless fill leaves it empty.
func (c *comment) show(heading string, fill func(*page)) {
	c.shown = appendSection(c.shown, &section{heading: heading}, fill)
}

// fold adds a section of which only the heading is visible at first, unless fill leaves it empty.
func (c *comment) fold(heading string, fill func(*page)) {
	c.folded = appendSection(c.folded, &section{heading: heading, folded: true}, fill)
}

func appendSection(sections []*section, s *section, fill func(*page)) []*section {
	page := &page{width: commentWidth, signsFirst: true}
	fill(page)
	text := strings.Trim(strings.Join(page.lines, "\n"), "\n")
	if text == "" {
		return sections
	}
	for line := range strings.SplitSeq(text, "\n") {
		// Older releases of GitLab look for quick actions in a code block too, if its fence is a long one.
		if strings.HasPrefix(line, "/") {
			line = " " + line
		}
		s.lines = append(s.lines, line)
	}
	s.kept = len(s.lines)
	return append(sections, s)
}

// write writes the comment, cut to the size limit.
func (c *comment) write(w io.Writer) error {
	text := c.String()
	if len(text) > maxComment {
		room := maxComment - noteRoom - len(c.heading())
		share(c.folded, share(c.shown, room))
		text = c.String() + c.omissions()
	}
	_, err := io.WriteString(w, text)
	return err
}

func (c *comment) heading() string { return "### " + inline(c.title) + "\n" }

func (c *comment) String() string {
	var b strings.Builder
	b.WriteString(c.heading())
	for _, s := range slices.Concat(c.shown, c.folded) {
		b.WriteString(s.String())
	}
	return b.String()
}

// omissions is the note of what was cut.
func (c *comment) omissions() string {
	const named, maxName = 5, 40
	var cut []string
	lines := 0
	for _, s := range slices.Concat(c.shown, c.folded) {
		if lines += len(s.lines) - s.kept; s.kept < len(s.lines) || s.clipped {
			name, _, _ := strings.Cut(s.heading, ": ")
			cut = append(cut, clip(name, maxName))
		}
	}
	what := "the ends of long lines"
	if lines > 0 {
		what = count(lines, "line")
	}
	return fmt.Sprintf("\n> **Cut to fit a comment.** Left out: %s, from %s. The text output of the same command has everything.\n", what, inline(event.Some(cut, named)))
}

// share cuts sections to a number of bytes, and returns how many are left. Short ones
// stay whole and long ones get equal parts. If those would be too small, the last sections are dropped.
func share(sections []*section, room int) int {
	const leastPart = 500
	fitting := min(len(sections), room/leastPart)
	for _, s := range sections {
		s.clipLines()
	}
	for _, s := range sections[fitting:] {
		s.kept = 0
	}
	bySize := slices.SortedStableFunc(slices.Values(sections[:fitting]), func(a, b *section) int { return cmp.Compare(a.size(), b.size()) })
	for i, s := range bySize {
		s.cut(room / (fitting - i))
		room -= len(s.String())
	}
	return room
}

func (s *section) clipLines() {
	for i, line := range s.lines {
		s.lines[i] = clip(line, maxCommentLine)
		s.clipped = s.clipped || s.lines[i] != line
	}
}

func clip(text string, limit int) string {
	if runes := []rune(text); len(runes) > limit {
		return string(runes[:limit]) + "…"
	}
	return text
}

func (s *section) size() (bytes int) {
	for _, line := range s.lines {
		bytes += len(line) + 1
	}
	return bytes
}

// cut keeps as many lines as fit in a number of bytes.
func (s *section) cut(room int) {
	if len(s.String()) > room {
		s.kept = sort.Search(len(s.lines)-1, func(n int) bool { s.kept = n + 1; return len(s.String()) > room })
	}
}

var backticks = regexp.MustCompile("`{3,}")

func (s *section) String() string {
	if s.kept == 0 {
		return ""
	}
	text, fence := strings.Join(s.lines[:s.kept], "\n"), "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	block := fence + "diff\n" + text + "\n" + fence + "\n"
	if s.kept < len(s.lines) {
		block += "\n… and " + count(len(s.lines)-s.kept, "more line") + ", left out.\n"
	}
	if s.folded {
		return "\n<details><summary>" + inline(s.heading) + "</summary>\n\n" + block + "\n</details>\n"
	}
	return "\n#### " + inline(s.heading) + "\n\n" + block
}

var (
	// A word is what stands between spaces, less the punctuation of the sentence at its end.
	word      = regexp.MustCompile(`[^ ]*[^ ,.:;]`)
	plainWord = regexp.MustCompile(`^(\pL+(-\pL+)*|\d+)$`)
	markup    = regexp.MustCompile(`[^\pL\d./-]`)
)

// inline returns text for a heading. Any word but a plain one is set as code, with its punctuation as character references.
func inline(text string) string {
	return word.ReplaceAllStringFunc(safe(text), func(w string) string {
		if plainWord.MatchString(w) {
			return w
		}
		return "<code>" + markup.ReplaceAllStringFunc(w, func(c string) string { return fmt.Sprintf("&#%d;", []rune(c)[0]) }) + "</code>"
	})
}
