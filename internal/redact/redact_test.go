package redact

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func object(t *testing.T, text string) *manifest.Object {
	t.Helper()
	o := &manifest.Object{}
	if err := yaml.Unmarshal([]byte(text), &o.Object); err != nil {
		t.Fatal(err)
	}
	return o
}

func secret(t *testing.T, fields string) *unstructured.Unstructured {
	return &object(t, "{apiVersion: v1, kind: Secret, "+fields+"}").Unstructured
}

func knowing(secret *unstructured.Unstructured) *Redactor {
	r := New()
	r.Add(Known{Values: Values(secret), Names: []string{secret.GetName()}})
	return r
}

func inJSON(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

var spellings = map[string]func(string) string{
	"plain":            func(v string) string { return v },
	"Go":               strconv.Quote,
	"Go in ASCII":      strconv.QuoteToASCII,
	"JSON":             inJSON,
	"JSON in JSON":     func(v string) string { return inJSON(inJSON(v)) },
	"single quotes":    func(v string) string { return "'" + strings.ReplaceAll(v, "'", "''") + "'" },
	"folded":           func(v string) string { return strings.ReplaceAll(v, " ", "\n    ") },
	"query":            url.QueryEscape,
	"path":             url.PathEscape,
	"URL":              func(v string) string { return url.UserPassword("me", v).String() },
	"base64":           inBase64,
	"base64 after one": func(v string) string { return inBase64(":" + v + ":") },
	"base64 after two": func(v string) string { return inBase64("a:" + v + ":b") },
	"base64 in a word": func(v string) string { return "x" + inBase64(v) },
	"base64 for URLs":  func(v string) string { return base64.RawURLEncoding.EncodeToString([]byte(v)) },
	"base64 twice":     func(v string) string { return inBase64(inBase64(v)) },
	"base64 of JSON":   func(v string) string { return inBase64(inJSON(v)) },
	"base64 in a URL":  func(v string) string { return url.QueryEscape(inBase64(v)) },
	"base64 wrapped":   func(v string) string { return inBase64(v)[:4] + "\n" + inBase64(v)[4:] },
	"hexadecimal":      func(v string) string { return fmt.Sprintf("%x", v) },
	"bytes":            func(v string) string { return fmt.Sprintf("%d", []byte(v)) },
	"bytes in Go":      func(v string) string { return fmt.Sprintf("%#v", []byte(v)) },
}

func TestAValueIsMaskedHoweverItIsSpelt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`Z[a-z0-9"'\\$&<+/%?~é😀]{3,20}( [a-z]{1,5})?Q`).Draw(t, "value")
		r := New(value)
		for name, spell := range spellings {
			got := r.Text("(before) " + spell(value) + " (after)")
			left := strings.NewReplacer("(before) ", "", " (after)", "", Mask, "", "[]byte", "").Replace(got)
			if !strings.HasPrefix(got, "(before) ") || !strings.HasSuffix(got, " (after)") || !strings.Contains(got, Mask) || len(left) > 7 {
				t.Fatalf("%s: %q becomes %q", name, spell(value), got)
			}
		}
	})
}

