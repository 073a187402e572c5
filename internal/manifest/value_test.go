package manifest

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMergesAliasesAndRepeatedKeysReadAsInKubectl(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		values := []string{"1", "no", "~", "x", "[]", "{a: 0}"}
		merges := []string{"{b: 2}"}
		for i := range 4 {
			var entries []string
			for range rapid.IntRange(0, 4).Draw(t, "entries") {
				key, from := rapid.SampledFrom([]string{"a", "b", "c", "<<"}).Draw(t, "key"), values
				if key == "<<" {
					from = merges
				}
				entries = append(entries, key+": "+rapid.SampledFrom(from).Draw(t, "value"))
			}
			fmt.Fprintf(&text, "m%d: &m%d {%s}\n", i, i, strings.Join(entries, ", "))
			alias := fmt.Sprintf("*m%d ", i)
			values, merges = append(values, alias), append(merges, alias, "[*m0, "+alias+"]", "["+alias+", *m0]")
		}
		agreesWithKubectl(t, text.String())
	})
}

func TestAnAliasIsACopy(t *testing.T) {
	o := mustParse(t, widget+"a: &x {k: v}\nb: *x\n")[0]
	MapAt(o.Object, "a")["k"] = "changed"
	if got := StringAt(o.Object, "b", "k"); got != "v" {
		t.Errorf("the alias changed with its anchor, to %q", got)
	}
}

func TestValuesThatJSONCannotHoldAreRefused(t *testing.T) {
	testRefusals(t, []refusal{
		{"infinity", widget + "a: .inf", 5, "infinity"},
		{"a list as a key", widget + "[a]: b", 5, "a key is"},
		{"a merge of a scalar", widget + "<<: a", 5, "not a map"},
		{"a value against its tag", widget + "a: !!int b", 5, "tag"},
	})
}
