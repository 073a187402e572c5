package config

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"reflect"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"sigs.k8s.io/yaml"
)

var update = flag.Bool("update", false, "rewrite docs/agent.schema.json and docs/config.md")

const schemaPath = "../../docs/agent.schema.json"

// A node is a part of a JSON Schema.
type node = map[string]any

func schemaOf(t reflect.Type) node {
	switch t {
	case reflect.TypeFor[Duration]():
		return node{"type": "string", "pattern": patterns["duration"].String()}
	case reflect.TypeFor[Values]():
		return node{"type": "object"}
	case reflect.TypeFor[Variable]():
		return node{"oneOf": []node{{"type": []string{"string", "number", "boolean"}}, schemaOf(reflect.TypeFor[Secret]())}}
	}
	switch t.Kind() {
	case reflect.String:
		return node{"type": "string"}
	case reflect.Bool:
		return node{"type": "boolean"}
	case reflect.Slice:
		return node{"type": "array", "items": schemaOf(t.Elem())}
	case reflect.Map:
		return node{"type": "object", "propertyNames": node{"pattern": patterns["variable"].String()}, "additionalProperties": schemaOf(t.Elem())}
	}
	return objectSchema(t)
}

func objectSchema(t reflect.Type) node {
	properties, dependent := node{}, node{}
	var required []string
	var choices []node
	for _, f := range fieldsOf(t) {
		properties[f.key] = propertySchema(f)
		if f.required {
			required = append(required, f.key)
		}
		if f.choice {
			choices = append(choices, node{"required": []string{f.key}})
		}
		var partners []node
		for _, key := range f.list("with") {
			partners = append(partners, node{"required": []string{key}})
			dependent[f.key] = node{"anyOf": partners}
		}
	}
	object := node{"type": "object", "additionalProperties": false, "properties": properties}
	for key, value := range (node{"required": required, "oneOf": choices, "dependentSchemas": dependent}) {
		if reflect.ValueOf(value).Len() > 0 {
			object[key] = value
		}
	}
	return object
}

func propertySchema(f field) node {
	property := schemaOf(f.Type)
	property["description"] = f.Tag.Get("doc")
	if form, ok := patterns[f.Tag.Get("pattern")]; ok {
		property["pattern"] = form.String()
	}
	if enum := f.list("enum"); len(enum) > 0 {
		property["enum"] = enum
	}
	if text := f.Tag.Get("default"); text != "" && f.Type.Kind() == reflect.Bool {
		property["default"] = text == "true"
	} else if text != "" {
		property["default"] = text
	}
	if f.filled {
		property["minItems"] = 1
	}
	if f.choice {
		property["minLength"] = 1
	}
	return property
}

func TestThePublishedSchemaIsCurrent(t *testing.T) {
	root := schemaOf(reflect.TypeFor[Config]())
	root["$schema"], root["title"] = "https://json-schema.org/draft/2020-12/schema", "slipway.yaml"
	want, err := json.MarshalIndent(root, "", "  ")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(schemaPath, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	published, _ := os.ReadFile(schemaPath)
	if diff := cmp.Diff(string(published), string(want)); diff != "" {
		t.Errorf("docs/agent.schema.json is stale; run go test ./internal/config -run Schema -update\n%s", diff)
	}
}

// schemaVerdict returns what an independent validator makes of a file.
func schemaVerdict(t *testing.T, text string) error {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile(schemaPath)
	if err != nil {
		t.Fatal(err)
	}
	encoded, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(encoded))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}
