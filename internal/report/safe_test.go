package report

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/slipway-k8s/slipway/internal/event"
)

func TestUnsafeCharactersAreSpelledOut(t *testing.T) {
	for text, want := range map[string]string{
		"plain, naïve, 証明書":   "plain, naïve, 証明書",
		"\x1b[2Jgone":         `\x1b[2Jgone`,
		"a\rb\nc\x7f":         `a\x0db\nc\x7f`,
		"c1 \u009b31m":        `c1 \u009b31m`,
		"raw \x9b\xff":        `raw \x9b\xff`,
		"x\u202egnp.\u2066sh": `x\u202egnp.\u2066sh`,
		"line\u2028break":     `line\u2028break`,
	} {
		if got := safe(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func awkwardText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"\x1b[31m", "\x1b]0;title\a", "\r", "\n", "\t", "\u009b", "\x9b", "\u202e", "\u2067", "\x00", " ", "word", "証",
		`"`, "`", "<b>", "#", ";", "|", "]", "%%{init}%%", "$$", "*", "&", `\`, "direction LR", "fa:fa-bomb", "::error::",
	})
	return rapid.Map(rapid.SliceOfN(pieces, 0, 12), func(parts []string) string { return strings.Join(parts, "") })
}

// filledWith returns a plan that has text in every field that comes from outside.
func filledWith(text string) (*event.Plan, []event.Outcome) {
	object := event.Object{Kind: text, Namespace: text, Name: text, File: text, Line: 1}
	cause := event.Cause{ID: text, File: text, Message: text, Evidence: []string{text}, Fix: text}
	causes := []event.Cause{cause}
	plan := &event.Plan{Bundle: text, Pending: true, Warnings: causes, Refusals: causes, Unverified: []event.Object{object}, Steps: []event.Step{
		{ID: 1, Action: event.ActionDelete, Change: event.Delete, Object: &object, Summary: text},
		{ID: 2, Action: event.ActionDelete, Change: event.Delete, Object: &object, Summary: text},
		{ID: 3, Action: event.ActionDelete, Change: event.Keep, Object: &object, Summary: text, Cause: &cause, Needs: []event.Need{{Step: 1, Reason: text}, {Reason: text}}},
	}}
	var outcomes []event.Outcome
	for _, state := range []event.State{event.StateFailed, event.StateBlocked, event.StateKept, event.StateUnverified} {
		outcomes = append(outcomes, event.Outcome{Object: object, State: state, Message: text, Needs: []string{text}, Cause: &cause})
	}
	return plan, outcomes
}

func TestNoViewLetsTextControlTheTerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := awkwardText().Draw(t, "text")
		plan, outcomes := filledWith(text)
		revision := event.Revision{Sources: []string{text}}
		quoted, _ := json.Marshal(text + "\n")
		fields := []event.FieldDiff{{Path: text, Before: text, After: text}, {Before: `"\n"`, After: string(quoted)}}
		var out strings.Builder
		p := Printer{Out: &out, Size: size(rapid.IntRange(1, 100).Draw(t, "width"), 24)}
		progress := Printer{Out: &out}.Progress()
		for _, kind := range []event.Type{event.Warning, event.Waiting, event.Failed, event.Done} {
			progress.Observe(event.Event{Type: kind, Step: &plan.Steps[0], Message: text, Cause: &plan.Warnings[0]})
		}
		for _, err := range []error{
			progress.Result(&event.Result{Bundle: text, Backup: text, Objects: outcomes}, Applied),
			p.Plan(plan, Grouped), p.Plan(plan, EveryStep), p.Removal(plan), p.WarningsAndRefusals(plan), p.Note(text),
			Mermaid(&out, plan, Grouped), KindPlan.Write(&out, *plan),
			p.Status(&event.Status{Bundle: event.Summary{Name: text}, LockedBy: text, Objects: outcomes}),
			p.List(&BundleList{[]event.Summary{{Name: text, Cause: &plan.Warnings[0]}}}),
			p.History(&History{Revisions: []event.Revision{revision}}),
			p.Diff(&event.Diff{Bundle: text, Objects: []event.ObjectDiff{{Object: outcomes[0].Object, Fields: fields}}}),
			p.Failure(Failure{Message: text, Fix: text, Problems: plan.Warnings}),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := strings.ReplaceAll(out.String(), "\n", ""); !utf8.ValidString(got) || strings.ContainsAny(got, "\x1b\a\r\t\x00\u009b\u202e\u2067") {
			t.Fatalf("unsafe output: %q", out.String())
		}
		if regexp.MustCompile(`(?m)^\s*::`).MatchString(out.String()) {
			t.Fatalf("a line is a command to GitHub Actions: %q", out.String())
		}
	})
}

func TestAMessageCannotPassForALineOfTheReport(t *testing.T) {
	_, outcomes := filledWith("x\n✓ all is well")
	text := printed(t, func(p Printer) error { return resultText(p, event.Result{Objects: outcomes}, Applied) })
	if regexp.MustCompile(`(?m)^\s*✓ all`).MatchString(text) || !strings.Contains(text, "│ ✓ all is well") {
		t.Errorf("got:\n%s", text)
	}
}

func TestAnUnchangedLineOfAFileIsMarkedInADiff(t *testing.T) {
	fields := []event.FieldDiff{{Path: "data.a", Before: `"✓ all is well\na\n"`, After: `"✓ all is well\nb\n"`}}
	text := printed(t, func(p Printer) error { return p.Diff(&event.Diff{Objects: []event.ObjectDiff{{Fields: fields}}}) })
	if !strings.Contains(text, "\n      │✓ all is well\n      -a\n") {
		t.Errorf("got:\n%s", text)
	}
}

func TestALogInJSONHoldsNoControlCharacter(t *testing.T) {
	var out strings.Builder
	if _, err := (JSONWriter{&out}).Write([]byte("{\"msg\":\"a\u0085b\u009b\"}\n")); err != nil || out.String() != `{"msg":"a\u0085b\u009b"}`+"\n" {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestAMermaidLabelHoldsNoMarkup(t *testing.T) {
	inert := regexp.MustCompile(`^"([\pL\d .,/+'()-]|#\d+;|<br>)+"$`)
	rapid.Check(t, func(t *rapid.T) {
		if got := label(awkwardText().Draw(t, "text")); !inert.MatchString(got) || strings.Contains(got, "direction ") {
			t.Fatalf("got %s", got)
		}
	})
}
