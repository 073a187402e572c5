package baseline

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "record additions in api/, and rewrite docs/json.md")

func TestABreakIsToldFromAnAddition(t *testing.T) {
	for name, c := range map[string]struct {
		promises           string
		update, allowBreak bool
		verdict, file      string
	}{
		"the same in another order":   {"b a a", false, false, "<nil>", "a b"},
		"an addition":                 {"a b c", false, false, "compatible addition", "a b"},
		"a removal":                   {"a", false, false, "BREAK", "a b"},
		"a change":                    {"a c", false, false, "BREAK", "a b"},
		"updating an addition":        {"c a b", true, false, "<nil>", "a b c"},
		"updating a break":            {"a c", true, false, "BREAK", "a b"},
		"updating an allowed break":   {"a c", true, true, "<nil>", "a c"},
		"an allowed break, unwritten": {"a c", false, true, "BREAK", "a b"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "promises.txt")
			if err := os.WriteFile(path, []byte("a\r\nb\n"), 0o600); err != nil {
				t.Fatal(err)
			}
			verdict := fmt.Sprint(check(path, strings.Fields(c.promises), c.update, c.allowBreak))
			text, err := os.ReadFile(path)
			if file := strings.Join(strings.Fields(string(text)), " "); err != nil || file != c.file || !strings.HasPrefix(verdict, c.verdict) {
				t.Errorf("got %q and the file %q (%v), want %q and %q", verdict, file, err, c.verdict, c.file)
			}
		})
	}
}
