package advice

import (
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/slipway-k8s/slipway/internal/event"
)

var flags = Terms{Verb: "pass", Separator: " ", Namespace: "--namespace", DeleteData: "--delete-data", Timeout: "--timeout"}

func TestEachFrontEndWordsTheSameFix(t *testing.T) {
	fix := Pass(Namespace.With("web")) + ", or " + DeleteData.String() + ", or " + LongerTimeout()
	commandLine := NewContext(t.Context(), flags)
	file := NewContext(commandLine, Terms{Verb: "set", Separator: ": ", Namespace: "namespace", DeleteData: "slipway apply " + DeleteData.String()})
	for want, terms := range map[string]Words{
		"use Namespace: web, or DeleteData, or use a longer Timeout":                    FromContext(t.Context()),
		"pass --namespace web, or --delete-data, or pass a longer --timeout":            FromContext(commandLine),
		"set namespace: web, or slipway apply --delete-data, or set a longer --timeout": FromContext(file),
	} {
		if got := terms.Text(fix); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestFillLeavesTheUsersDataAlone(t *testing.T) {
	type cause struct{ Fix, Before string }
	text := Timeout.String()
	result := struct {
		Causes   []cause
		One, Nil *cause
	}{Causes: []cause{{text, text}}, One: &cause{text, text}}
	flags.Fill(&result)
	if want := (cause{"--timeout", text}); result.Causes[0] != want || *result.One != want {
		t.Errorf("got %v and %v", result.Causes, result.One)
	}
}

func TestAnErrorKeepsItsChainAndCanBeWordedAgain(t *testing.T) {
	if err := flags.Error(fmt.Errorf("%w; %s", io.EOF, LongerTimeout())); err.Error() != "EOF; pass a longer --timeout" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	if err := Errorf("%s is negative", Timeout); err.Error() != "Timeout is negative" || flags.Error(err).Error() != "--timeout is negative" {
		t.Errorf("got %v, and then %v", err, flags.Error(err))
	}
}

func TestOnlyAFrontEndThatInstallsAnAddOnOffersTo(t *testing.T) {
	installer := Terms{MoveLocksOf("widgets"): "; or install it"}
	for _, test := range []struct {
		terms          Terms
		workload, want string
	}{{installer, "my-widgets-injector", "move it; or install it"}, {installer, "gadgets", "move it"}, {flags, "widgets", "move it"}} {
		if got := test.terms.Text("move it" + MoveLocksOf(test.workload).String()); got != test.want {
			t.Errorf("%s: got %q, want %q", test.workload, got, test.want)
		}
	}
}

func TestACallbackGetsEveryTextOfAnEventFilledIn(t *testing.T) {
	text, got := Timeout.String(), ""
	Callback(NewContext(t.Context(), flags), func(e event.Event) { got = e.Message + e.Cause.Fix + e.Step.Cause.Fix })(
		event.Event{Message: text, Cause: &event.Cause{Fix: text}, Step: &event.Step{Cause: &event.Cause{Fix: text}}})
	if got != "--timeout--timeout--timeout" {
		t.Errorf("got %q", got)
	}
}

func TestQuotedTextInTheSameBracketsStaysAsItIs(t *testing.T) {
	for _, quoted := range []string{"⟦x⟧", "⟦Timeout⟧", "⟦⟧", "⟦+1⟧", "⟦ is never closed", "⟦=is never closed"} {
		if got, want := flags.Text(quoted+"; "+LongerTimeout()), quoted+"; pass a longer --timeout"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// The agent's status stores this form.
func TestTheStoredPlaceholderOfACommandIsFilledIn(t *testing.T) {
	words := Words{Flags: func(Program, string) string { return " --context live" }}
	if got := words.Text("slipway doctor⟦+slipway⟧"); got != "slipway doctor --context live" {
		t.Errorf("got %q", got)
	}
}
