package variables

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Rules say which expressions of a chart's values are variables. The others are text for
// the chart or its program, such as Grafana's ${datasource} and Prometheus's ${1}.
type Rules struct {
	// Declared are the names of the variables, with a value here or not.
	Declared []string
	// Strict refuses any other name in capitals, as a likely typo.
	Strict bool
	// Again says that [Expand] runs over the rendered chart, so $$ is left for that.
	Again bool
	// LeaveNumbers leaves a number or a boolean to that pass too, where the template decides its type.
	LeaveNumbers bool
}

// A Scope replaces variables before a chart is rendered.
type Scope struct {
	Rules
	Lookup func(string) (string, bool)
}

var (
	leadingName = regexp.MustCompile(`^\$\{\s*#?([A-Za-z0-9_]*)`)
	capitals    = regexp.MustCompile(`^[A-Z][A-Z0-9_]*$`)
)

// nameOf returns the name in the expression that text starts with.
func nameOf(text string) string {
	if m := leadingName.FindStringSubmatch(text); m != nil {
		return m[1]
	}
	return ""
}

// Text replaces the declared variables, and $${ with ${. Any other $$ stays, since it may be part of a password.
func (s Scope) Text(text string) (string, []Fault) {
	e := expander{lookup: s.Lookup, limit: maxWork, assigned: map[string]string{}}
	var out strings.Builder
	var faults []Fault
	for line := 1; text != "" && e.work <= maxWork; {
		value, size := s.next(&e, text)
		out.WriteString(value)
		for _, err := range e.errs {
			faults = append(faults, Fault{line, err.Error()})
		}
		line += strings.Count(text[:size], "\n")
		text, e.errs = text[size:], nil
	}
	if e.work > maxWork {
		faults = append(faults, Fault{1, fmt.Sprintf("the variables expand beyond the limit of %d MiB", maxWork>>20)})
	}
	return out.String(), faults
}

func (s Scope) next(e *expander, text string) (value string, size int) {
	name := nameOf(text)
	switch {
	case strings.HasPrefix(text, "$${") && !s.Again && (s.Strict || slices.Contains(s.Declared, nameOf(text[1:]))):
		return "${", 3
	case strings.HasPrefix(text, "$$"):
		return "$$", 2
	case slices.Contains(s.Declared, name):
		value, size, _ = e.next(text, 0)
		return value, size
	case s.Strict && !s.Again && capitals.MatchString(name):
		e.fail(fmt.Errorf("the variable %[1]s is not declared; add it to variables, or write $${%[1]s} to keep it as text", name))
	}
	if size = strings.IndexByte(text[1:], '$') + 1; size == 0 {
		size = len(text)
	}
	return text[:size], size
}

// Address replaces the variables of a URL, a path or a version, in which every expression is one.
func (s Scope) Address(text string) (string, []Fault) {
	s.Rules = Rules{Strict: true}
	for i := range text {
		if name := nameOf(text[i:]); name != "" {
			s.Declared = append(s.Declared, name)
		}
	}
	return s.Text(text)
}

// Spare escapes the expressions of a rendered chart that [Expand] would
// refuse and that are the chart's own: neither declared nor in capitals.
func (s Scope) Spare(text string) string {
	e := expander{lookup: s.Lookup, limit: maxWork, assigned: map[string]string{}}
	var out strings.Builder
	for text != "" {
		_, size, _ := e.next(text, 0)
		if name := nameOf(text); e.errs != nil && !slices.Contains(s.Declared, name) && !capitals.MatchString(name) {
			out.WriteByte('$')
			size = len("${")
		}
		out.WriteString(text[:size])
		text, e.errs = text[size:], nil
	}
	return out.String()
}
