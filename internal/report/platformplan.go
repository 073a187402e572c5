package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// The kinds of document about a platform.
const (
	KindPlatformPlan   Kind[event.PlatformPlan]   = "PlatformPlan"
	KindPlatformDiff   Kind[event.PlatformDiff]   = "PlatformDiff"
	KindPlatformResult Kind[event.PlatformResult] = "PlatformResult"
	KindPlatformStatus Kind[event.PlatformStatus] = "PlatformStatus"
)

// PlatformPlan writes what each bundle would change, and which others it waits for. It
// shows their steps if there is one bundle, or every step is asked for.
func (p Printer) PlatformPlan(platform *event.PlatformPlan, detail Detail) error {
	return p.print(func(page *page) {
		var total platformForecast
		for _, plan := range inOrder(platform) {
			f := planForecast(plan)
			total.add(f)
			if !plan.Pending && len(plan.Warnings)+len(plan.Refusals) == 0 && detail == Grouped {
				continue
			}
			page.gap()
			page.forecast(f)
			if detail == EveryStep || len(platform.Bundles) == 1 {
				page.steps(withOutsideNeeds(plan), detail, "from outside")
			} else if plan.Pending {
				page.bundleNeeds(plan.Bundle, platform.Needs)
				page.changes(plan)
			}
			page.unverified(plan.Unverified, "to be written, but not waited for")
			page.warningsAndRefusals(plan.Warnings, plan.Refusals)
		}
		page.platformForecast(&total, platform.Warnings)
	})
}

// inOrder puts each bundle after those that it waits for, as far as they do not wait for each other.
func inOrder(platform *event.PlatformPlan) (ordered []*event.Plan) {
	unplaced, needs := map[string]*event.Plan{}, map[string][]string{}
	for i, plan := range platform.Bundles {
		unplaced[plan.Bundle] = &platform.Bundles[i]
	}
	for _, need := range platform.Needs {
		needs[need.Bundle] = append(needs[need.Bundle], need.On)
	}
	var place func(string)
	place = func(name string) {
		if plan := unplaced[name]; plan != nil {
			delete(unplaced, name)
			for _, needed := range needs[name] {
				place(needed)
			}
			ordered = append(ordered, plan)
		}
	}
	for _, plan := range platform.Bundles {
		place(plan.Bundle)
	}
	return countedOnce(ordered)
}

// countedOnce returns copies in which only the first plan that creates an object has that as a change. Bundles may share a Namespace or a CRD.
func countedOnce(plans []*event.Plan) (copies []*event.Plan) {
	creators := map[event.Object]string{}
	for _, plan := range plans {
		own := *plan
		own.Steps = slices.Clone(plan.Steps)
		for i, step := range own.Steps {
			if step.Change != event.Create || step.Object == nil {
				continue
			}
			object := *step.Object
			object.File, object.Line = "", 0
			if creators[object] = cmp.Or(creators[object], plan.Bundle); creators[object] != plan.Bundle {
				own.Steps[i].Change = ""
			}
		}
		copies = append(copies, &own)
	}
	return copies
}

// withOutsideNeeds returns a plan in which what another bundle provides is a need from outside, like one from the cluster.
func withOutsideNeeds(plan *event.Plan) *event.Plan {
	own := *plan
	own.Steps = slices.Clone(plan.Steps)
	for i, step := range own.Steps {
		own.Steps[i].Needs = slices.Clone(step.Needs)
		for j, need := range step.Needs {
			if need.Bundle != "" {
				own.Steps[i].Needs[j] = event.Need{Reason: joined(fmt.Sprintf("step %d of %s", need.Step, need.Bundle), need.Reason)}
			}
		}
	}
	return &own
}

func (p *page) bundleNeeds(bundle string, needs []event.BundleNeed) {
	for _, need := range needs {
		if need.Bundle == bundle {
			p.text(faint.of("  after "+need.On+": "), plain.of(Grouped.whyBundle(need)))
		}
	}
}

func (d Detail) whyBundle(need event.BundleNeed) string {
	if d == Grouped {
		return strings.Join(need.Reasons[:min(len(need.Reasons), 1)], "")
	}
	return strings.Join(need.Reasons, "\n")
}

// changes names a few of the objects that a plan writes, each hook, and each object that it deletes, recreates or has a doubt about.
func (p *page) changes(plan *event.Plan) {
	const named = 3
	written := map[event.Change][]string{}
	var others []event.Step
	for _, step := range hooksAsRuns(plan).Steps {
		if step.Cause != nil || isDestructive(&step) || step.Change == runHook || step.Action == event.ActionMigrate {
			others = append(others, step)
		} else if step.Object != nil {
			written[step.Change] = append(written[step.Change], step.Object.String())
		}
	}
	for _, change := range []event.Change{event.Create, event.Update, event.Adopt} {
		if objects, mark := written[change], changeMark(change); objects != nil {
			p.text(mark.tone.of("  "+mark.text), plain.of(string(change)+" "+event.Some(objects, named)))
		}
	}
	explained := map[causeKey]bool{}
	for _, step := range others {
		mark := changeMark(step.Change)
		p.text(mark.tone.of("  "+mark.text), plain.of(step.Summary))
		if key := keyOf(step.Cause); !explained[key] {
			explained[key] = true
			p.cause("  ", step.Cause, nil)
		}
	}
}

