package report

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document that doctor writes.
const (
	KindReport     Kind[event.Report] = "Report"
	KindReportList Kind[Fleet]        = "ReportList"
)

// A Fleet holds the reports on several clusters.
type Fleet struct {
	// Clusters are in the order in which their contexts were given.
	Clusters []Cluster `json:"clusters"`
}

// A Cluster is a kubeconfig context, and its report or why there is none.
type Cluster struct {
	// Context is the kubeconfig context.
	Context string `json:"context"`
	// Report is nil if the cluster could not be examined.
	Report *event.Report `json:"report,omitempty"`
	// Error says why it could not.
	Error string `json:"error,omitempty"`
}

// maxEffects keeps a finding that holds a hundred namespaces on one screen.
const maxEffects = 12

// maxAdvisoryEffects keeps the report on a healthy cluster short.
const maxAdvisoryEffects = 2

// Report writes each finding, what could not be checked, and a verdict.
func (p Printer) Report(r *event.Report) error {
	return p.print(func(page *page) { page.report(r) })
}

// Reports writes the report of each cluster under its context's name.
func (p Printer) Reports(list *Fleet) error {
	return p.print(func(page *page) {
		for _, c := range list.Clusters {
			page.gap()
			page.text(span{}, bold.of("Context "+c.Context))
			if c.Report == nil {
				page.text(markUnknown, plain.of("not checked: "+c.Error))
			} else {
				page.report(c.Report)
			}
		}
	})
}

func (p *page) report(r *event.Report) {
	for _, f := range r.Findings {
		p.finding(f)
		p.gap()
	}
	p.unchecked(r.Unchecked)
	untested := filter(r.Wiring, func(chain event.Chain) bool { return chain.Health == event.Unverified })
	if len(r.Unchecked) == 0 {
		for _, chain := range untested {
			p.text(markUnknown, faint.of(chain.Role+" "+chain.Name+" could not be tested: "+chain.Message))
		}
	}
	if len(r.Unchecked)+len(untested) > 0 {
		p.gap()
	}
	p.text(findingsMark(r.Count(event.Fault), len(r.Unchecked), r.Count(event.Risk)), bold.of(verdict(r)))
}

func findingsMark(faults, unchecked, risks int) span {
	switch {
	case faults > 0:
		return markFailed
	case unchecked > 0:
		return markUnknown
	case risks > 0:
		return markWarning
	}
	return markDone
}

func (p *page) finding(f event.Finding) {
	mark, label := markFailed, "blocks"
	if f.Severity == event.Risk {
		mark, label = markWarning, "risk"
	}
	p.text(mark, bold.of(f.Message+" ["+f.ID+"]"))
	p.support("", "  ", event.Cause{Evidence: f.Evidence})
	shown := maxEffects
	if f.Advisory {
		shown = maxAdvisoryEffects
	}
	for i, effect := range f.Blocks {
		if i == shown {
			p.field("", "", fmt.Sprintf("and %d more, which -o json lists", len(f.Blocks)-i))
			break
		}
		p.field("", label, effect.Message)
		label = ""
	}
	if words, ok := strings.CutSuffix(f.Fix, " "+f.Command); ok && f.Command != "" {
		p.field("", "fix", words)
		p.command("", f.Command)
	} else {
		p.field("", "fix", f.Fix)
	}
}

// command adds a command on a line of its own. It is never wrapped, so that it can be pasted.
func (p *page) command(label, command string) {
	p.add(p.paint(faint, fmt.Sprintf("  %-7s", label)) + safe(command))
}

// countFindings words the number of faults and risks, as in "1 fault left, 2 risks".
func countFindings(r *event.Report, noFault, suffix string) string {
	found := noFault
	if n := r.Count(event.Fault); n > 0 {
		found = count(n, "fault") + suffix
	}
	if n := r.Count(event.Risk); n > 0 {
		found += ", " + count(n, "risk")
	}
	if len(r.Unchecked) > 0 {
		found += ", but not everything could be checked"
	}
	return found
}

// verdict sums a report up in one line.
func verdict(r *event.Report) string {
	found := countFindings(r, "No fault found", "")
	if len(r.Wiring) == 0 {
		return found + "."
	}
	var states tally
	for _, chain := range r.Wiring {
		states.add(healthWord(chain.Health))
	}
	return found + ". Webhooks and APIServices: " + states.of(healthWord(event.Answers), healthWord(event.Broken), healthWord(event.Unverified)) + "."
}

func healthWord(health event.Health) string {
	return cmp.Or(map[event.Health]string{event.Answers: "responding", event.Unverified: "not tested"}[health], string(health))
}
