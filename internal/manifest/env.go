package manifest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
)

// mergeEnv keeps the last value of each variable, as the kubelet does. But the
// kubelet works down the list, expanding $(NAME) to the value so far, and so an
// earlier entry can matter. A merge stands only if the container would end up
// with the same environment.
func mergeEnv(items []item) ([]item, []conflict) {
	first, last := map[string]int{}, map[string]int{}
	for i, it := range items {
		name := envName(it)
		if name == "" {
			return items, nil // for the API server to refuse
		}
		if _, seen := first[name]; !seen {
			first[name] = i
		}
		last[name] = i
	}
	if len(first) == len(items) {
		return items, nil
	}
	values := envValues{}
	want := values.evaluate(items)
	for _, position := range []map[string]int{last, first} {
		var kept []item
		for i, it := range items {
			if name := envName(it); position[name] == i {
				kept = append(kept, items[last[name]])
			}
		}
		if maps.Equal(values.evaluate(kept), want) {
			return kept, nil
		}
	}
	return nil, envConflicts(items, first, last)
}

// envConflicts blames the repeated variables whose earlier value can be seen.
func envConflicts(items []item, first, last map[string]int) []conflict {
	why := map[string]string{}
	for i, it := range items {
		for _, name := range references(it) {
			if first[name] < i && i <= last[name] {
				why[name] = "a $(" + name + ") uses the earlier value"
			}
		}
		if name := envName(it); first[name] < i && isOptional(it) {
			why[name] = "the earlier value is the fallback for an optional one"
		}
	}
	var conflicts []conflict
	for _, name := range slices.Sorted(maps.Keys(why)) {
		conflicts = append(conflicts, conflict{
			items[first[name]].index, items[last[name]].index, name, why[name],
			"give the earlier variable another name, or write the final value once",
		})
	}
	return conflicts
}

// envValues numbers values by how they are made, from 1: two with one number
// are equal whatever the cluster holds. Expanding the text instead could take
// exponential space.
type envValues map[string]int

func (v envValues) evaluate(items []item) map[string]int {
	env, lastSource := map[string]int{}, map[string]string{}
	for _, it := range items {
		name, source := envName(it), fmt.Sprintf("%#v %#v", it.fields["value"], it.fields["valueFrom"])
		var inputs []int
		for _, reference := range references(it) {
			inputs = append(inputs, env[reference])
		}
		if isOptional(it) {
			if lastSource[name] == source {
				continue
			}
			inputs = append(inputs, env[name])
		}
		recipe := fmt.Sprint(source, inputs)
		if v[recipe] == 0 {
			v[recipe] = len(v) + 1
		}
		env[name], lastSource[name] = v[recipe], source
	}
	return env
}

func envName(it item) string { return StringAt(it.fields, "name") }

// $$ is an escaped dollar.
var envReference = regexp.MustCompile(`\$\$|\$\(([^)]+)\)`)

func references(it item) []string {
	var names []string
	for _, match := range envReference.FindAllStringSubmatch(StringAt(it.fields, "value"), -1) {
		if match[1] != "" {
			names = append(names, match[1])
		}
	}
	return names
}

// isOptional holds for an entry that the kubelet skips when its source is missing.
func isOptional(it item) bool {
	for _, source := range MapAt(it.fields, "valueFrom") {
		if asMap(source)["optional"] == true {
			return true
		}
	}
	return false
}