func isDestructive(step *event.Step) bool {
	return step.Change == event.Delete || step.Change == event.Recreate || step.Action == event.ActionPurge || step.Action == event.ActionSweep
}

// A platformForecast sums up the plans or the diffs of a platform's bundles.
type platformForecast struct {
	changes            tally
	pending, unchanged []string
	// A refused bundle is not written at all. Of an invalid one, only some objects fail.
	refused, invalid []string
}

func (total *platformForecast) add(f forecast) {
	switch {
	case f.refused():
		total.refused = append(total.refused, f.bundle)
	case len(f.refusals) > 0:
		total.invalid = append(total.invalid, f.bundle)
	case f.pending:
		total.pending = append(total.pending, f.bundle)
		for _, name := range f.changes.names {
			for range f.changes.counts[name] {
				total.changes.add(name)
			}
		}
	default:
		total.unchanged = append(total.unchanged, f.bundle)
	}
}

func (p *page) platformForecast(f *platformForecast, warnings []event.Cause) {
	p.warningsAndRefusals(warnings, nil)
	p.gap()
	all := count(len(f.pending)+len(f.unchanged)+len(f.refused)+len(f.invalid), "bundle")
	if len(f.pending)+len(f.refused)+len(f.invalid) == 0 {
		p.text(markDone, bold.of(all+": nothing to change"))
		return
	}
	if f.unchanged != nil {
		p.text(markDone, plain.of("nothing to change in "+event.Some(f.unchanged, maxListed)))
	}
	if f.pending != nil {
		p.text(span{}, bold.of(joined(fmt.Sprintf("%d of %s would change", len(f.pending), all), f.changes.of(intents...))))
	}
	if f.invalid != nil {
		p.text(markFailed, bold.of(fmt.Sprintf("%d of %s would partly fail, because of invalid objects: %s", len(f.invalid), all, event.Some(f.invalid, maxListed))))
	}
	if f.refused != nil {
		p.text(markFailed, bold.of(fmt.Sprintf("%d of %s would be refused: %s", len(f.refused), all, event.Some(f.refused, maxListed))))
	}
}

// PlatformDiff writes the changes to each bundle, field by field.
func (p Printer) PlatformDiff(platform *event.PlatformDiff) error {
	return p.print(func(page *page) {
		var total platformForecast
		for _, d := range platform.Bundles {
			f := diffForecast(&d)
			total.add(f)
			if len(d.Objects)+len(d.AddedByHand)+len(d.Warnings)+len(d.Refusals) > 0 {
				page.gap()
				page.forecast(f)
				page.diff(&d)
			}
		}
		page.platformForecast(&total, platform.Warnings)
	})
}

// PlatformRemoval writes what a delete would take of each bundle, and what it would leave.
func (p Printer) PlatformRemoval(platform *event.PlatformPlan) error {
	return p.print(func(page *page) {
		var total platformForecast
		for _, plan := range inOrder(platform) {
			f := planForecast(plan)
			if total.add(f); plan.Pending || len(plan.Refusals) > 0 {
				page.gap()
				page.forecast(f)
				page.removal(plan)
			}
		}
		page.platformForecast(&total, platform.Warnings)
	})
}

// PlatformMermaid writes a flowchart of the bundles, in which an arrow leads to one that waits, and carries the reason.
func PlatformMermaid(w io.Writer, platform *event.PlatformPlan, detail Detail) error {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	nodes := map[string]string{}
	node := func(bundle, text string) string {
		if nodes[bundle] == "" {
			nodes[bundle] = "b" + strconv.Itoa(len(nodes)+1)
			fmt.Fprintf(&b, "  %s[%s]\n", nodes[bundle], label(text))
		}
		return nodes[bundle]
	}
	for _, plan := range inOrder(platform) {
		f := planForecast(plan)
		summary := f.changes.of(intents...)
		if f.refused() {
			summary = "refused"
		} else if len(plan.Refusals) > 0 {
			summary = "invalid objects"
		}
		node(plan.Bundle, plan.Bundle+"\n"+summary)
	}
	for _, need := range platform.Needs {
		from, to := node(need.On, need.On), node(need.Bundle, need.Bundle)
		fmt.Fprintf(&b, "  %s -->|%s| %s\n", from, label(detail.whyBundle(need)), to)
	}
	_, err := io.WriteString(w, b.String())
	return err
}

// PlatformWarningsAndRefusals writes a platform's warnings and refusals alone, to go beside its graph.
func (p Printer) PlatformWarningsAndRefusals(platform *event.PlatformPlan) error {
	return p.print(func(page *page) {
		for _, plan := range platform.Bundles {
			if len(plan.Warnings)+len(plan.Refusals) > 0 {
				page.line(bold.of(plan.Bundle))
				page.notices(markWarning, plan.Warnings)
				page.notices(markFailed, plan.Refusals)
			}
		}
		page.notices(markWarning, platform.Warnings)
	})
}