func TestWhatASecretHoldsIsMasked(t *testing.T) {
	docker := `{"auths":{"r.test":{"auth":"` + inBase64("robot:Zq7-in-auth") + `","password":"Zq7\u0026more"}}}`
	for name, tc := range map[string]struct{ fields, text, want string }{
		"data":                  {"data: {a: aHVudGVyMg==}", "hunter2 aHVudGVyMg==", "(masked) (masked)"},
		"data nobody encoded":   {"data: {a: hunter22, b: not-base64}", "hunter22 not-base64", "(masked) (masked)"},
		"a number":              {"stringData: {pin: 4711}", "got 4711", "got (masked)"},
		"a mistyped field":      {"stringdata: {a: hunter2}, Data: {b: WnE3LWFiYw==}", "hunter2 Zq7-abc", "(masked) (masked)"},
		"a misplaced field":     {"metadata: {stringData: {a: hunter2}}, spec: {data: [Zq7-abc]}", "hunter2 Zq7-abc", "(masked) (masked)"},
		"beneath annotations":   {"metadata: {annotations: {stringData: {a: hunter2}}}", "hunter2", "(masked)"},
		"kubectl's copy":        {`metadata: {annotations: {last: '{"kind":"Secret","stringData":{"a":"hunter2"}}'}}`, "hunter2", "(masked)"},
		"a line":                {`stringData: {a: "first line of it\nsecond \"line\"\n"}`, `at "second \"line\""`, `at "(masked)"`},
		"a line end":            {`stringData: {a: "hunter2\n"}`, "hunter2;", "(masked);"},
		"a Docker login":        {"stringData: {.dockerconfigjson: '" + docker + "'}", "Zq7-in-auth Zq7&more r.test", "(masked) (masked) r.test"},
		"a password in a URL":   {"stringData: {dsn: 'postgres://app:Zq7%2Fabc@db'}", "app Zq7/abc", "app (masked)"},
		"a password in a file":  {`stringData: {a.ini: "[db]\nadmin_password = Zq7-abc\n"}`, "got Zq7-abc", "got (masked)"},
		"values that overlap":   {"stringData: {a: abcdef, b: defghi}", "x abcdefghi", "x (masked)"},
		"a value cut short":     {"stringData: {a: Zq7-a-long-value}", "got Zq7-a-long…", "got (masked)…"},
		"not what describes it": {"type: Opaque, metadata: {labels: {a: label}, annotations: {b: note}}", "Opaque label note", "Opaque label note"},
		"not a name":            {"metadata: {name: database}, stringData: {user: database}", "Secret database", "Secret database"},
		"not a trivial value":   {`stringData: {a: "42", b: "true"}`, "42 is true", "42 is true"},
	} {
		if got := knowing(secret(t, tc.fields)).Text(tc.text); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}

func TestOnlyKubernetesOwnSecretHoldsValues(t *testing.T) {
	for head, want := range map[string]int{
		"apiVersion: v1, kind: secret": 1, "apiVersion: core/v1, kind: Secret": 1,
		"apiVersion: v1, kind: ConfigMap": 0, "apiVersion: vault.example.com/v1, kind: Secret": 0,
	} {
		if got := Values(&object(t, "{"+head+", stringData: {a: hunter2}}").Unstructured); len(got) != want {
			t.Errorf("%s: got %v", head, got)
		}
	}
}

func TestAShortValueIsMaskedInAMessageAboutItsSecret(t *testing.T) {
	if got := Short(secret(t, `stringData: {pin: "42"}`), "42 or NDI= on port 8420"); got != "(masked) or (masked) on port 8420" {
		t.Errorf("got %q", got)
	}
	if got := Text("abc, abcd, 1 and hunter2", []string{"abc", "1", "hunter2"}); got != "(masked), abcd, 1 and (masked)" {
		t.Errorf("got %q", got)
	}
}

func TestAShortValueIsMaskedEachTimeThatItIsRepeated(t *testing.T) {
	if got := Text("abc:abc abc,abc", []string{"abc"}); got != "(masked):(masked) (masked),(masked)" {
		t.Errorf("got %q", got)
	}
}

func TestCostlyValuesAreFetchedOnceAndOnlyForText(t *testing.T) {
	r, calls := New(), 0
	r.AddLater(func() Known { calls++; return Known{Values: []Value{{Text: "hunter2"}}} })
	r.Event(event.Event{Step: &event.Step{Summary: "keep ConfigMap a/b"}})
	if r.Outcome(event.Outcome{State: event.StateReady}); calls != 0 {
		t.Error("they were fetched for nothing")
	}
	if got := r.Text("hunter2") + r.Text("hunter2"); got != Mask+Mask || calls != 1 {
		t.Errorf("got %q after %d calls", got, calls)
	}
}

func TestADiffHidesBothSidesAndAdviceStaysUsable(t *testing.T) {
	given := event.ObjectDiff{
		Cause:  &event.Cause{Message: "no password", Evidence: []string{"Zq7-old"}, Fix: "set a password, not Zq7-old"},
		Fields: []event.FieldDiff{{Path: "data.password", Before: `"a Zq7-old"`, After: `"new"`}, {Path: "data.Zq7-old", After: "1"}, {Path: "a", Before: `"Zq7-old"`}},
	}
	want := event.ObjectDiff{
		Cause:  &event.Cause{Message: "no (masked)", Evidence: []string{Mask}, Fix: "set a password, not (masked)"},
		Fields: []event.FieldDiff{{Path: "data.password", Before: `"(masked)"`, After: `"(masked)"`}, {Path: "data.(masked)", After: "1"}, {Path: "a", Before: `"(masked)"`}},
	}
	if diff := cmp.Diff(want, New("Zq7-old", "password").ObjectDiff(given)); diff != "" || given.Cause.Evidence[0] != "Zq7-old" {
		t.Errorf("%s\nand the input is %v", diff, given.Cause)
	}
}

func TestAMaskedErrorIsStillWhatItWas(t *testing.T) {
	r := New("hunter2")
	if err := r.Error(fmt.Errorf("hunter2: %w", io.EOF)); err.Error() != "(masked): EOF" || !errors.Is(err, io.EOF) {
		t.Errorf("got %v", err)
	}
	if problems, _ := errors.AsType[manifest.Problems](r.Error(manifest.Problems{{Cause: "bad hunter2"}})); problems.Error() != "bad (masked)" {
		t.Errorf("got %v", problems)
	}
}

func TestOnlyTheValuesThatObjectsHoldAreUsed(t *testing.T) {
	objects := []*manifest.Object{object(t, "{data: {a: 'x Zq7-plain', b: ["+inBase64("Zq7-encoded")+"]}}")}
	if diff := cmp.Diff([]string{"Zq7-encoded", "Zq7-plain"}, Used([]string{"Zq7-plain", "Zq7-unused", "Zq7-encoded"}, objects)); diff != "" {
		t.Error(diff)
	}
}

func TestALogKeepsNoValueOfASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.StringMatching(`[A-Z0-9"\\$]{4,12}(\n[A-Z0-9]{4,12})?`).Draw(t, "value")
		log := fmt.Sprintf("raw %s, quoted %[1]q, encoded %s, end", value, base64.StdEncoding.EncodeToString([]byte(value)))
		if got := strings.NewReplacer(Mask, "", "\n", "", `"`, "").Replace(New("1", value).Log(log)); got != "raw , quoted , encoded , end" {
			t.Fatalf("%q is left", got)
		}
	})
}

func TestWhatLooksLikeACredentialIsMasked(t *testing.T) {
	for line, want := range map[string]string{
		"--password=hunter22 --v=2":                                          "--password=(masked) --v=2",
		`{"token": "abcdef"}`:                                                `{"token": "(masked)"}`,
		"Authorization: Bearer abcdef":                                       "Authorization: Bearer (masked)",
		"dial postgres://app:hunter22@db:5432":                               "dial postgres://app:(masked)@db:5432",
		"got eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln.":                      "got (masked).",
		"-----BEGIN EC PRIVATE KEY-----\nAAAA\n-----END EC PRIVATE KEY-----": "-----BEGIN EC PRIVATE KEY-----(masked)",
		"open /var/run/secrets/token: no such file":                          "open /var/run/secrets/token: no such file",
		"Get https://192.0.2.1:6443/api: refused":                            "Get https://192.0.2.1:6443/api: refused",
	} {
		if got := New().Log(line); got != want {
			t.Errorf("%q becomes %q, want %q", line, got, want)
		}
	}
}
