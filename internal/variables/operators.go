package variables

import (
	"regexp"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
)

var (
	// replacement cuts at the first slash that is not escaped.
	replacement = regexp.MustCompile(`(?s)^((?:\\.|[^/])*)/?(.*)$`)
	unescape    = strings.NewReplacer(`\/`, "/", `\\`, `\`).Replace
	special     = regexp.MustCompile(`[\[\]\\]`)
	bounds      = regexp.MustCompile(`^\s*([-+]?\d{1,9})\s*(?::\s*([-+]?\d{1,9})\s*)?$`)
)

// transform applies an operator that changes a value, as Flux does. Its
// operands are expanded here, so that they count towards the limits.
func (e *expander) transform(operator, value, operand string, depth int) string {
	var form, a, b string
	work := len(value)
	switch operator[0] {
	case '/':
		parts := replacement.FindStringSubmatch(operand)
		form, a, b = "${a}/${b}", e.all(unescape(parts[1]), depth), e.all(unescape(parts[2]), depth)
		if a == "" && (operator == "/" || operator == "//") {
			return value
		}
		work += strings.Count(value, a) * len(b)
	case '#', '%':
		// Only * and ? are special. To match a suffix, envsubst reverses the pattern, escapes and all.
		escaped := map[byte]string{'#': `\$0`, '%': `$0\`}[operator[0]]
		form, a = "${a}", special.ReplaceAllString(e.all(operand, depth), escaped)
		// The pattern is tried on every prefix of the value, and most tries end early.
		work = (len(value) + 100) * (len(a) + 1) * (1 + len(value)/64)
	case ':':
		parts := bounds.FindStringSubmatch(e.all(operand, depth))
		if parts == nil {
			return e.fail(errMalformed)
		}
		if form, a, b = "${a}", parts[1], parts[2]; b != "" {
			form = "${a}:${b}"
		}
	default:
		if operand != "" {
			return e.fail(errMalformed)
		}
	}
	if !e.withinLimit(work) {
		return ""
	}
	values := map[string]string{"value": value, "a": a, "b": b}
	result, err := envsubst.Eval("${value"+operator+form+"}", func(name string) (string, bool) { return values[name], true })
	if err != nil {
		return e.fail(errMalformed)
	}
	return result
}
