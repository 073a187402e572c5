package validate

import (
	"fmt"
	"strings"
)

// The types of JSON values, as messages name them.
const (
	aString   = "a string"
	anInteger = "an integer"
	aNumber   = "a number"
	aBoolean  = "a boolean"
	aList     = "a list"
	aMap      = "a map"
)

func typeName(value any) string {
	switch value.(type) {
	case string:
		return aString
	case int64:
		return anInteger
	case float64:
		return aNumber
	case bool:
		return aBoolean
	case []any:
		return aList
	case map[string]any:
		return aMap
	}
	return "null"
}

func wrongType(path, got, want string) Problem {
	fix := "write " + want
	switch scalar := got != aList && got != aMap; {
	case want == aString && scalar:
		fix = "put the value in quotes"
	case want == aBoolean:
		fix = "write true or false, without quotes"
	case got == aString && (want == anInteger || want == aNumber):
		fix += ", without quotes"
	case want == aList:
		fix += `: start each item with "- ", or write [] for none`
	case want == aMap:
		fix += `: one "key: value" on each line, or {} for none`
	}
	return Problem{ID: WrongType, Path: path, Predicate: fmt.Sprintf("has %s at %s, which must be %s", got, path, want), Fix: fix}
}

// unknownField takes the sorted names of the fields that are known in the same place.
func unknownField(path, name string, known []string) Problem {
	fix := "remove it, or check its indentation"
	if meant := nearest(name, known); meant != "" {
		fix = "rename it to " + meant + ", or remove it"
	} else if len(known) > 0 && len(known) <= 8 {
		fix += "; the fields here are " + strings.Join(known, ", ")
	}
	return Problem{ID: UnknownField, Path: path, Predicate: "has the unknown field " + path, Fix: fix}
}

// nearest returns the first of the names that a mistyped one is closest to, or "" if none is close.
func nearest(mistyped string, names []string) string {
	best, least := "", min(len(mistyped)/4+1, 3)+1
	for _, name := range names {
		if d := Distance(strings.ToLower(mistyped), strings.ToLower(name)); d < least {
			best, least = name, d
		}
	}
	return best
}

// Distance returns how many characters have to be added, removed or replaced to turn one text into another.
func Distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal = min(diagonal, row[j], row[j+1]) + 1
			}
			diagonal, row[j+1] = row[j+1], diagonal
		}
	}
	return row[len(b)]
}
