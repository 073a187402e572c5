package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
)

// count returns a number with its noun, such as "1 step" or "3 NetworkPolicies".
func count(n int, noun string) string {
	if n != 1 {
		noun = plural(noun)
	}
	return strconv.Itoa(n) + " " + noun
}

func plural(noun string) string {
	ends := func(suffixes ...string) bool {
		return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(noun, suffix) })
	}
	switch {
	case ends("ss", "us", "x", "ch", "sh"):
		return noun + "es"
	case ends("s"):
		return noun
	case ends("y") && !ends("ay", "ey", "oy"):
		return strings.TrimSuffix(noun, "y") + "ies"
	}
	return noun + "s"
}

// A tally counts names, and remembers the order in which they first came.
type tally struct {
	names  []string
	counts map[string]int
}

func (t *tally) add(name string) {
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	if t.counts[name] == 0 {
		t.names = append(t.names, name)
	}
	t.counts[name]++
}

// nouns returns, for example, "2 Services, 1 Secret".
func (t *tally) nouns() string {
	parts := make([]string, len(t.names))
	for i, name := range t.names {
		parts[i] = count(t.counts[name], name)
	}
	return strings.Join(parts, ", ")
}

// of returns, for example, "2 created, 1 kept", in the given order. Names that
// the order lacks come last.
func (t *tally) of(order ...string) string {
	rest := slices.DeleteFunc(slices.Clone(t.names), func(name string) bool { return slices.Contains(order, name) })
	var parts []string
	for _, name := range slices.Concat(order, rest) {
		if n := t.counts[name]; n > 0 && strings.HasPrefix(name, hookToRun) {
			parts = append(parts, count(n, "hook")+strings.TrimPrefix(name, "hook"))
		} else if n > 0 {
			parts = append(parts, strconv.Itoa(n)+" "+name)
		}
	}
	return strings.Join(parts, ", ")
}

// position returns "file:line", "file" or "".
func position(file string, line int) string {
	if file == "" || line == 0 {
		return file
	}
	return file + ":" + strconv.Itoa(line)
}

// located names an object and, if the user declared it, where.
func located(object event.Object) string {
	if object.File == "" {
		return object.String()
	}
	return object.String() + " (" + position(object.File, object.Line) + ")"
}

// elapsed returns a duration to the precision that a person cares about.
func elapsed(d time.Duration) string {
	switch seconds := int(d.Seconds()); {
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", max(d, 0).Truncate(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%dm%02ds", seconds/60, seconds%60)
	default:
		return fmt.Sprintf("%dh%02dm", seconds/3600, seconds/60%60)
	}
}
