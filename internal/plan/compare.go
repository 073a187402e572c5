package plan

import (
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/webhook"
)

// Compare returns the fields in which two states of an object differ. Either may be nil.
// A field of Kubernetes' own that has its default does not count as removed.
func Compare(before, after *unstructured.Unstructured) []event.FieldDiff {
	return comparison{}.of(before, after)
}

func (c comparison) of(before, after *unstructured.Unstructured) []event.FieldDiff {
	c.secret, c.builtin = redact.IsSecret(before) || redact.IsSecret(after), before != nil && kinds.Builtin(before.GroupVersionKind().Group)
	c.values("", significant(before), significant(after))
	return c.diffs
}

// afterEdits returns what a dry-run made of an item, as it is after the edits that
// go with the apply: other installers' marks and dropped webhooks are gone, and
// so are the labels and annotations that only they declared.
func afterEdits(item *Item, taken, applied *unstructured.Unstructured) *unstructured.Unstructured {
	finished, _ := TakenOver(applied)
	owned := ours(taken)
	for _, field := range []string{"labels", "annotations"} {
		for key := range child(finished.Object, "metadata", field) {
			if owned.has(fieldPath("metadata", field, key)) && at(item.Unstructured.Object, "metadata", field, key) == nil {
				unstructured.RemoveNestedField(finished.Object, "metadata", field, key)
			}
		}
	}
	dropped := Dropped(item, taken)
	webhook.Remove(finished, func(name string) bool { return slices.Contains(dropped, name) })
	return finished
}

// significant leaves out what the server or an installer keeps for itself. The
// installers' copies of a manifest would show a Secret's values.
func significant(object *unstructured.Unstructured) map[string]any {
	if object == nil {
		return nil
	}
	content := managed(object)
	delete(content, "status")
	for _, name := range []string{"managedFields", "uid", "generation", "creationTimestamp", "selfLink"} {
		unstructured.RemoveNestedField(content, "metadata", name)
	}
	for _, name := range []string{"kubectl.kubernetes.io/last-applied-configuration", "kapp.k14s.io/original", "kapp.k14s.io/original-diff", "deprecated.daemonset.template.generation"} {
		unstructured.RemoveNestedField(content, "metadata", "annotations", name)
	}
	for _, path := range [][]string{{"metadata", "annotations"}, {"metadata", "labels"}, {"metadata"}} {
		if len(child(content, path...)) == 0 {
			unstructured.RemoveNestedField(content, path...)
		}
	}
	return content
}

type comparison struct {
	secret, builtin bool
	// undeclared, if set, reports whether a field that is added is missing from the manifest.
	undeclared func(path string) bool
	diffs      []event.FieldDiff
}

var (
	plainKey = regexp.MustCompile(`^[\w-]+$`)
	// ordered matches the lists of named items that are worked through in turn.
	ordered = regexp.MustCompile(`(^|\.)(initContainers|env|webhooks)$`)
)

func (c *comparison) values(path string, before, after any) {
	oldMap, wasMap := before.(map[string]any)
	newMap, isMap := after.(map[string]any)
	oldList, wasList := before.([]any)
	newList, isList := after.([]any)
	switch {
	case reflect.DeepEqual(before, after):
	// A map that comes or goes is shown whole if it is empty, or a schema, whose leaves are too many to read.
	case wasMap && isMap, len(oldMap)+len(newMap) > 0 && (before == nil || after == nil) && !strings.Contains(path, "chema"):
		for _, key := range keysOf(oldMap, newMap) {
			if !c.onlyDefault(path, key, oldMap, newMap) {
				c.values(keyPath(path, key), oldMap[key], newMap[key])
			}
		}
	case (wasList || before == nil) && (isList || after == nil) && byName(oldList) != nil && byName(newList) != nil:
		c.namedItems(path, byName(oldList), byName(newList))
		if was, is := sharedNames(oldList, newList), sharedNames(newList, oldList); !slices.Equal(was, is) && ordered.MatchString(path) {
			c.values(path+"[*].name", strings.Join(was, ", "), strings.Join(is, ", "))
		}
	case wasList && isList && len(oldList) == len(newList):
		for i := range oldList {
			c.values(fmt.Sprintf("%s[%d]", path, i), oldList[i], newList[i])
		}
	case holdsMaps(oldList) && holdsMaps(newList):
		c.unnamedItems(path, oldList, newList)
	default:
		c.add(path, before, after)
	}
}

func (c *comparison) add(path string, before, after any) {
	c.diffs = append(c.diffs, event.FieldDiff{Path: path, Before: c.show(path, before), After: c.show(path, after)})
}

// onlyDefault reports whether a field of a map is a default that only one side spells out.
func (c *comparison) onlyDefault(path, name string, before, after map[string]any) bool {
	switch {
	case !c.builtin || strings.Contains(path, "chema"):
		return false
	case after == nil:
		return isDefault(path, name, before[name], before)
	case after[name] == nil:
		// A default that follows from other fields, as a targetPort from its port, is no change of its own when those change.
		return isDefault(path, name, before[name], after) || name == "targetPort" && isDefault(path, name, before[name], before)
	}
	return before[name] == nil && c.undeclared != nil && isDefault(path, name, after[name], after) && c.undeclared(keyPath(path, name))
}

func holdsMaps(items []any) bool {
	return len(items) > 0 && !slices.ContainsFunc(items, func(item any) bool { _, isMap := item.(map[string]any); return !isMap })
}

// unnamedItems compares lists of different lengths, such as a role's rules, and leaves out the items that both have in the same order.
func (c *comparison) unnamedItems(path string, before, after []any) {
	from, to := 0, 0
	for i, item := range before {
		if j := slices.IndexFunc(after[to:], func(other any) bool { return c.alike(path, item, other) }); j >= 0 {
			c.changedItems(path, before[from:i], after[to:to+j], from, to)
			from, to = i+1, to+j+1
		}
	}
	c.changedItems(path, before[from:], after[to:], from, to)
}

func (c *comparison) alike(path string, before, after any) bool {
	trial := comparison{builtin: c.builtin}
	trial.values(path, before, after)
	return len(trial.diffs) == 0
}

// changedItems compares two stretches of a list, which start at from and to. An item that comes or goes is shown whole.
func (c *comparison) changedItems(path string, before, after []any, from, to int) {
	for i := range max(len(before), len(after)) {
		switch {
		case i >= len(after):
			c.add(fmt.Sprintf("%s[%d]", path, from+i), before[i], nil)
		case i >= len(before):
			c.add(fmt.Sprintf("%s[%d]", path, to+i), nil, after[i])
		default:
			c.values(fmt.Sprintf("%s[%d]", path, to+i), before[i], after[i])
		}
	}
}

func (c *comparison) namedItems(path string, before, after map[string]any) {
	for _, name := range keysOf(before, after) {
		c.values(path+"[name="+name+"]", before[name], after[name])
	}
}

// sharedNames returns, in their order, the names of the items that the other list has too.
func sharedNames(items, other []any) (names []string) {
	others := byName(other)
	for _, item := range items {
		if name := nameOfItem(item); others[name] != nil {
			names = append(names, name)
		}
	}
	return names
}

// byName returns nil unless each item has a name of its own.
func byName(items []any) map[string]any {
	named := map[string]any{}
	for _, item := range items {
		name := nameOfItem(item)
		if name == "" || named[name] != nil {
			return nil
		}
		named[name] = item
	}
	return named
}

func (c *comparison) show(path string, value any) string {
	switch {
	case value == nil:
		return ""
	case c.secret && !redact.Public(path):
		return strconv.Quote(redact.Mask)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSpace(text.String())
}
