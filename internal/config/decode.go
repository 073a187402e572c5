package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/lockfile"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/variables"
)

// maxNodes bounds what aliases can expand a small file to.
const maxNodes = 500_000

// A decoder fills the format's types from a syntax tree, and notes every fault with its line.
type decoder struct {
	Options
	lock               *lockfile.Lock
	problems, warnings []event.Cause
	// scope is set while a bundle is read for an environment.
	scope *scope
}

// A finisher is a type with rules beyond its tags. It is called once its keys are filled in.
type finisher interface {
	finish(d *decoder, keys members)
}

// members are the values of a mapping by key, and under "" the mapping itself.
type members map[string]*yaml.Node

func (d *decoder) fail(n *yaml.Node, fix, format string, args ...any) {
	d.problems = append(d.problems, event.Cause{ID: "bad-config", File: d.Path, Line: n.Line, Message: fmt.Sprintf(format, args...), Fix: fix})
}

func (d *decoder) warn(n *yaml.Node, id, fix, format string, args ...any) {
	d.warnings = append(d.warnings, event.Cause{ID: id, File: d.Path, Line: n.Line, Message: fmt.Sprintf(format, args...), Fix: fix})
}

// fits reports whether a tree stays within a budget once its aliases are expanded. One that contains itself does not.
func fits(n *yaml.Node, budget *int, depth int) bool {
	if *budget--; *budget < 0 || depth > 200 {
		return false
	}
	if n.Alias != nil {
		return fits(n.Alias, budget, depth+1)
	}
	return !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return !fits(child, budget, depth+1) })
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// value decodes a node into what a pointer points to. Messages call it by name.
func (d *decoder) value(n *yaml.Node, pointer any, name string) {
	n = manifest.Unalias(n)
	switch target := pointer.(type) {
	case *Duration:
		length, err := time.ParseDuration(n.Value)
		if *target = Duration(length); err != nil || length <= 0 || !patterns["duration"].MatchString(n.Value) {
			d.fail(n, "", "%s must be %s", name, patterns["duration"].words)
		}
	case *Values:
		d.values(n, target, name)
	case *Variable:
		if n.Kind == yaml.MappingNode {
			d.value(n, &target.From, name)
		} else {
			d.value(n, &target.Text, name)
		}
	case *string:
		if *target = n.Value; n.Kind != yaml.ScalarNode || isNull(n) {
			d.fail(n, "", "%s must be text", name)
		}
	case *bool:
		if n.ShortTag() != "!!bool" || n.Decode(target) != nil {
			d.fail(n, "", "%s must be true or false", name)
		}
	default:
		d.collection(n, reflect.ValueOf(pointer).Elem(), name)
	}
}

// values go through JSON, which a chart takes them in.
func (d *decoder) values(n *yaml.Node, target *Values, name string) {
	var tree map[string]any
	err := n.Decode(&tree)
	if err == nil {
		_, err = json.Marshal(tree)
	}
	text, unwritten := variables.Encode(expanded(n))
	if err != nil || unwritten != nil {
		d.fail(n, "put keys that are not words in quotes", "%s must be a map with text for its keys, each given once", name)
	} else if len(tree) > 0 {
		*target = Values(text)
		d.checkValues(n)
	}
}

func (d *decoder) collection(n *yaml.Node, v reflect.Value, name string) {
	switch {
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
		for i, item := range n.Content {
			d.value(item, v.Index(i).Addr().Interface(), "an item of "+name)
		}
	case v.Kind() == reflect.Slice:
		d.fail(n, "put a dash before each item", "%s must be a list", name)
	case v.Type() == reflect.TypeFor[Secret]() && n.Kind != yaml.MappingNode:
		d.fail(n, "write {file: PATH} or {env: NAME}", "%s must not be written in this file; it has to come from a file or an environment variable", name)
	case n.Kind != yaml.MappingNode:
		d.fail(n, "", "%s must be a map", name)
	case v.Kind() == reflect.Map:
		v.Set(reflect.ValueOf(d.variables(n)))
	default:
		d.structure(n, v, name)
	}
}

// variables decodes the format's only kind of map.
func (d *decoder) variables(n *yaml.Node) map[string]Variable {
	all := map[string]Variable{}
	for _, p := range d.pairs(n) {
		if !patterns["variable"].MatchString(p.key.Value) {
			d.fail(p.key, "", "a variable's name must be %s", patterns["variable"].words)
			continue
		}
		var v Variable
		d.value(p.value, &v, "variable "+p.key.Value)
		all[p.key.Value] = v
	}
	return all
}

