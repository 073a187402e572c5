package event

import (
	"fmt"
	"strings"
)

// Few returns the names of the first items, as evidence lists them. Beyond the limit, a last line counts the rest.
func Few[T any](items []T, limit int) (lines []string) {
	for _, item := range items[:min(len(items), limit)] {
		lines = append(lines, fmt.Sprint(item))
	}
	if len(items) > limit {
		lines = append(lines, fmt.Sprintf("and %d more", len(items)-limit))
	}
	return lines
}

// Some is Few for a sentence, as in "a, b and 3 more".
func Some[T any](items []T, limit int) string {
	lines := Few(items, limit)
	if len(items) <= limit {
		return strings.Join(lines, ", ")
	}
	return strings.Join(lines[:limit], ", ") + " " + lines[limit]
}
