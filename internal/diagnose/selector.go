package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// shortSelector is ID:[NAMESPACE/]NAME, or ID:BUNDLE. Several findings may share it.
func (f *Finding) shortSelector() string {
	return f.ID + ":" + cmp.Or(f.Bundle, strings.TrimPrefix(f.Object.Namespace+"/"+f.Object.Name, "/"))
}

// FullSelector selects this finding and no other. It adds the object's kind to
// the short form, or else what tells the causes in one object apart, such as a finalizer.
func (f *Finding) FullSelector() string {
	return f.shortSelector() + ":" + strings.ReplaceAll(cmp.Or(f.root, qualifiedKind(f.Subject())), " ", "/")
}

// Selector returns the shortest text that selects only this finding.
func (f *Finding) Selector() string {
	if f.ambiguous {
		return f.FullSelector()
	}
	return f.shortSelector()
}

// SelectedBy reports whether a selector is the finding's ID, or either form of its own selector.
func (f *Finding) SelectedBy(selector string) bool {
	return slices.Contains([]string{f.ID, f.shortSelector(), f.FullSelector()}, selector)
}

// RepairCommand returns the command line that repairs the finding.
func (f *Finding) RepairCommand() string {
	return advice.Slipway.Command("repair " + ShellWord(f.Selector()))
}

// Distinguish gives the full selector to each of a cluster's findings that shares its short one.
func Distinguish(findings []*Finding) {
	uses := map[string]int{}
	for _, f := range findings {
		uses[f.shortSelector()]++
	}
	for _, f := range findings {
		if f.ambiguous = uses[f.shortSelector()] > 1; f.suggestion.repairs {
			f.runRepair()
		}
	}
}

// Export returns the finding as a report holds it.
func (f *Finding) Export() event.Finding {
	return event.Finding{Cause: f.Cause, Command: f.suggestion.command, Selector: f.Selector(), Severity: f.Severity, Advisory: f.Advisory, Blocks: f.Blocks}
}
