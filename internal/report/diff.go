package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/validate"
)

// Diff writes the changes that an apply would make, field by field.
func (p Printer) Diff(d *event.Diff) error {
	return p.print(func(page *page) {
		page.diff(d)
		page.forecast(diffForecast(d))
	})
}

func (p *page) diff(d *event.Diff) {
	for _, same := range alike(d.Objects) {
		p.objectDiff(same)
	}
	p.addedByHand(d.AddedByHand)
	p.warningsAndRefusals(d.Warnings, d.Refusals)
}

func diffForecast(d *event.Diff) forecast {
	var changes tally
	for _, object := range d.Objects {
		if object.Hook {
			changes.add(hookToRunAgain)
		} else {
			changes.add(intent(object.Change))
		}
	}
	return forecast{bundle: d.Bundle, changes: changes, pending: len(d.Objects) > 0, refusals: d.Refusals}
}

// alike groups the objects that change in the same way. A new release relabels
// every object, which would bury its few real changes.
func alike(objects []event.ObjectDiff) [][]event.ObjectDiff {
	return groupBy(objects, func(d event.ObjectDiff) string {
		return fmt.Sprintf("%q %t %q %#v", d.Change, d.Hook, d.Fields, keyOf(d.Cause))
	})
}

func (p *page) objectDiff(same []event.ObjectDiff) {
	d := same[0]
	if len(d.Fields) > 0 {
		p.gap()
	}
	for _, each := range same {
		p.change(each)
	}
	p.cause("", d.Cause, &d.Object)
	if len(same) > 1 && len(d.Fields) > 0 {
		p.line(faint.of(fmt.Sprintf("  in each of these %d:", len(same))))
	}
	for _, field := range d.Fields {
		p.line(plain.of("    " + field.Path))
		for _, line := range changedLines(field) {
			p.changedLine(line)
		}
	}
	if len(d.Fields) > 0 {
		p.gap()
	}
}

// change adds the line that names an object and what happens to it.
func (p *page) change(d event.ObjectDiff) {
	if d.Hook {
		p.line(changeMark(runHook), plain.of("run hook "+located(d.Object)))
	} else {
		p.line(changeMark(d.Change), bold.of(string(d.Change)+" "+located(d.Object)))
	}
}

func (p *page) changedLine(line span) {
	const indent = "      "
	if p.signsFirst && (line.tone == red || line.tone == green) {
		p.line(plain.of(line.text[:1] + indent + line.text[1:]))
	} else {
		p.line(plain.of(indent), line)
	}
}

// changedLines compares a field's values. A file inside a ConfigMap is compared
// line by line, since one changed line is lost in two long strings.
func changedLines(field event.FieldDiff) []span {
	var before, after string
	if json.Unmarshal([]byte(field.Before), &before) == nil && json.Unmarshal([]byte(field.After), &after) == nil &&
		before != after && strings.Contains(before, "\n") && strings.Contains(after, "\n") {
		return unified(before, after)
	}
	var lines []span
	if field.Before != "" {
		lines = append(lines, red.of("- "+field.Before))
	}
	if field.After != "" {
		lines = append(lines, green.of("+ "+field.After))
	}
	return lines
}

func unified(before, after string) []span {
	const headerLines = 3
	tones := map[byte]tone{'-': red, '+': green, '@': cyan}
	text := strings.TrimSuffix(string(diff.Diff("", []byte(before), "", []byte(after))), "\n")
	var lines []span
	for _, line := range strings.Split(text, "\n")[headerLines:] {
		if context, ok := strings.CutPrefix(line, " "); ok {
			line = "│" + context
		}
		lines = append(lines, tones[line[0]].of(line))
	}
	return lines
}

func changeMark(change event.Change) span {
	switch change {
	case event.Create:
		return green.of("+ ")
	case event.Delete:
		return red.of("- ")
	case event.Recreate:
		return red.of("± ")
	case event.Keep, event.Unchanged:
		return markKept
	case event.Deferred:
		return markUnknown
	case runHook:
		return cyan.of("↻ ")
	}
	return yellow.of("~ ")
}

// intent names a change that is yet to be made, to follow a number.
func intent(change event.Change) string {
	switch change {
	case event.Unchanged:
		return "unchanged"
	case event.Deferred:
		return "to decide during the run"
	case runHook:
		return hookToRun
	}
	return "to " + string(change)
}

// intents are in the order in which a forecast counts them.
var intents = []string{"to create", "to update", "to recreate", "to adopt", "to delete", "to keep", hookToRun, hookToRunAgain}

// A forecast sums up the plan or the diff of one bundle.
type forecast struct {
	bundle   string
	changes  tally
	pending  bool
	refusals []event.Cause
}

// refused reports whether the run would write nothing. Other refusals fail only the invalid objects.
func (f forecast) refused() bool { return slices.ContainsFunc(f.refusals, validate.StopsWholeRun) }

func (f forecast) summary() (mark span, _ string) {
	switch {
	case f.refused():
		return markFailed, "the run would be refused, and change nothing"
	case len(f.refusals) > 0:
		return markFailed, "the run would fail for the invalid objects and what needs them, and apply the rest"
	case f.pending:
		return span{}, cmp.Or(f.changes.of(intents...), "no object would change, only the bundle's inventory")
	}
	return markDone, "nothing to change"
}

// forecast adds the line that sums up a plan or a diff.
func (p *page) forecast(f forecast) {
	mark, summary := f.summary()
	p.text(mark, bold.of(f.bundle+": "+summary))
}
