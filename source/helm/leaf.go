package helm

import (
	"encoding/base64"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// A leaf is a plain value in an object.
type leaf struct {
	path  []step
	value any
	set   func(any)
}

// A step is a key of a map, or an index of a list with the name of the item there.
type step struct {
	key   string
	index int
}

func leaves(tree any) (all []leaf) {
	var walk func(value any, path []step, set func(any))
	walk = func(value any, path []step, set func(any)) {
		switch v := value.(type) {
		case map[string]any:
			for _, key := range slices.Sorted(maps.Keys(v)) {
				walk(v[key], append(slices.Clip(path), step{key: key}), func(x any) { v[key] = x })
			}
		case []any:
			for i, item := range v {
				walk(item, append(slices.Clip(path), step{nameOf(item), i}), func(x any) { v[i] = x })
			}
		default:
			all = append(all, leaf{path, value, set})
		}
	}
	walk(tree, nil, nil)
	return all
}

func nameOf(item any) string {
	m, _ := item.(map[string]any)
	name, _ := m["name"].(string)
	return name
}

// texts returns the strings and whole numbers of a tree.
func texts(tree any) (all []string) {
	for _, l := range leaves(tree) {
		switch v := l.value.(type) {
		case string:
			all = append(all, v)
		case int64:
			all = append(all, strconv.FormatInt(v, 10))
		case float64:
			all = append(all, strconv.FormatFloat(v, 'f', -1, 64), strconv.FormatFloat(v, 'g', -1, 64))
		}
	}
	return all
}

// in returns the value at the leaf's place in another tree, or nil.
func (l leaf) in(tree any) any {
	for _, s := range l.path {
		switch v := tree.(type) {
		case map[string]any:
			tree = v[s.key]
		case []any:
			tree = s.item(v)
		default:
			return nil
		}
	}
	return tree
}

// item goes by name where it can, since another client may have added items.
func (s step) item(list []any) any {
	if s.index < len(list) && nameOf(list[s.index]) == s.key {
		return list[s.index]
	}
	if i := slices.IndexFunc(list, func(item any) bool { return nameOf(item) == s.key }); i >= 0 && s.key != "" {
		return list[i]
	}
	return nil
}

// live is like in, for a Secret that may have the entry in data where the leaf has it in stringData, or the other way round.
func (l leaf) live(object map[string]any) any {
	if value := l.in(object); value != nil || len(l.path) != 2 || object["kind"] != "Secret" {
		return value
	}
	under := func(key string) (string, bool) {
		text, ok := leaf{path: []step{{key: key}, l.path[1]}}.in(object).(string)
		return text, ok
	}
	if text, ok := under("stringData"); ok && l.path[0].key == "data" {
		return base64.StdEncoding.EncodeToString([]byte(text))
	}
	encoded, ok := under("data")
	if decoded, err := base64.StdEncoding.DecodeString(encoded); ok && err == nil && l.path[0].key == "stringData" {
		return string(decoded)
	}
	return nil
}

func (l leaf) field() string {
	keys := make([]string, len(l.path))
	for i, s := range l.path {
		keys[i] = s.key
	}
	return strings.Join(keys, ".")
}

// entry is like field, with a Secret's stringData called data.
func (l leaf) entry() string {
	if key, ok := strings.CutPrefix(l.field(), "stringData."); ok {
		return "data." + key
	}
	return l.field()
}

// setIn sets the value at the leaf's place in another tree, if that is in a map.
func (l leaf) setIn(tree, value any) {
	last := len(l.path) - 1
	if parent, ok := (leaf{path: l.path[:last]}).in(tree).(map[string]any); ok {
		parent[l.path[last].key] = value
	}
}

// textOf returns a string or a whole number as text.
func textOf(value any) (string, bool) {
	if number, ok := value.(int64); ok {
		return strconv.FormatInt(number, 10), true
	}
	text, ok := value.(string)
	return text, ok
}

func (l leaf) isMetadata() bool {
	return slices.ContainsFunc(l.path, func(s step) bool { return s.key == "metadata" })
}

func (l leaf) isPodAnnotation() bool {
	field := l.field()
	return strings.HasPrefix(field, "spec.") && strings.Contains(field, ".template.metadata.annotations.")
}