type pair struct{ key, value *yaml.Node }

// pairs returns a mapping's keys, with those that << merges in.
func (d *decoder) pairs(n *yaml.Node) []pair {
	var own, merged []pair
	for i := 0; i+1 < len(n.Content); i += 2 {
		key, value := manifest.Unalias(n.Content[i]), manifest.Unalias(n.Content[i+1])
		switch {
		case key.ShortTag() == "!!merge" && value.Kind == yaml.MappingNode:
			merged = append(merged, d.pairs(value)...)
		case key.ShortTag() == "!!merge" && value.Kind == yaml.SequenceNode:
			for _, item := range value.Content {
				merged = append(merged, d.pairs(manifest.Unalias(item))...)
			}
		default:
			own = append(own, pair{key, value})
		}
	}
	var all []pair
	seen := map[string]bool{}
	for i, p := range slices.Concat(own, merged) {
		if !seen[p.key.Value] {
			all, seen[p.key.Value] = append(all, p), true
		} else if i < len(own) {
			d.fail(p.key, "remove one of them", "%s is given twice", keyName(p.key))
		}
	}
	return all
}

// keyName quotes only what looks like a key. A missing space can make a key of a whole line.
func keyName(key *yaml.Node) string {
	if len(key.Value) > 30 || !patterns["variable"].MatchString(key.Value) {
		return "a key"
	}
	return "the key " + key.Value
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value, name string) {
	fields, keys := fieldsOf(v.Type()), members{"": n}
	for _, p := range d.pairs(n) {
		if !slices.ContainsFunc(fields, func(f field) bool { return f.key == p.key.Value }) {
			d.fail(p.key, suggest(p.key.Value, fields), "%s is not known in %s", keyName(p.key), name)
		} else if !isNull(p.value) {
			keys[p.key.Value] = p.value
		}
	}
	// An unknown key hides no other fault.
	before := len(d.problems)
	var choices, chosen []string
	for _, f := range fields {
		d.field(f, keys, v.FieldByIndex(f.Index), name)
		if f.choice {
			choices = append(choices, f.key)
		}
		if f.choice && keys[f.key] != nil {
			chosen = append(chosen, f.key)
		}
	}
	if len(choices) > 0 && len(chosen) != 1 {
		d.fail(n, "", "%s must have exactly one of %s", name, strings.Join(choices, ", "))
	}
	if f, ok := v.Addr().Interface().(finisher); ok && len(d.problems) == before {
		f.finish(d, keys)
	}
}

func (d *decoder) field(f field, keys members, v reflect.Value, parent string) {
	n, before := keys[f.key], len(d.problems)
	if n == nil {
		if f.required {
			d.fail(keys[""], "", "%s has no %s", parent, f.key)
		} else if text := f.Tag.Get("default"); text != "" {
			d.value(&yaml.Node{Kind: yaml.ScalarNode, Value: text}, v.Addr().Interface(), f.key)
		}
		return
	}
	n = d.substituted(f, n)
	d.value(n, v.Addr().Interface(), f.key)
	form, enum, with := patterns[f.Tag.Get("pattern")], f.list("enum"), f.list("with")
	switch {
	case len(d.problems) > before:
	case (f.filled || f.choice) && v.Len() == 0:
		d.fail(n, "", "%s is empty", f.key)
	case form.Regexp != nil && !form.MatchString(n.Value):
		d.fail(n, "", "%s must be %s", f.key, form.words)
	case len(enum) > 0 && !slices.Contains(enum, n.Value):
		d.fail(n, "", "%s must be one of %s", f.key, strings.Join(enum, ", "))
	case len(with) > 0 && !slices.ContainsFunc(with, func(key string) bool { return keys[key] != nil }):
		d.fail(n, "", "%s has no effect without %s", f.key, strings.Join(with, " or "))
	}
}

func suggest(key string, fields []field) string {
	plain := func(name string) string {
		return strings.TrimSuffix(strings.ToLower(strings.NewReplacer("_", "", "-", "").Replace(name)), "s")
	}
	var known []string
	for _, f := range fields {
		if plain(f.key) == plain(key) {
			return "write " + f.key
		}
		known = append(known, f.key)
	}
	return "the keys are " + strings.Join(known, ", ")
}
