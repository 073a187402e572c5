package variables

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func lookup(name string) (string, bool) {
	value, ok := map[string]string{"A": "one", "EMPTY": "", "V": "v1.2.3", "ROLE": "arn:x/y", "TRAP": "${A}$$", "TWO": "a\nb"}[name]
	return value, ok
}

func TestEachFormExpands(t *testing.T) {
	for text, want := range map[string]string{
		"${A} ${ A } ${A }":                                 "one one one",
		"${EMPTY}.":                                         ".",
		"${A:=x} ${NO:=:8443} ${EMPTY:=x} ${NO}":            "one :8443 x :8443",
		`${NO=x} ${N2:=""} ${N3:=}.`:                        `x "" .`,
		"${NO:-x} ${EMPTY:-x} ${NO-x} ${EMPTY-x}":           "x x x ",
		"${A:+x} ${EMPTY:+x} ${EMPTY+x} ${NO+x}":            "x  x ",
		"${NO:=${N2:=${A}}} ${A:=${NO2}}":                   "one one",
		"${#A} ${A^} ${A^^} ${A:?}":                         "3 One ONE one",
		"${NO:=AB} ${NO,} ${NO,,}":                          "AB aB ab",
		"${V:1} ${V:1:3} ${V: -1} ${V:9} ${V:1:-2}":         "1.2.3 1.2 3  1.2",
		"${V#v} ${V#*.} ${V##*.} ${V%.*} ${V%%.*}":          "1.2.3 2.3 3 v1.2 v1",
		`${V/./-} ${V//./-} ${V/%3/4} ${ROLE/\//_}`:         "v1-2.3 v1-2-3 v1.2.4 arn:x_y",
		"${ROLE/#arn/a.io/role: arn}|${NO/#arn/x}":          "a.io/role: arn:x/y|",
		`$A $(A) $$ $${A} ^a\\b$ $`:                         `$A $(A) $ ${A} ^a\\b$ $`,
		`${IP:=[::1]} ${IP#[} ${IP%]} ${IP%[*} ${IP#[a-z]}`: "[::1] ::1] [::1  [::1]",
		"${TRAP}": "${A}$$",
	} {
		if got, _, faults := Expand(text, lookup, 1<<20); got != want || faults != nil {
			t.Errorf("%s: got %q and %v, want %q", text, got, faults, want)
		}
	}
}

func TestEveryFaultIsListedWithItsLine(t *testing.T) {
	text := "${X} ${X} ${Y}\n${TWO}\n${a.b}\n${EMPTY:?why} ${Z%.*}\n${V:x}\n${open"
	_, _, faults := Expand(text, lookup, 1<<20)
	want := []Fault{{1, "X has"}, {1, "Y has"}, {3, "not a valid variable"}, {4, "EMPTY has"}, {4, "Z has"}, {5, "not a valid variable"}, {6, "not a valid variable"}}
	if !slices.EqualFunc(faults, want, func(a, b Fault) bool { return a.Line == b.Line && strings.Contains(a.Cause, b.Cause) }) {
		t.Errorf("got %v", faults)
	}
}

func TestLinesSurviveValuesOfAnyHeight(t *testing.T) {
	_, lines, _ := Expand("x\n${TWO}\n${A:=\n\n}\ny", lookup, 1<<20)
	if want := []int{1, 2, 2, 3, 6}; !slices.Equal(lines, want) {
		t.Errorf("got %v, want %v", lines, want)
	}
}

func TestGrowthStopsAtTheLimit(t *testing.T) {
	for name, text := range map[string]string{
		"side by side": strings.Repeat("${V}", 1000),
		"doubling":     "${X:=aaaa}${Y:=${X}${X}${X}${X}}${Z:=" + strings.Repeat("${Y}", 1000) + "}",
		"replacing":    "${V//./" + strings.Repeat("x", 600) + "}",
	} {
		if _, _, faults := Expand(text, lookup, 1000); len(faults) != 1 || !strings.Contains(faults[0].Cause, "limit") {
			t.Errorf("%s: got %v", name, faults)
		}
	}
}

func TestAnyTextCanBeEscaped(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("$${}AV:=-#%/\\1\n"))).Draw(t, "text")
		if got, lines, faults := Expand(text, lookup, 1<<20); faults == nil && len(lines) != strings.Count(got, "\n")+1 {
			t.Fatalf("%q has lines %v", got, lines)
		}
		if got, _, faults := Expand(strings.ReplaceAll(text, "$", "$$"), lookup, 1<<20); got != text || faults != nil {
			t.Fatalf("got %q and %v", got, faults)
		}
	})
}

func TestWorkThatYieldsLittleIsLimitedToo(t *testing.T) {
	large := "${N0:=aaaaaaaaaa}"
	for i := range 5 {
		large += fmt.Sprintf("${N%d:=%s}", i+1, strings.Repeat(fmt.Sprintf("${N%d}", i), 10))
	}
	for name, text := range map[string]string{
		"measuring a large value": strings.Repeat("${#N5}", 1000),
		"a large pattern":         "${A#${N5}}",
		"matching a large value":  "${N5##" + strings.Repeat("*a", 500) + "}",
	} {
		if _, _, faults := Expand(large+text, lookup, 256<<20); len(faults) != 1 || !strings.Contains(faults[0].Cause, "16 MiB") {
			t.Errorf("%s: got %v", name, faults)
		}
	}
}
