// Package variables expands the shell's ${...} forms in a text, and says which
// line each line of the result came from.
//
// Flux's envsubst applies the operators that change a value. It is not given the
// whole text, since it knows no lines or limits, stops at the first fault, and
// takes ${A:+x} and ${A:?} for ${A:-x}.
//
// It is pure, and imports no other package of Slipway.
package variables

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxNesting = 16
	// maxWork bounds the bytes that the expressions of one text read and yield.
	// Defaults that name each other would otherwise grow exponentially.
	maxWork = 16 << 20
)

// A Fault is an expression that has no value. It quotes only a variable's name.
type Fault struct {
	Line  int
	Cause string
}

var (
	// Spaces around a name are allowed for the sake of old Cluster API templates.
	head         = regexp.MustCompile(`^\s*(#?)([A-Za-z0-9_]+)(\s*$|:?[-=+?]|##?|%%?|/[/#%]?|\^\^?|,,?|:)`)
	errMalformed = errors.New("this ${ is not a valid variable; write ${NAME} or ${NAME:=default}, or $${ to keep it as text")
)

// Expand replaces the expressions in text, and $$ with $. A value is not
// searched for further expressions. It stops once the result is beyond limit.
func Expand(text string, lookup func(string) (string, bool), limit int) (result string, lines []int, faults []Fault) {
	e := expander{lookup: lookup, limit: limit, assigned: map[string]string{}}
	var out strings.Builder
	line, lines, seen := 1, []int{1}, map[Fault]bool{}
	for text != "" && out.Len() <= limit && e.work <= maxWork {
		value, size, literal := e.next(text, 0)
		out.WriteString(value)
		for _, err := range e.errs {
			if fault := (Fault{line, err.Error()}); !seen[fault] {
				faults, seen[fault] = append(faults, fault), true
			}
		}
		for i := range strings.Count(value, "\n") {
			if literal {
				lines = append(lines, line+i+1)
			} else {
				lines = append(lines, line)
			}
		}
		line += strings.Count(text[:size], "\n")
		text, e.errs = text[size:], nil
	}
	if e.work > maxWork {
		faults = append(faults, Fault{line, fmt.Sprintf("the variables of the file expand beyond the limit of %d MiB", maxWork>>20)})
	} else if out.Len() > limit {
		faults = append(faults, Fault{line, fmt.Sprintf("after variables are replaced, the file is larger than the limit of %d MiB", limit>>20)})
	}
	return out.String(), lines, faults
}

type expander struct {
	lookup func(string) (string, bool)
	limit  int
	work   int
	// assigned holds the defaults that := has given, for a later ${NAME}.
	assigned map[string]string
	errs     []error
}

// next returns the value of the plain text or the one expression that text
// starts with, and its size there.
func (e *expander) next(text string, depth int) (value string, size int, literal bool) {
	switch {
	case strings.HasPrefix(text, "$$"):
		return "$", 2, true
	case strings.HasPrefix(text, "${"):
		end := closingBrace(text)
		if end < 0 || depth == maxNesting {
			return e.fail(errMalformed), len(text), false
		}
		if value = e.evaluate(text[2:end], depth+1); !e.withinLimit(len(value)) {
			value = ""
		}
		return value, end + 1, false
	}
	if size = strings.IndexByte(text[1:], '$') + 1; size == 0 {
		size = len(text)
	}
	return text[:size], size, true
}

func (e *expander) withinLimit(work int) bool {
	e.work += min(work, maxWork+1)
	return e.work <= maxWork
}

// fail records a fault, and returns the value of the expression that has it.
func (e *expander) fail(err error) string {
	e.errs = append(e.errs, err)
	return ""
}

func closingBrace(text string) int {
	open := 0
	for i := 0; i < len(text); i++ {
		switch {
		case strings.HasPrefix(text[i:], "$$"):
			i++
		case strings.HasPrefix(text[i:], "${"):
			open++
		case text[i] == '}':
			if open--; open == 0 {
				return i
			}
		}
	}
	return -1
}

func (e *expander) all(text string, depth int) string {
	var out strings.Builder
	for text != "" && out.Len() <= e.limit && e.work <= maxWork {
		value, size, _ := e.next(text, depth)
		out.WriteString(value)
		text = text[size:]
	}
	return out.String()
}

// evaluate expands an operand only if it is used, so that a default may name a
// variable that is not set.
func (e *expander) evaluate(body string, depth int) string {
	m := head.FindStringSubmatch(body)
	if m == nil || m[1] != "" && strings.TrimSpace(m[3]) != "" {
		return e.fail(errMalformed)
	}
	name, operator, operand := m[2], strings.TrimSpace(m[3]), body[len(m[0]):]
	value, set := e.lookup(name)
	switch {
	case operator == ":=", operator == "=": // one and the same to clusterctl
		if value == "" {
			value = e.all(operand, depth)
			e.assigned[name] = value
		}
		return value
	case operator == ":-" && value == "", operator == "-" && !set, operator == ":+" && value != "", operator == "+" && set:
		return e.all(operand, depth)
	case operator == ":-", operator == "-", operator == ":+", operator == "+":
		return value
	case strings.HasPrefix(operator, "/"):
		// Providers write ${ROLE/#arn/key: arn} for a line that is absent without ROLE.
		return e.transform(operator, value, operand, depth)
	case !set:
		value, set = e.assigned[name]
	}
	switch {
	case !set, operator == ":?" && value == "":
		return e.fail(fmt.Errorf("the variable %[1]s has no value; set it, give a default as in ${%[1]s:=value}, or write $${%[1]s} to keep it as text", name))
	case m[1] != "":
		e.withinLimit(len(value))
		return strconv.Itoa(utf8.RuneCountInString(value))
	case operator == "", operator == "?", operator == ":?":
		return value
	}
	return e.transform(operator, value, operand, depth)
}
