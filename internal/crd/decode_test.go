package crd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

func TestASchemaIsDecodedAsItsJSONWouldBe(t *testing.T) {
	for _, text := range []string{
		`{"type": "object", "description": "a", "required": ["type"], "properties": {"type": {"type": "string", "default": "b", "enum": ["b"]}}}`,
		`{"type": "array", "items": {"type": "object", "additionalProperties": {"type": "integer", "minimum": 1}}}`,
		`{"items": [{"type": "string"}], "additionalProperties": true, "anyOf": [{"properties": {"a": {}}}], "properties": {"a": null}}`,
		`{"type": 1}`, `{"properties": {"a": {"items": {"maxLength": "1"}}}}`,
	} {
		var schema object
		if err := utiljson.Unmarshal([]byte(text), &schema); err != nil {
			t.Fatal(err)
		}
		want, wantErr := decodeJSON(schema)
		got, err := decodeSchema(schema)
		if diff := cmp.Diff(want, got); (err == nil) != (wantErr == nil) || err == nil && diff != "" {
			t.Errorf("%s: %v, want %v\n%s", text, err, wantErr, diff)
		}
	}
}
