package report

import (
	"fmt"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	// minAge keeps the steps that end at once from flashing through the live view.
	minAge = 200 * time.Millisecond
	// maxLive leaves most of a tall terminal to the log.
	maxLive = 24
)

// live adds the view of what is under way, in fewer than height lines: a line
// that has scrolled off the screen cannot be redrawn. It stays empty until the
// run reports something, since a credential helper may be asking for a password.
func (p *page) live(b *taskList, now time.Time, height int) {
	if b.total == 0 && len(b.tasks) == 0 {
		return
	}
	room := min(height-1, maxLive) - 1
	tasks := b.running(now, minAge)
	explained := map[causeKey]bool{}
	listed := 0
	for ; listed < len(tasks) && len(p.lines) < room; listed++ {
		p.task(tasks[listed], now, explained)
	}
	p.lines = p.lines[:max(min(len(p.lines), room), 0)]
	p.gauge(b, now, len(tasks)-listed)
}

func (p *page) task(t *task, now time.Time, explained map[causeKey]bool) {
	mark := markWaiting
	if t.cause != nil {
		mark = markWarning
	}
	p.text(mark.tone.of(stamp(now.Sub(t.since))+mark.text), plain.of(joined(t.step.Summary, detail(t.waitsFor, t.cause))))
	if key := keyOf(t.cause); t.cause != nil && !explained[key] {
		explained[key] = true
		// The evidence can be long, and the result will show it.
		brief := *t.cause
		brief.Evidence = nil
		p.cause(strings.Repeat(" ", stampWidth), &brief, nil)
	}
}

func stamp(d time.Duration) string { return fmt.Sprintf("%*s ", stampWidth-1, elapsed(d)) }

// gauge adds the line that says how far the run is.
func (p *page) gauge(b *taskList, now time.Time, unlisted int) {
	const cells = 20
	filled := min(cells*b.done/max(b.total, 1), cells)
	text := fmt.Sprintf(" %d/%d steps", b.done, b.total)
	if b.total == 0 {
		text = " starting"
	}
	if unlisted > 0 {
		text += fmt.Sprintf(", %d more under way", unlisted)
	}
	p.line(bold.of(stamp(now.Sub(b.began))), cyan.of(strings.Repeat("━", filled)), faint.of(strings.Repeat("─", cells-filled)), plain.of(text))
}

// A screen redraws the last lines of a terminal in place.
type screen struct {
	// widths are those of the lines of the last view, and columns the terminal's at that time.
	widths  []int
	columns int
}

// draw returns the bytes that replace the last view with log and then view. Lines
// are overwritten, not cleared first, so nothing flickers. The cursor is hidden
// only within a frame, so a killed run leaves the terminal as it found it.
func (s *screen) draw(log, view []string, width int) string {
	if len(log)+len(view)+len(s.widths) == 0 {
		return ""
	}
	var b strings.Builder
	b.WriteString(ansi.HideCursor + "\r")
	if rows := s.rows(width); rows > 0 {
		b.WriteString(ansi.CursorUp(rows))
	}
	if width != s.columns {
		// Overwritten rows would stay marked as wrapped, and be joined at the next resize.
		b.WriteString(ansi.EraseScreenBelow)
		s.columns = width
	}
	for _, line := range log {
		b.WriteString(line)
		// On a full row the cursor rests on the last character, which would be erased.
		if w := ansi.StringWidth(line); w == 0 || w%width != 0 {
			b.WriteString(ansi.EraseLineRight)
		}
		b.WriteByte('\n')
	}
	s.widths = s.widths[:0]
	for _, line := range view {
		line = ansi.Truncate(line, width-1, "…")
		s.widths = append(s.widths, ansi.StringWidth(line))
		b.WriteString(line + ansi.EraseLineRight + "\n")
	}
	return b.String() + ansi.EraseScreenBelow + ansi.ShowCursor
}

// rows returns how many rows the last view takes now: a terminal that was made
// narrower has wrapped its lines.
func (s *screen) rows(width int) int {
	rows := 0
	for _, w := range s.widths {
		rows += max(1, (w+width-1)/width)
	}
	return rows
}
