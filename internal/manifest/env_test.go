package manifest

import (
	"maps"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const optionalA = "{name: A, valueFrom: {secretKeyRef: {name: s, key: k, optional: true}}}"

// env writes a pod from words such as A=1, one on each line from line 4.
func env(words string) string {
	var entries []string
	for word := range strings.FieldsSeq(words) {
		if name, value, ok := strings.Cut(word, "="); ok {
			entries = append(entries, "{name: "+name+", value: '"+value+"'}")
		} else {
			entries = append(entries, optionalA)
		}
	}
	return pod("env: [" + strings.Join(entries, ",\n") + "]")
}

func TestTheLastValueOfAVariableWins(t *testing.T) {
	testCleanings(t, []cleaning{
		{"plainly", env("A=1 B=2 A=3"), env("B=2 A=3")},
		{"after what it refers to", env("A=1 B=2 A=$(B)"), env("B=2 A=$(B)")},
		{"before what refers to it", env("A=1 B=$(A) A=1"), env("A=1 B=$(A)")},
		{"past an escaped reference", env("A=1 B=$$(A) A=2"), env("B=$$(A) A=2")},
		{"from one optional source", env("optional optional"), env("optional")},
	})
}

func TestAVariableWhoseEarlierValueMattersIsRefused(t *testing.T) {
	testRefusals(t, []refusal{
		{"to another", env("A=1 B=$(A) A=2"), 6, "$(A) uses the earlier value"},
		{"to itself", env("A=1 A=$(A):2"), 5, "$(A) uses the earlier value"},
		{"as a fallback", env("A=1 optional"), 5, "fallback"},
	})
}

// containerEnv works the environment out in the kubelet's way. secret is what
// the optional source holds, if it exists.
func containerEnv(object map[string]any, secret string) map[string]string {
	values := map[string]string{}
	for _, entry := range listAt(asMap(listAt(object, "spec", "containers")[0]), "env") {
		name, value := StringAt(asMap(entry), "name"), StringAt(asMap(entry), "value")
		replacements := []string{"$$", "$"}
		for known, v := range values {
			replacements = append(replacements, "$("+known+")", v)
		}
		if value != "" {
			values[name] = strings.NewReplacer(replacements...).Replace(value)
		} else if secret != "" {
			values[name] = secret
		}
	}
	return values
}

func TestMergingNeverChangesTheEnvironment(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		words := rapid.SliceOfN(rapid.StringMatching(`[ABC]=([12]|\$?\$\([ABC]\)){1,2}|optional`), 1, 6).Draw(t, "env")
		text := env(strings.Join(words, " "))
		bundle, err := Parse(named(text))
		if err != nil {
			return
		}
		written, _ := kubectlValue(text)
		merged := bundle.Objects[0].Object
		for _, secret := range []string{"", "s"} {
			if got, want := containerEnv(merged, secret), containerEnv(asMap(written), secret); !maps.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
		entries := listAt(asMap(listAt(merged, "spec", "containers")[0]), "env")
		if len(entries) != len(containerEnv(merged, "s")) {
			t.Fatalf("a repeat is left in %v", entries)
		}
	})
}
