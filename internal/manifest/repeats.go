package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

const defaultProtocol = "TCP"

// MergeRepeats merges the items that repeat a key in the lists of a pod spec, a
// Service or a ServiceAccount. A plain create lets many such repeats pass, but
// server-side apply refuses them all. Where merging would change the meaning,
// the list stays as it is and a problem names the line.
func MergeRepeats(o *Object) Problems {
	m := merger{object: o}
	gk := o.GroupVersionKind().GroupKind()
	if path, ok := podPath(gk); ok {
		path = append(path, "spec")
		m.podSpec(MapAt(o.Object, path...), strings.Join(path, "."))
	}
	switch gk.String() {
	case "Service":
		m.list(MapAt(o.Object, "spec"), "spec", "ports", byKey(portKey("port"), mergeServicePorts))
	case "ServiceAccount":
		m.list(o.Object, "", "secrets", byKey(fieldKey("name"), mergeEqual))
	}
	return m.problems
}

type merger struct {
	object   *Object
	problems Problems
	// moved is the object's own copy of place.moved, made at the first merge.
	moved map[string][]int
}

func (m *merger) podSpec(spec map[string]any, path string) {
	for _, field := range []string{"imagePullSecrets", "volumes", "resourceClaims", "schedulingGates"} {
		m.list(spec, path, field, byKey(fieldKey("name"), mergeEqual))
	}
	m.list(spec, path, "hostAliases", byKey(fieldKey("ip"), mergeHostAliases))
	m.list(spec, path, "topologySpreadConstraints", byKey(fieldKey("topologyKey", "whenUnsatisfiable"), mergeEqual))
	for _, field := range []string{"initContainers", "containers", "ephemeralContainers"} {
		m.list(spec, path, field, byKey(fieldKey("name"), mergeEqual))
		for i, container := range listAt(spec, field) {
			m.container(asMap(container), fmt.Sprintf("%s.%s[%d]", path, field, i))
		}
	}
}

func (m *merger) container(c map[string]any, path string) {
	m.list(c, path, "env", mergeEnv)
	m.list(c, path, "ports", byKey(portKey("containerPort"), mergeContainerPorts))
	m.list(c, path, "volumeMounts", byKey(fieldKey("mountPath"), mergeEqual))
	m.list(c, path, "volumeDevices", byKey(fieldKey("devicePath"), mergeEqual))
}

// An item is a member of a list, with its index before merging.
type item struct {
	index  int
	fields map[string]any
}

// A conflict is a repeat that cannot be merged.
type conflict struct {
	first, second int
	key, why, fix string
}

// A listRule returns the items that remain of a list, or why it cannot be merged.
type listRule func(items []item) ([]item, []conflict)

func (m *merger) list(parent map[string]any, parentPath, field string, rule listRule) {
	list := listAt(parent, field)
	items, ok := itemsOf(list)
	if !ok {
		return
	}
	path := strings.TrimPrefix(parentPath+"."+field, ".")
	kept, conflicts := rule(items)
	for _, c := range conflicts {
		m.report(path, c)
	}
	if len(conflicts) > 0 || len(kept) == len(list) {
		return
	}
	merged := make([]any, len(kept))
	for i, it := range kept {
		merged[i] = it.fields
	}
	parent[field] = merged
	m.recordMoves(path, kept)
}

// itemsOf leaves out the null of a stray dash. It gives up on items of other
// types, which are for the API server to refuse.
func itemsOf(list []any) ([]item, bool) {
	items := make([]item, 0, len(list))
	for i, value := range list {
		if fields, ok := value.(map[string]any); ok {
			items = append(items, item{i, fields})
		} else if value != nil {
			return nil, false
		}
	}
	return items, len(list) > 0
}

// recordMoves keeps Locate right, as the API server counts in the merged list.
func (m *merger) recordMoves(path string, kept []item) {
	p := &m.object.place
	earlier, written := p.moved[path], make([]int, len(kept))
	for i, it := range kept {
		if written[i] = it.index; it.index < len(earlier) {
			written[i] = earlier[it.index]
		}
	}
	if m.moved == nil {
		m.moved = map[string][]int{}
		maps.Copy(m.moved, p.moved)
		p.moved = m.moved
	}
	m.moved[path] = written
}

func (m *merger) report(path string, c conflict) {
	o := m.object
	first := ""
	if at := o.Locate(fmt.Sprintf("%s[%d]", path, c.first)); at.Line > 0 {
		first = fmt.Sprintf(" (first at line %d)", at.Line)
	}
	cause := fmt.Sprintf("%s: %s repeats %s%s, and %s", o.ID(), path, c.key, first, c.why)
	m.problems = append(m.problems, o.problemAt(fmt.Sprintf("%s[%d]", path, c.second), cause, c.fix))
}

// byKey merges each repeat into the first item of its key. merge changes
// neither item, and returns nil if the two cannot be one.
func byKey(keyOf func(map[string]any) string, merge func(a, b map[string]any) map[string]any) listRule {
	return func(items []item) (kept []item, conflicts []conflict) {
		positions := map[string]int{}
		for _, it := range items {
			key := keyOf(it.fields)
			at, repeated := positions[key]
			if !repeated || key == "" {
				positions[key] = len(kept)
				kept = append(kept, it)
			} else if merged := merge(kept[at].fields, it.fields); merged != nil {
				kept[at].fields = merged
			} else {
				why := "the two differ in " + differenceOf(kept[at].fields, it.fields)
				conflicts = append(conflicts, conflict{kept[at].index, it.index, key, why, "remove one of them, because server-side apply does not allow duplicates in this list"})
			}
		}
		return kept, conflicts
	}
}

func differenceOf(a, b map[string]any) string {
	a, b = maps.Clone(a), maps.Clone(b)
	// Ports of one key have one protocol, whether or not both spell it out.
	delete(a, "protocol")
	delete(b, "protocol")
	return strings.TrimPrefix(firstDifference(a, b), ".")
}

// fieldKey gives "" for an item that lacks a part of its key.
func fieldKey(fields ...string) func(map[string]any) string {
	return func(m map[string]any) string {
		parts := make([]string, len(fields))
		for i, field := range fields {
			parts[i] = StringAt(m, field)
		}
		if slices.Contains(parts, "") {
			return ""
		}
		return strings.Join(parts, "/")
	}
}

func mergeEqual(a, b map[string]any) map[string]any {
	if reflect.DeepEqual(a, b) {
		return a
	}
	return nil
}

// mergeHostAliases joins two lines of /etc/hosts that have one address.
func mergeHostAliases(a, b map[string]any) map[string]any {
	names := slices.Clone(listAt(a, "hostnames"))
	for _, name := range listAt(b, "hostnames") {
		if s, ok := name.(string); !ok || !slices.Contains(names, any(s)) {
			names = append(names, name)
		}
	}
	merged := maps.Clone(a)
	if names != nil {
		merged["hostnames"] = names
	}
	return merged
}
