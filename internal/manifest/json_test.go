package manifest

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzJSON(f *testing.F) {
	for _, seed := range []string{
		`{"a": "\ud83d\ude00 \/ \\", "<<": {"yes": "no"}}`, "{\n\t\"a\"\n:\n[1.5,-2e3,true,null,{}]}", `{"a":1,"a":2}`,
		`{"` + strings.Repeat("k", 2000) + `": []}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var want any
		if json.Unmarshal([]byte(text), &want) != nil || !startsLikeJSON([]byte(text)) || !utf8.ValidString(text) ||
			strings.Contains(text, "\r") || strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
			return
		}
		value, err := rawValue(&document{line: 1, text: []byte(text), json: true})
		if err != nil {
			t.Fatal(err)
		}
		var got any
		if encoded, _ := json.Marshal(value); json.Unmarshal(encoded, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", got, want)
		}
	})
}

func TestAJSONNumberOutOfRangeIsRefused(t *testing.T) {
	testRefusals(t, []refusal{{"1e999", "{\"apiVersion\": \"v1\",\n\"a\": 1e999}", 2, "infinity"}})
}

func BenchmarkParseJSON(b *testing.B) {
	bundle, err := Parse(manyObjects(10_000))
	if err != nil {
		b.Fatal(err)
	}
	var text []byte
	for _, o := range bundle.Objects {
		data, _ := json.MarshalIndent(o.Object, "", "  ")
		text = append(text, data...)
	}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := Parse([]File{{Name: "in.json", Data: text}}); err != nil {
			b.Fatal(err)
		}
	}
}
