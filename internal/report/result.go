package report

import (
	"cmp"
	"fmt"
	"time"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
)

// A Verb says, as a past participle, what a run does to its objects.
type Verb string

// The kinds of run.
const (
	Applied  Verb = "applied"
	Deleted  Verb = "deleted"
	Migrated Verb = "migrated"
	Released Verb = "released"
	Tested   Verb = "tested"
)

// An ending is what is known of a run beyond its result.
type ending struct {
	verb Verb
	took time.Duration
	// undeleted tells an object that an apply failed to prune from one that it failed to write.
	undeleted map[event.Object]bool
}

// result says how a run ended. What the reader has to act on comes last, where
// a terminal leaves it in view.
func (p *page) result(result *event.Result, end ending) {
	p.outcomes(result, end)
	for _, notes := range result.Notes {
		p.notes(notes)
	}
	p.gap()
	p.backup(result.Backup, result.Converged)
	p.text(markOf(result.Converged), bold.of(conclusion(result, end.verb, end.took)))
	if result.Rollback != nil {
		p.rollback(result.Bundle, result.Rollback)
	}
}

// outcomes tells of all that did not simply go as asked.
func (p *page) outcomes(result *event.Result, end ending) {
	p.warningsAndRefusals(result.Warnings, result.Refusals)
	for _, outcome := range result.Objects {
		if end.verb == Migrated && outcome.State == event.StateReady && outcome.Message != "" {
			p.text(markDone, plain.of(outcome.Object.Name+": "+outcome.Message))
		}
	}
	p.kept(inState(result.Objects, event.StateKept), "was kept")
	for _, same := range groupBy(inState(result.Objects, event.StateUnverified), func(o event.Outcome) string { return o.Message }) {
		p.unverified(objectsOf(same), "written, but "+cmp.Or(same[0].Message, "not waited for"))
	}
	p.incidents(result.Objects, end.verdict)
}

func (p *page) backup(path string, converged bool) {
	saved := "What was deleted or changed"
	if !converged {
		saved = "Any data that was deleted or changed"
	}
	if path != "" {
		p.text(markKept, plain.of(saved+" is saved in "+path+". To restore deleted objects:"))
		p.command("", p.suggest("apply restore -f "+diagnose.ShellWord(path)))
	}
}

// rollback says how the undoing of a failed run ended.
func (p *page) rollback(bundle string, r *event.Rollback) {
	end, done := ending{verb: Applied}, fmt.Sprintf("rolled back to revision %d", r.To)
	if r.To == 0 {
		end.verb, done = Deleted, "deleted again"
	}
	p.warningsAndRefusals(nil, r.Refusals)
	p.kept(inState(r.Objects, event.StateKept), "was kept")
	p.incidents(r.Objects, end.verdict)
	p.gap()
	if r.Backup != "" {
		p.text(markKept, plain.of("What the rollback replaced is saved in "+r.Backup+"."))
	}
	if r.Converged {
		p.text(markWarning, bold.of(bundle+" was "+done+": "+totals(r.Objects, end.verb)))
	} else {
		p.text(markFailed, bold.of(bundle+" could not be "+done+"; `"+p.suggest("status "+bundle)+"` shows its state"))
	}
}

// verdict says what went wrong with an object.
func (e ending) verdict(outcome event.Outcome) string {
	switch {
	case e.verb == Tested && outcome.State == event.StateFailed:
		return "did not pass"
	case e.verb == Applied && outcome.Change != "":
		return "is not ready"
	case e.undeleted[outcome.Object]:
		return "was not deleted"
	}
	return "was not " + string(e.verb)
}

func conclusion(result *event.Result, verb Verb, took time.Duration) string {
	subject := cmp.Or(result.Bundle, count(len(result.Objects), "CRD"))
	if result.Revision > 0 && verb == Applied {
		subject += fmt.Sprintf(" revision %d", result.Revision)
	}
	switch {
	case len(result.Refusals) > 0 && len(result.Objects) > 0:
		return "Refused: only a webhook's pods were restored, and nothing else was " + string(verb) + "."
	case len(result.Refusals) > 0:
		return "Refused: nothing was " + string(verb) + "."
	case verb == Tested && result.Converged && len(result.Objects) == 0:
		return subject + " has no tests."
	case verb == Tested && result.Converged:
		return fmt.Sprintf("%s passed its tests in %s", subject, elapsed(took))
	case verb == Tested && len(result.Objects) > 0:
		return fmt.Sprintf("%s did not pass its tests, after %s", subject, elapsed(took))
	case result.Converged && len(result.Objects) == 0:
		return "Nothing to do."
	case result.Converged && verb == Migrated:
		return fmt.Sprintf("%s migrated in %s", subject, elapsed(took))
	case result.Converged:
		return fmt.Sprintf("%s %s in %s: %s", subject, verb, elapsed(took), totals(result.Objects, verb))
	case len(result.Objects) == 0:
		return "Stopped before the first step."
	}
	return fmt.Sprintf("%s not fully %s after %s: %s", subject, verb, elapsed(took), totals(result.Objects, verb))
}

// changeWords name the writes that have been made, to follow a number.
var changeWords = map[event.Change]string{
	event.Create: "created", event.Update: "updated", event.Adopt: "adopted", event.Recreate: "recreated", event.Delete: "deleted", event.Unchanged: "unchanged",
}

// totals counts each object once, by the most telling thing that can be said of it.
func totals(outcomes []event.Outcome, verb Verb) string {
	var t tally
	for _, outcome := range outcomes {
		switch outcome.State {
		case event.StateBlocked:
			t.add("blocked")
		case event.StateReady:
			t.add(cmp.Or(changeWords[outcome.Change], string(verb)))
		default:
			t.add(string(outcome.State))
		}
	}
	return t.of("failed", "blocked", "created", "updated", "recreated", "adopted", "deleted", "kept", "unverified", "unchanged")
}
