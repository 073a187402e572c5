package report

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func written(t *testing.T, c *comment) string {
	t.Helper()
	var b strings.Builder
	if err := c.write(&b); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

// outsideFences returns the lines that Markdown interprets, and fails if a code block is left open.
func outsideFences(t *testing.T, markdown string) string {
	t.Helper()
	var outside []string
	fence := ""
	for line := range strings.SplitSeq(markdown, "\n") {
		switch bare := strings.TrimSpace(line); {
		case fence == "" && strings.HasPrefix(line, "```"):
			fence = strings.TrimSuffix(line, "diff")
		case fence == "":
			outside = append(outside, line)
		case strings.HasPrefix(bare, fence) && strings.Trim(bare, "`") == "":
			fence = ""
		}
	}
	if fence != "" {
		t.Fatalf("a code block is left open:\n%s", markdown)
	}
	return strings.Join(outside, "\n")
}

func TestTextInACommentStaysText(t *testing.T) {
	texts := []string{"```", "`````", "</details><img src=x>", "@team", "/close", "[link](x)", "#12", "\x1b[2J\r/merge", "\u202egnp"}
	c := &comment{title: strings.Join(texts, " ")}
	for _, text := range texts {
		fill := func(p *page) { p.line(plain.of(text)); p.text(span{}, plain.of("a\n"+text)) }
		c.show(text, fill)
		c.fold(text, fill)
	}
	got := written(t, c)
	for _, active := range []string{"`", "<img", "@", "[link]", " #12", "\n/"} {
		if strings.Contains(outsideFences(t, got), active) {
			t.Errorf("%q is outside a code block:\n%s", active, got)
		}
	}
	if strings.ContainsAny(got, "\x1b\r\u202e") || strings.Contains(got, "\n/") {
		t.Errorf("a control character or a quick action is left in %q", got)
	}
}

func TestACommentIsCutToTheLimit(t *testing.T) {
	lines := func(n int, text string) func(*page) {
		return func(p *page) {
			for range n {
				p.line(plain.of(text))
			}
		}
	}
	for name, test := range map[string]struct {
		risks, bundles, lines int
		text, want            string
	}{
		"one long bundle":    {1, 1, 20_000, "é changed", "a small change"},
		"one long line":      {1, 1, 1, strings.Repeat("é", 100_000), "the ends of long lines"},
		"long fences":        {1, 3, 1000, strings.Repeat("`", 300), "more lines, left out"},
		"very many bundles":  {1, 3000, 5, "changed", "a small change"},
		"very many removals": {20_000, 2, 5, "changed", "from Deletions"},
	} {
		t.Run(name, func(t *testing.T) {
			c := &comment{title: "a plan"}
			c.fold("small", lines(1, "a small change"))
			for i := range test.bundles {
				c.fold(fmt.Sprintf("bundle-%d: changes", i), lines(test.lines, test.text))
			}
			c.show("Deletions", lines(test.risks, "- delete Secret/key"))
			got := written(t, c)
			if len(got) > maxComment || !utf8.ValidString(got) {
				t.Errorf("the comment has %d bytes, or is cut inside a character", len(got))
			}
			outside := outsideFences(t, got)
			if !strings.Contains(outside, "Cut to fit") || strings.Count(outside, "<details>") != strings.Count(outside, "</details>") {
				t.Errorf("the note is missing, or a fold is left open:\n%s", outside)
			}
			if !strings.Contains(got[:100], "- delete Secret/key") || !strings.Contains(got, test.want) {
				t.Errorf("the deletion is not first, or %q is missing:\n%s", test.want, outside)
			}
		})
	}
}
