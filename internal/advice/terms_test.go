package advice

import (
	"errors"
	"fmt"
	"io"
	"testing"
)

var flags = Terms{Verb: "pass", Separator: " ", Namespace: "--namespace", DeleteData: "--delete-data", Timeout: "--timeout"}

func TestEachFrontEndWordsTheSameFix(t *testing.T) {
	fix := Pass(Namespace.With("web")) + ", or " + DeleteData.String() + ", or " + LongerTimeout()
	commandLine := NewContext(t.Context(), flags)
	file := NewContext(commandLine, Terms{Verb: "set", Separator: ": ", Namespace: "namespace", DeleteData: "slipway apply " + DeleteData.String()})
	for want, terms := range map[string]Terms{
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
