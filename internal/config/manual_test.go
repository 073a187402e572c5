package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manual"
)

const keysIntroduction = `# Keys of slipway.yaml

<!-- Generated from the same types as agent.schema.json: make baselines -->

The command line and the agent read the same file. [A platform in one file](platform.md) has an example.
An unknown key is an error, and relative paths start at the file's folder. For completion in an editor, use the
JSON Schema [agent.schema.json](agent.schema.json).

`

func TestTheManualMatchesTheKeys(t *testing.T) {
	k := keyTables{types: []reflect.Type{reflect.TypeFor[Config]()}, paths: []string{""}}
	page := keysIntroduction
	for i := 0; i < len(k.types); i++ {
		page += k.table(k.types[i], k.paths[i])
	}
	manual.CheckGenerated(t, "../../docs/config.md", page, *update)
}

// keyTables lists the types that have a table, each with the path of the first key that leads to it.
type keyTables struct {
	types []reflect.Type
	paths []string
}

func (k *keyTables) table(t reflect.Type, path string) string {
	text := "## Top level\n\n"
	if path != "" {
		text = "## " + path + "\n\n"
	}
	var choices []string
	rows := manual.Header("Key", "Type", "Meaning")
	for _, f := range fieldsOf(t) {
		if f.choice {
			choices = append(choices, f.key)
		}
		rows += manual.Row("`"+f.key+"`", k.typeName(f.Type, strings.TrimPrefix(path+"."+f.key, ".")), keyMeaning(f))
	}
	if len(choices) > 0 {
		text += "Give exactly one of " + quotedKeys(choices, ", ") + ".\n\n"
	}
	return text + rows + "\n"
}

func (k *keyTables) typeName(t reflect.Type, path string) string {
	switch {
	case t == reflect.TypeFor[Duration]():
		return "duration"
	case t == reflect.TypeFor[Values]():
		return "map"
	case t == reflect.TypeFor[Variable]():
		return "text or " + k.typeName(reflect.TypeFor[Secret](), path+".NAME")
	case t.Kind() == reflect.String || t.Kind() == reflect.Bool:
		return t.Kind().String()
	case t.Kind() == reflect.Slice:
		return "list of " + k.typeName(t.Elem(), path)
	case t.Kind() == reflect.Map:
		return "map of " + k.typeName(t.Elem(), path)
	}
	if !slices.Contains(k.types, t) {
		k.types, k.paths = append(k.types, t), append(k.paths, path)
	}
	return fmt.Sprintf("[object](#%s)", strings.ToLower(strings.ReplaceAll(k.paths[slices.Index(k.types, t)], ".", "")))
}

func keyMeaning(f field) string {
	text := strings.ReplaceAll(f.Tag.Get("doc"), "*", `\*`)
	if f.required {
		text += " Required."
	}
	if values := f.list("enum"); len(values) > 0 {
		text += " One of " + quotedKeys(values, ", ") + "."
	}
	if value := f.Tag.Get("default"); value != "" {
		text += " Default: `" + value + "`."
	}
	if partners := f.list("with"); len(partners) > 0 {
		text += " Only with " + quotedKeys(partners, " or ") + "."
	}
	return text
}

func quotedKeys(keys []string, separator string) string {
	return "`" + strings.Join(keys, "`"+separator+"`") + "`"
}
