package crd

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// A Verdict is what a schema has against an object. It quotes none of the object's values.
type Verdict struct {
	Unknown    []UnknownField
	Mistyped   []MistypedField
	Violations []Violation
	// Embedded holds the metadata of each embedded resource by its path, since the schema does not describe it.
	Embedded map[string]any
}

// An UnknownField is one that the schema would prune.
type UnknownField struct {
	Path, Name string
	// Known lists the fields that the schema has in the same place, sorted.
	Known []string
}

// A MistypedField has a value of another type than the schema gives it.
type MistypedField struct {
	Path  string
	Value any
	// Want is a type of OpenAPI, or IntOrString.
	Want string
}

// IntOrString is the type of a field with x-kubernetes-int-or-string.
const IntOrString = "int-or-string"

// Check says why the API server would refuse an object in a version: as an update of old, or as a new object if
// old is nil. It leaves out the object's own metadata, and returns false if the version has no usable schema.
func (d *Definition) Check(version string, o, old map[string]any) (Verdict, bool) {
	p := d.parsed(version)
	if p == nil {
		return Verdict{}, false
	}
	admitted, _ := p.admit(o)
	if old != nil {
		old, _ = p.admit(old)
	}
	v := Verdict{Embedded: map[string]any{}}
	v.compare("", o, admitted, p.shape)
	found, blocked := p.valueViolations(admitted)
	if len(v.Mistyped) > 0 {
		v.Violations = slices.DeleteFunc(found, v.explains)
		return v, true
	}
	// The server stops before the rules once it is blocked. Those that can be evaluated are worth knowing all the same.
	v.Violations = slices.Concat(found, slices.DeleteFunc(p.ruleViolations(admitted, old), func(broken Violation) bool {
		return broken.uncompiled || blocked && broken.unevaluated
	}))
	return v, true
}

// explains reports whether a violation only follows from a wrong type.
func (v *Verdict) explains(broken Violation) bool {
	return broken.Path == "" || slices.ContainsFunc(v.Mistyped, func(m MistypedField) bool {
		rest, below := strings.CutPrefix(broken.Path, m.Path)
		return below && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

// compare walks a declared value beside what the server's pruning left of it.
func (v *Verdict) compare(path string, declared, admitted any, s *structural.Structural) {
	if s == nil || declared == nil {
		return
	}
	want := s.Type
	if s.XIntOrString {
		want = IntOrString
	}
	if !hasType(declared, want) {
		v.Mistyped = append(v.Mistyped, MistypedField{Path: path, Value: declared, Want: want})
		return
	}
	switch declared := declared.(type) {
	case []any:
		items, _ := admitted.([]any)
		for i := range min(len(declared), len(items)) {
			v.compare(path+"["+strconv.Itoa(i)+"]", declared[i], items[i], s.Items)
		}
	case object:
		kept, _ := admitted.(object)
		v.compareFields(path, declared, kept, s)
	}
}

func (v *Verdict) compareFields(path string, declared, kept object, s *structural.Structural) {
	for name, value := range declared {
		below := strings.TrimPrefix(path+"."+name, ".")
		schema, _ := child(s, name)
		switch _, stays := kept[name]; {
		case value == nil, name == "metadata" && path == "":
		case name == "metadata" && s.XEmbeddedResource:
			v.Embedded[below] = value
		case stays:
			v.compare(below, value, kept[name], schema)
		default:
			v.Unknown = append(v.Unknown, UnknownField{Path: below, Name: name, Known: slices.Sorted(maps.Keys(s.Properties))})
		}
	}
}

// hasType takes "" for any type.
func hasType(value any, want string) bool {
	var fits []string
	switch value := value.(type) {
	case string:
		fits = []string{"string", IntOrString}
	case bool:
		fits = []string{"boolean"}
	case int64:
		fits = []string{"number", "integer", IntOrString}
	case float64:
		if fits = []string{"number"}; value == math.Trunc(value) {
			fits = append(fits, "integer", IntOrString)
		}
	case []any:
		fits = []string{"array"}
	case object:
		fits = []string{"object"}
	}
	return want == "" || slices.Contains(fits, want)
}

// Missing reports whether the violation is that a required field is not set.
func (v Violation) Missing() bool { return v.check == string(field.ErrorTypeRequired) }
