package crd

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Harm is one thing that a new schema would do to stored objects.
type Harm struct {
	Kind HarmKind
	// Path is the field, with [*] for a list's items. It is empty for the object as a whole.
	Path string
	// Detail completes a sentence that starts with the path. It never quotes an object's values.
	Detail string
	// InStatus marks a field of the status, which a controller can write again.
	InStatus bool
	// Count is how many objects it affects, and Names are the first few of them.
	Count int
	Names []string
}

// A HarmKind says what would happen to a field.
type HarmKind string

// The kinds of harm.
const (
	// Invalid objects break the new schema, so that writes to them can fail.
	Invalid HarmKind = "invalid"
	// Pruned fields are lost.
	Pruned HarmKind = "pruned"
	// Defaulted fields gain a value that nobody wrote.
	Defaulted HarmKind = "defaulted"
)

const (
	namesShown = 5
	// maxFindings bounds memory, since paths can hold keys that every object chooses anew.
	maxFindings = 200
)

type finding struct {
	kind         HarmKind
	path, detail string
}

func (f finding) inStatus() bool {
	return f.path == "status" || strings.HasPrefix(f.path, "status.") || strings.HasPrefix(f.path, "status[")
}

// overflow returns the finding that stands for f once a tally is full.
func (f finding) overflow() finding {
	rest := finding{kind: f.kind, detail: "has further fields that are " + string(f.kind)}
	if f.inStatus() {
		rest.path = "status"
	}
	return rest
}

type tally map[finding]Harm

// add counts an object once for each distinct finding.
func (t tally) add(name string, found []finding) {
	slices.SortFunc(found, compareFindings)
	counted := map[finding]bool{}
	for _, f := range found {
		if _, known := t[f]; !known && len(t) >= maxFindings {
			f = f.overflow()
		}
		if counted[f] {
			continue
		}
		counted[f] = true
		names := t[f].Names
		if len(names) < namesShown {
			names = append(names, name)
		}
		t[f] = Harm{Kind: f.kind, Path: f.path, Detail: f.detail, InStatus: f.inStatus(), Count: t[f].Count + 1, Names: names}
	}
}

// merge takes the larger count, not the sum: other saw the same objects in another version.
func (t tally) merge(other tally) {
	for f, harm := range other {
		if harm.Count > t[f].Count {
			harm.Names = slices.Clone(harm.Names)
			t[f] = harm
		}
	}
}

func (t tally) sorted() []Harm {
	var harms []Harm
	for _, f := range slices.SortedFunc(maps.Keys(t), compareFindings) {
		harms = append(harms, t[f])
	}
	return harms
}

func compareFindings(a, b finding) int {
	return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.path, b.path), cmp.Compare(a.detail, b.detail))
}
