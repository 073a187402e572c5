package manifest

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// Unique keeps the first declaration of each object. A later one that differs
// from it is a problem, since the result would depend on the order of files.
func Unique(objects []*Object) ([]*Object, Problems) {
	var problems Problems
	unique := make([]*Object, 0, len(objects))
	firsts := make(map[ID]*Object, len(objects))
	for _, o := range objects {
		id := o.ID()
		first, seen := firsts[id]
		if !seen {
			firsts[id] = o
			unique = append(unique, o)
		} else if !reflect.DeepEqual(first.Object, o.Object) {
			path := strings.TrimPrefix(firstDifference(first.Object, o.Object), ".")
			problems = append(problems, Problem{
				Origin: o.Origin,
				Cause:  fmt.Sprintf("%s is also declared at %s, and the two differ in %s", id, first.Origin, path),
				Fix:    "remove or rename one of them; if one is a kustomize patch, pass the directory with " + advice.Kustomize.String(),
				Reason: DeclaredTwice,
				Object: id,
			})
		}
	}
	return unique, problems
}

// firstDifference returns the path at which two unequal values part.
func firstDifference(a, b any) string {
	if x, y := asMap(a), asMap(b); x != nil && y != nil {
		keys := slices.AppendSeq(slices.Collect(maps.Keys(x)), maps.Keys(y))
		slices.Sort(keys)
		for _, key := range keys {
			p, inX := x[key]
			q, inY := y[key]
			if inX != inY || !reflect.DeepEqual(p, q) {
				return pathStep(key) + firstDifference(p, q)
			}
		}
	}
	x, _ := a.([]any)
	y, _ := b.([]any)
	for i := range min(len(x), len(y)) {
		if !reflect.DeepEqual(x[i], y[i]) {
			return fmt.Sprintf("[%d]", i) + firstDifference(x[i], y[i])
		}
	}
	return ""
}

func pathStep(key string) string {
	if strings.ContainsAny(key, "./") {
		return "[" + key + "]"
	}
	return "." + key
}
