// Package report turns plans, events and results into text for people, JSON for
// programs, and graphs.
//
// Names, messages and logs come from manifests and clusters, so every string is
// made harmless for the place where it is shown. Of Slipway, it imports only event,
// advice, diagnose and validate.
package report

import (
	"io"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// A Printer writes text for people.
type Printer struct {
	Out   io.Writer
	Color bool
	// Size returns the terminal's columns and rows. It is nil when Out is not a
	// terminal that can be redrawn; lines are then never wrapped or rewritten.
	Size func() (width, height int)
	// Flags, if set, gives the user's flags to the commands that a report suggests.
	Flags advice.Flags
}

// page returns an empty page that fits the printer.
func (p Printer) page() *page {
	page := &page{color: p.Color, words: advice.Words{Flags: p.Flags}}
	if p.Size != nil {
		page.width, _ = p.Size()
	}
	return page
}

// print writes what fill puts on a page, in one write.
func (p Printer) print(fill func(*page)) error {
	page := p.page()
	fill(page)
	if len(page.lines) == 0 {
		return nil
	}
	_, err := io.WriteString(p.Out, strings.Join(page.lines, "\n")+"\n")
	return err
}

// Note writes a remark, such as which cluster a command is about to change.
func (p Printer) Note(text string) error {
	return p.print(func(page *page) { page.text(span{}, faint.of(text)) })
}
