package validate

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A walker compares a JSON value with a Go type. A decoder would stop at the first wrong type, and quote the value.
type walker struct {
	// path holds the steps to the current value, which become text only for a problem.
	path []step
	// lenient counts the enclosing values in which the API server drops unknown fields instead of refusing them.
	lenient  int
	problems []Problem
}

// A step is a field's name, a map's key, or a list's index counted from 1.
type step struct {
	name  string
	isKey bool
	index int
}

// checkType returns the unknown fields and wrong types in a value, which is at a path or else a whole object.
func checkType(value any, t reflect.Type, path string) []Problem {
	var w walker
	if path != "" {
		w.path = []step{{name: path}}
	}
	w.value(value, t)
	return w.problems
}

func (w *walker) at() string {
	var path strings.Builder
	for _, s := range w.path {
		switch {
		case s.isKey:
			path.WriteString("[" + s.name + "]")
		case s.index > 0:
			path.WriteString("[" + strconv.Itoa(s.index-1) + "]")
		default:
			path.WriteString("." + s.name)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

func (w *walker) descend(s step, value any, t reflect.Type) {
	w.path = append(w.path, s)
	w.value(value, indirect(t))
	w.path = w.path[:len(w.path)-1]
}

func (w *walker) value(value any, t reflect.Type) {
	if value == nil {
		return
	}
	switch kind := t.Kind(); {
	case kind == reflect.Struct && reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()):
		w.special(value, t)
	case kind == reflect.Struct, kind == reflect.Map:
		w.object(value, t)
	case kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		w.bytes(value)
	case kind == reflect.Slice:
		w.list(value, t)
	case kind == reflect.String:
		w.expect(value, aString)
	case kind == reflect.Bool:
		w.expect(value, aBoolean)
	case kind == reflect.Float64:
		if typeName(value) != anInteger {
			w.expect(value, aNumber)
		}
	case kind == reflect.Int32, kind == reflect.Int64:
		if w.expect(value, anInteger) && t.OverflowInt(value.(int64)) {
			w.malformed("a 32-bit integer", "write a number between -2147483648 and 2147483647")
		}
	}
}

// expect reports whether a value has a type, and notes a problem if not.
func (w *walker) expect(value any, want string) bool {
	got := typeName(value)
	if got != want {
		w.problems = append(w.problems, wrongType(w.at(), got, want))
	}
	return got == want
}

func (w *walker) malformed(want, fix string) {
	w.problems = append(w.problems, Problem{ID: WrongType, Path: w.at(), Predicate: fmt.Sprintf("has a value at %s that is not %s", w.at(), want), Fix: fix})
}

func (w *walker) object(value any, t reflect.Type) {
	if !w.expect(value, aMap) {
		return
	}
	object := value.(map[string]any)
	if t.Kind() == reflect.Map {
		for key, item := range object {
			w.descend(step{name: key, isKey: true}, item, t.Elem())
		}
		return
	}
	if t == reflect.TypeFor[corev1.PodTemplateSpec]() {
		w.problems = append(w.problems, labelsAndAnnotations(manifest.Field[map[string]any](object, "metadata"), w.at()+".metadata")...)
	}
	fields := fieldsOf(t)
	for name, item := range object {
		if field, known := fields[name]; known {
			w.descend(step{name: name}, item, field)
		} else if item != nil {
			p := unknownField(strings.TrimPrefix(w.at()+"."+name, "."), name, slices.Sorted(maps.Keys(fields)))
			if w.lenient > 0 {
				p.Doubt = "the API server drops it without an error"
			}
			w.problems = append(w.problems, p)
		}
	}
}

func (w *walker) list(value any, t reflect.Type) {
	if w.expect(value, aList) {
		for i, item := range value.([]any) {
			w.descend(step{index: i + 1}, item, t.Elem())
		}
	}
}

func (w *walker) bytes(value any) {
	if w.expect(value, aString) {
		if _, err := base64.StdEncoding.DecodeString(value.(string)); err != nil {
			w.malformed("base64", "encode it with base64")
		}
	}
}

// formats describes the types that decode themselves from a scalar.
var formats = map[reflect.Type]struct{ name, fix string }{
	reflect.TypeFor[resource.Quantity]():  {"a quantity", "write a number with an optional unit, such as 500m, 2 or 128Mi"},
	reflect.TypeFor[intstr.IntOrString](): {"an integer or a string", "write a whole number or a string"},
	reflect.TypeFor[metav1.Time]():        {"a time", "write a time such as 2025-01-31T12:00:00Z"},
	reflect.TypeFor[metav1.MicroTime]():   {"a time with microseconds", "write a time such as 2025-01-31T12:00:00.000000Z"},
	reflect.TypeFor[metav1.Duration]():    {"a duration", "write a duration such as 1h30m"},
}

// special checks a value whose type decodes itself. Most such types hold any JSON.
func (w *walker) special(value any, t reflect.Type) {
	if format, ok := formats[t]; ok {
		text, err := json.Marshal(value)
		if err != nil || json.Unmarshal(text, reflect.New(t).Interface()) != nil {
			w.malformed(format.name, format.fix)
		}
	} else if schema, ok := t.FieldByName("Schema"); ok && typeName(value) == aMap {
		// In a CRD, items and additionalProperties are a schema or something else.
		w.lenient++
		w.value(value, indirect(schema.Type))
		w.lenient--
	}
}
