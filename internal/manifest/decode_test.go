package manifest

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/util/json"
)

func FuzzDecodeJSONAgreesWithApimachinery(f *testing.F) {
	for _, text := range []string{
		`{}`, ` {"a":[],"b":{},"c":null,"d":true,"e":false,"":""} `, `{"a":1,"a":2}`,
		`{"n":[0,-0,1.0,1e3,-1.5,9007199254740993,9223372036854775807,9223372036854775808]}`, `{"n":1e999}`,
		`{"s":"\u003c\n\"\\\ud83d\ude00","k\u00e9y":"\ud800","t":"` + "\xff" + `"}`,
		``, `null`, `[]`, `"text"`, `{"a":1}x`, `{"a":1}{}`, `{"a":[1,}`, `{"a"`, `{1:2}`, `{"a":1,}`, `<html>`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var want map[string]any
		refused := json.Unmarshal(text, &want) != nil || want == nil
		got, err := DecodeJSON(text)
		if refused != (err != nil) || !refused && !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %#v, %v; apimachinery gives %#v, refused: %v", text, got, err, want, refused)
		}
	})
}
