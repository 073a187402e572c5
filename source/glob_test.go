package source

import (
	"strings"
	"testing"
)

func TestAGlobMatchesAsInAShell(t *testing.T) {
	inTree(t, "a.yaml", "a.txt", "x/b.yaml", "x/y/c.yml", "x/y/README", "x/loop -> .", ".hidden/d.yaml")
	for pattern, want := range map[string]string{
		"*.yaml":          "a.yaml",
		"**/*.yaml":       "a.yaml x/b.yaml",
		"./**/*.y{a,}ml":  "a.yaml x/b.yaml x/y/c.yml",
		"**/y/*":          "x/y/c.yml",
		"**/**/c.yml":     "x/y/c.yml",
		"*":               "a.yaml x/b.yaml x/y/c.yml",
		"*/":              "x/b.yaml x/y/c.yml",
		"?/../a.yaml":     "a.yaml",
		"*.txt":           "a.txt",
		".hid*/*.yaml":    ".hidden/d.yaml",
		".hidden/**/*.y*": ".hidden/d.yaml",
	} {
		wantFiles(t, pattern, want)
	}
}

func TestAGlobOfTooManyAlternativesIsRefused(t *testing.T) {
	inTree(t, "a.yaml")
	if _, err := Path(strings.Repeat("{,}", 60)+"x").Read(t.Context(), Target{}); err == nil || !strings.Contains(err.Error(), "limit") {
		t.Errorf("got %v", err)
	}
}
