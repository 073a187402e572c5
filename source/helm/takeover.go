package helm

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// This file is about the values of a Helm release that a chart takes over.

// restoreIntegers gives the large whole numbers among a release's values the type that they were rendered with.
// Helm's record does not tell an integer of --set from a float of a file, and a template prints the float as 1e+06.
func (p previous) restoreIntegers(values map[string]any) {
	for _, l := range leaves(values) {
		number, isFloat := l.value.(float64)
		printed := fmt.Sprint(number)
		if isFloat && strings.Contains(printed, "e+") && number == math.Trunc(number) && math.Abs(number) < math.MaxInt64 && !p.printed(printed) {
			l.set(int64(number))
		}
	}
}

// printed reports whether a text stands in the previous objects, as it is or in base64.
func (p previous) printed(text string) bool {
	holds := func(other string) bool { return strings.Contains(other, text) }
	return slices.ContainsFunc(documentsOf(cmp.Or(p.record, p.helm)), func(d *document) bool {
		return holds(d.Text) || strings.Contains(d.Text, "Secret") && slices.ContainsFunc(fieldsOf([]*document{d}), func(f *field) bool { return holds(f.text) })
	})
}

// droppedValues returns the paths of the old values that the new ones do not set.
func droppedValues(old, given map[string]any, prefix string) (paths []string) {
	for _, key := range slices.Sorted(maps.Keys(old)) {
		path := prefix + strings.ReplaceAll(key, ".", `\.`)
		value, isGiven := given[key]
		oldMap, wasMap := old[key].(map[string]any)
		switch newMap, isMap := value.(map[string]any); {
		case wasMap && len(oldMap) > 0 && (isMap || !isGiven):
			paths = append(paths, droppedValues(oldMap, newMap, path+".")...)
		case !isGiven:
			paths = append(paths, path)
		}
	}
	return paths
}

func (p previous) errHelmValuesLost() error {
	return fmt.Errorf("release %s uses the values of the Helm release that it took over, and the stored revision that holds them is damaged; pass the chart's values again", p.record.Release)
}
