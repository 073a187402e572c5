package merge

import (
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Applied returns what a server-side apply of a manifest would make of a live object, as far as its managedFields
// tell. It lacks the defaults that the server would add. Earlier is the manifest that was applied last, or nil.
// The result shares values with the arguments.
func Applied(live, declared, earlier *unstructured.Unstructured) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: rootPart(live, declared, earlier).appliedMap()}
}

// applied returns the part's value after the apply, or nil if it is removed.
func (p part) applied() any {
	_, isMap := p.live.(map[string]any)
	_, declaresMap := p.declared.(map[string]any)
	_, declaresList := p.declared.([]any)
	_, hasParts := p.owners.someElement()
	switch {
	case p.live == nil:
		return p.declared
	case p.declared == nil:
		return p.undeclared()
	case isMap && declaresMap && (hasParts || len(p.owners) == 0):
		return p.appliedMap()
	case !isMap && declaresList && hasParts:
		return p.appliedList()
	case p.owners.ours():
		return replaced(p.live, p.declared, p.earlier)
	}
	return p.declared
}

// undeclared returns what stays of a part that the manifest lacks: whatever is not Slipway's alone.
func (p part) undeclared() any {
	isItem := p.path[len(p.path)-1].FieldName == nil
	_, isMap := p.live.(map[string]any)
	switch {
	case !p.owners.ours():
		return p.live
	case len(p.owners.others()) == 0 && !p.holdsEntries(), isItem && !p.owners.sharedWhole():
		return nil
	case !p.owners.oursWithin():
		return p.live
	case isMap:
		return p.appliedMap()
	}
	return p.appliedList()
}

func (p part) appliedMap() map[string]any {
	live, _ := p.live.(map[string]any)
	declared, _ := p.declared.(map[string]any)
	result := map[string]any{}
	maps.Copy(result, declared)
	for name := range live {
		if result[name] = p.field(name).applied(); result[name] == nil {
			delete(result, name)
		}
	}
	return result
}

// appliedList merges a list by its key. The declared items keep their order, and others' items their places.
func (p part) appliedList() []any {
	declared, _ := p.declared.([]any)
	result := slices.Clone(declared)
	var others []part
	for _, item := range p.children() {
		if i := position(declared, item.path[len(item.path)-1]); i >= 0 {
			result[i] = item.applied()
		} else {
			others = append(others, item)
		}
	}
	for _, item := range others {
		if kept := item.undeclared(); kept != nil {
			result = slices.Insert(result, min(item.index, len(result)), kept)
		}
	}
	return result
}

// replaced returns a declared value that takes the place of a live one as a whole. What the server
// made of the earlier manifest's value, with defaults or through a webhook, it is expected to make again.
func replaced(live, declared, earlier any) any {
	if live != nil && reflect.DeepEqual(declared, earlier) {
		return live
	}
	switch declared := declared.(type) {
	case map[string]any:
		was, isMap := earlier.(map[string]any)
		is, _ := live.(map[string]any)
		result := maps.Clone(declared)
		for name, value := range is {
			if isMap && (declared[name] != nil || was[name] == nil) {
				result[name] = replaced(value, declared[name], was[name])
			}
		}
		return result
	case []any:
		was, _ := earlier.([]any)
		is, _ := live.([]any)
		result := slices.Clone(declared)
		for i, item := range declared {
			if j := counterpart(i, declared, was); j >= 0 && len(is) == len(was) {
				result[i] = replaced(is[j], item, was[j])
			}
		}
		return result
	}
	return declared
}

// counterpart returns the index of the earlier item that a declared one stands for, or -1.
func counterpart(i int, declared, earlier []any) int {
	index := func(items []any, item any) int {
		return slices.IndexFunc(items, func(other any) bool { return reflect.DeepEqual(item, other) })
	}
	if j := index(earlier, declared[i]); j >= 0 {
		return j
	}
	// Of the items that have changed, the first stands for the first, and so on.
	rank := len(slices.DeleteFunc(slices.Clone(declared[:i]), func(item any) bool { return index(earlier, item) >= 0 }))
	for j, item := range earlier {
		if index(declared, item) < 0 {
			if rank--; rank < 0 {
				return j
			}
		}
	}
	return -1
}
