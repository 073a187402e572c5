package report

import (
	"fmt"
	"io"

	"github.com/slipway-k8s/slipway/internal/event"
)

// KindCheckReport is the document that check writes.
const KindCheckReport Kind[event.CheckReport] = "CheckReport"

// Check writes each finding, what could not be checked, and a verdict.
func (p Printer) Check(r *event.CheckReport) error {
	return p.print(func(page *page) {
		page.checkFindings(r.Findings)
		page.unchecked(r.Unchecked)
		page.gap()
		page.text(findingsMark(r.Count(event.Fault), len(r.Unchecked), r.Count(event.Risk)), bold.of(checkVerdict(r)))
	})
}

// CheckMarkdown writes a comment for a pull request: the faults, what could not be checked, and each bundle's risks folded.
func CheckMarkdown(w io.Writer, r *event.CheckReport) error {
	c := &comment{title: "Slipway check: " + checkVerdict(r)}
	faults := r.Count(event.Fault)
	c.show("Faults", func(p *page) { p.checkFindings(r.Findings[:faults]) })
	c.show("Not checked", func(p *page) { p.unchecked(r.Unchecked) })
	byBundle := groupBy(r.Findings[faults:], func(f event.CheckFinding) string { return f.Bundle })
	for _, risks := range byBundle {
		fill := func(p *page) { p.checkFindings(risks) }
		if len(byBundle) == 1 {
			c.show("Risks", fill)
		} else {
			c.fold(risks[0].Bundle+": "+count(len(risks), "risk"), fill)
		}
	}
	return c.write(w)
}

func (p *page) checkFindings(findings []event.CheckFinding) {
	for _, f := range findings {
		mark := markFailed
		if f.Severity == event.Risk {
			mark = markWarning
		}
		p.text(mark, bold.of(f.String()+" ["+f.ID+"]"))
		p.support("", "  ", f.Cause)
		p.field("", "bundle", f.Bundle)
		p.field("", "note", applyNote(f))
		p.gap()
	}
}

func applyNote(f event.CheckFinding) string { return "`slipway apply` " + f.Apply }

func (p *page) unchecked(gaps []event.Gap) {
	for _, gap := range gaps {
		p.text(markUnknown, plain.of("could not "+gap.What))
		p.quote("  ", gap.Why)
	}
}

// checkVerdict sums a report up in one line.
func checkVerdict(r *event.CheckReport) string {
	verdict := "No fault found"
	if n := r.Count(event.Fault); n > 0 {
		verdict = count(n, "fault")
	}
	if n := r.Count(event.Risk); n > 0 {
		verdict += ", " + count(n, "risk")
	}
	if r.Objects > 0 {
		verdict += " in " + count(r.Objects, "object")
	}
	if len(r.Unchecked) > 0 {
		verdict += ", but not everything could be checked"
	}
	handled := filter(r.Findings, func(f event.CheckFinding) bool { return f.HandledByApply })
	if len(handled) > 0 {
		verdict += fmt.Sprintf(". An apply by Slipway would handle %d of %d", len(handled), len(r.Findings))
	}
	return verdict + "."
}
