package report

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A Detail says how much of a plan is shown.
type Detail bool

// The levels of detail.
const (
	// Grouped shows steps that play the same part as one.
	Grouped Detail = false
	// EveryStep shows each step with all of its needs.
	EveryStep Detail = true
)

func (d Detail) groups(plan *event.Plan) []*group {
	if d == EveryStep {
		return everyStep(plan)
	}
	return outline(hooksAsRuns(plan))
}

// Plan writes what a run would do, in which order and why.
func (p Printer) Plan(plan *event.Plan, detail Detail) error {
	return p.print(func(page *page) {
		page.steps(plan, detail, "from the cluster")
		page.unverified(plan.Unverified, "to be written, but not waited for")
		page.warningsAndRefusals(plan.Warnings, plan.Refusals)
		page.forecast(planForecast(plan))
	})
}

// steps numbers a plan's steps. outside says where the needs come from that none of them meets.
func (p *page) steps(plan *event.Plan, detail Detail, outside string) {
	// With nothing to change, the waits only confirm what is there.
	if !plan.Pending && detail == Grouped {
		return
	}
	groups := detail.groups(plan)
	for _, g := range groups {
		p.group(g, len(strconv.Itoa(len(groups))), detail, outside)
	}
}

func planForecast(plan *event.Plan) forecast {
	var changes tally
	for _, step := range hooksAsRuns(plan).Steps {
		if step.Change != "" {
			changes.add(intent(step.Change))
		}
	}
	return forecast{bundle: plan.Bundle, changes: changes, pending: plan.Pending, refusals: plan.Refusals}
}

// WarningsAndRefusals writes a plan's warnings and refusals alone, to go beside its graph.
func (p Printer) WarningsAndRefusals(plan *event.Plan) error {
	return p.print(func(page *page) {
		page.notices(markWarning, plan.Warnings)
		page.notices(markFailed, plan.Refusals)
	})
}

func (p *page) group(g *group, digits int, detail Detail, outside string) {
	indent := strings.Repeat(" ", digits+2)
	title := g.title()
	if first := g.steps[0]; detail == EveryStep && first.Object != nil && first.Object.File != "" {
		title += " (" + position(first.Object.File, first.Object.Line) + ")"
	}
	p.text(faint.of(fmt.Sprintf("%*d  ", digits, g.number)), bold.of(title))
	for _, to := range g.needs.groups() {
		p.text(faint.of(fmt.Sprintf("%s  after %d: ", indent, to.number)), plain.of(detail.why(g.needs.of(to))))
	}
	if g.needs[nil] != nil {
		p.text(faint.of(indent+"  "+outside+": "), plain.of(detail.why(g.needs.of(nil))))
	}
	explained := map[causeKey]bool{}
	for _, step := range g.steps {
		if key := keyOf(step.Cause); !explained[key] {
			explained[key] = true
			p.cause(indent, step.Cause, nil)
		}
	}
}

// why returns every reason, or one that stands for the rest.
func (d Detail) why(reasons []string) string {
	if d == EveryStep || len(reasons) == 1 {
		return strings.Join(reasons, "\n")
	}
	return fmt.Sprintf("%s (+%d more)", reasons[0], len(reasons)-1)
}

// Removal writes what a delete would take and what it would leave, for someone
// who has to agree to it. Their order matters less here than their names.
func (p Printer) Removal(plan *event.Plan) error {
	return p.print(func(page *page) {
		changes := page.removal(plan)
		page.forecast(forecast{bundle: plan.Bundle, changes: changes, pending: plan.Pending, refusals: plan.Refusals})
	})
}

// removal lists what goes and what stays, and counts it.
func (p *page) removal(plan *event.Plan) tally {
	var kinds, changes tally
	names := map[string][]string{}
	var kept []event.Outcome
	var others []event.Step
	for _, step := range hooksAsRuns(plan).Steps {
		switch {
		case step.Change == runHook:
			changes.add(intent(step.Change))
			p.text(changeMark(runHook), plain.of(step.Summary))
		case step.Change == event.Keep && step.Object != nil:
			changes.add(intent(step.Change))
			kept = append(kept, event.Outcome{Object: *step.Object, Cause: step.Cause})
		case step.Change == event.Delete && step.Object != nil:
			changes.add(intent(step.Change))
			kinds.add(step.Object.Kind)
			names[step.Object.Kind] = append(names[step.Object.Kind], strings.TrimPrefix(step.Object.Namespace+"/"+step.Object.Name, "/"))
		case step.Action == event.ActionPurge || step.Action == event.ActionSweep:
			others = append(others, step)
		}
	}
	for _, kind := range kinds.names {
		p.text(changeMark(event.Delete), plain.of(count(kinds.counts[kind], kind)+": "+event.Some(names[kind], maxListed)))
	}
	for _, step := range others {
		p.text(changeMark(event.Delete), plain.of(step.Summary))
		p.cause("", step.Cause, step.Object)
	}
	p.kept(kept, "will be kept")
	p.warningsAndRefusals(plan.Warnings, plan.Refusals)
	return changes
}
