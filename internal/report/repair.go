package report

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document that repair writes.
const (
	KindRepairPlan   Kind[event.RepairPlan]   = "RepairPlan"
	KindRepairResult Kind[event.RepairResult] = "RepairResult"
)

// RepairPlan writes each finding with the steps that fix it, for someone who has to agree to them.
func (p Printer) RepairPlan(plan *event.RepairPlan) error {
	return p.print(func(page *page) {
		for i := range len(plan.Findings) + 1 {
			if page.gap(); i > 0 {
				f := plan.Findings[i-1]
				f.Fix = "" // the steps are the fix
				page.finding(f)
			}
			page.remedies(filter(plan.Steps, func(step event.Remedy) bool { return step.Finding == i }))
		}
		page.withheld(plan.Withheld)
		page.warningsAndRefusals(plan.Warnings, nil)
	})
}

func (p *page) remedies(steps []event.Remedy) {
	label := "will"
	var prices []string
	// A long run of one action is cut short, and never hides another.
	listed := map[event.Action]int{}
	for _, step := range steps {
		if listed[step.Action]++; listed[step.Action] <= maxListed {
			p.field("", label, step.Summary)
		}
		if label = ""; step.Price != "" && !slices.Contains(prices, step.Price) {
			prices = append(prices, step.Price)
		}
	}
	more := 0
	for _, n := range listed {
		more += max(n-maxListed, 0)
	}
	if more > 0 {
		p.field("", "", fmt.Sprintf("and %d more like these, which -o json lists", more))
	}
	for _, price := range prices {
		p.field("", "risk", price)
	}
}

func (p *page) withheld(causes []event.Cause) {
	for _, cause := range causes {
		p.gap()
		p.text(markKept, bold.of(cause.Message))
		p.fields("", "would", cause.Evidence)
		p.command("run", cause.Fix)
	}
}

// Repaired writes how a repair, or its undo, ended. It leaves out the warnings that have been shown.
func (p Printer) Repaired(result *event.RepairResult, undone bool, shown []event.Cause) error {
	verb := "repaired"
	if undone {
		verb = "put back"
	}
	return p.print(func(page *page) {
		page.warningsAndRefusals(slices.DeleteFunc(slices.Clone(result.Warnings), func(warning event.Cause) bool {
			return slices.ContainsFunc(shown, func(c event.Cause) bool { return keyOf(&c) == keyOf(&warning) })
		}), nil)
		if undone {
			page.kept(inState(result.Objects, event.StateKept), "was only partly put back")
		}
		page.incidents(result.Objects, func(event.Outcome) string { return "was not " + verb })
		page.left(result)
		page.gap()
		if result.Backup != "" {
			page.text(markKept, plain.of("The backup is "+result.Backup))
			page.command("undo", page.suggest("repair --undo "+diagnose.ShellWord(result.Backup)))
		}
		page.text(repairVerdict(result, verb))
	})
}

func (p *page) left(result *event.RepairResult) {
	if p.gap(); len(result.Left) > 0 && len(result.Objects) > 0 {
		p.line(bold.of("What is left:"))
	}
	for _, f := range result.Left {
		p.gap()
		p.finding(f)
	}
	p.withheld(result.Withheld)
	p.gap()
	for _, gap := range result.Unchecked {
		p.text(markUnknown, plain.of("could not "+gap.What+": "+gap.Why))
	}
}

func repairVerdict(result *event.RepairResult, verb string) (mark, text span) {
	report := &event.Report{Findings: result.Left, Unchecked: result.Unchecked}
	left := countFindings(report, "No fault is left", " left")
	mark = markDone
	if report.Count(event.Fault) > 0 {
		mark = markWarning
	}
	switch done := len(inState(result.Objects, event.StateReady)) + len(inState(result.Objects, event.StateDeleted)); {
	case !result.Converged && len(result.Left) == 0:
		return markFailed, bold.of("Not everything was " + verb + ".")
	case !result.Converged:
		return markFailed, bold.of("Not everything was " + verb + ". " + left + ".")
	case done == 0:
		return mark, bold.of("Nothing was " + verb + ". " + left + ".")
	default:
		return mark, bold.of(count(done, "object") + " " + verb + ". " + left + ".")
	}
}
