package diagnose

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/internal/manual"
)

var update = flag.Bool("update", false, "rewrite docs/findings.md")

const findingsIntroduction = `# Findings

<!-- Generated from the comments on the IDs: make baselines -->

Look up the ID that a message shows in brackets, such as ~[service-missing]~. IDs are stable, so match on them in scripts.
A *fault* breaks something now. A *risk* breaks nothing yet.

## Doctor

[~doctor~](doctor.md) reports these, and so does an ~apply~, ~delete~ or ~wait~ that is stuck. [~repair~](repair.md) fixes many of them.
A fault is reported as a risk if the webhook still responds, or is never called.

*Waits* is how long a run gives the problem to clear once nothing else makes progress. The run's ~--timeout~ always applies.

`

const checkIntroduction = `## Check

[~check~](check.md) reports these. Each is a fault unless its line says otherwise.

`

func TestTheManualMatchesTheIDs(t *testing.T) {
	page := findingsIntroduction + idTables(t, ".", []string{"ID", "What is wrong", "Fix", "Waits"}, func(id ID, meaning string) []string {
		wrong, fix, found := strings.Cut(meaning, " Fix: ")
		if !found {
			t.Errorf("the comment on %s has no fix", id)
		}
		return []string{wrong, fix, waits(id)}
	}) + checkIntroduction
	for _, dir := range []string{"../validate", "../check"} {
		page += idTables(t, dir, []string{"ID", "What is wrong"}, func(_ ID, meaning string) []string { return []string{meaning} })
	}
	manual.CheckGenerated(t, "../../docs/findings.md", strings.ReplaceAll(page, "~", "`"), *update)
}

// idTables returns a table for each block of IDs in a package. The first sentence of the block's comment is its heading.
func idTables(t *testing.T, dir string, titles []string, cells func(id ID, meaning string) []string) (text string) {
	group := ""
	for _, d := range manual.Declarations(t, dir) {
		if d.Type != "ID" {
			continue
		}
		if d.Group != group {
			group = d.Group
			heading, rest, _ := strings.Cut(group, ".")
			text += "\n" + strings.TrimSpace("### "+heading+"\n\n"+strings.TrimSpace(rest)) + "\n\n" + manual.Header(titles...)
		}
		meaning, found := strings.CutPrefix(d.Doc, d.Name+": ")
		if !found {
			t.Errorf("the comment on %s has to start with %q", d.Name, d.Name+": ")
		}
		text += manual.Row(append([]string{"`" + d.Value + "`"}, cells(ID(d.Value), meaning)...)...)
	}
	return strings.TrimPrefix(text, "\n") + "\n"
}

func waits(id ID) string {
	if patience[id] == Forever {
		return "no limit"
	}
	return fmt.Sprintf("%.0f s", patience[id].Seconds())
}
