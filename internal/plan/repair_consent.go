package plan

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Consent is what the user allows a repair.
type Consent struct {
	// Named holds the IDs and selectors of the findings whose fixes may have a risk.
	Named []string
	// Only leaves all other findings alone.
	Only bool
}

func (c Consent) names(f *diagnose.Finding) bool { return slices.ContainsFunc(c.Named, f.SelectedBy) }

// Resolve ties each selector to the one finding that it selects now, so that it selects no other
// later. It refuses an ID or selector that matches nothing, and a selector that matches several.
func (c Consent) Resolve(findings []*diagnose.Finding) (Consent, manifest.Problems) {
	resolved := Consent{Only: c.Only}
	var problems manifest.Problems
	for _, name := range c.Named {
		matches := slices.DeleteFunc(slices.Clone(findings), func(f *diagnose.Finding) bool { return !f.SelectedBy(name) })
		switch {
		case len(findings) == 0:
			problems = append(problems, manifest.Problem{Cause: name + " matches no finding: doctor finds nothing in this cluster"})
		case len(matches) == 0:
			problems = append(problems, manifest.Problem{Cause: name + " matches no finding in this cluster", Fix: chooseFrom(findings)})
		case name == matches[0].ID:
			resolved.Named = append(resolved.Named, name)
		case len(matches) > 1:
			problems = append(problems, manifest.Problem{Cause: name + " matches more than one finding", Fix: chooseFrom(matches)})
		default:
			resolved.Named = append(resolved.Named, matches[0].FullSelector())
		}
	}
	return resolved, problems
}

func chooseFrom(findings []*diagnose.Finding) string {
	var selectors []string
	for _, f := range findings[:min(len(findings), fewNames)] {
		selectors = append(selectors, diagnose.ShellWord(f.Selector()))
	}
	if len(findings) > fewNames {
		selectors = append(selectors, "or another selector from "+advice.Slipway.Command("doctor -o json"))
	}
	return "choose from: " + strings.Join(selectors, ", ")
}

// A LiveRun is a run that is at work on a bundle.
type LiveRun struct {
	Bundle, StateNamespace string
	// Holder names the process that holds the bundle's lock.
	Holder  string
	Objects []manifest.ID
}

// concerns reports whether a finding lies in the run's bundle, or its fix would change that.
func (r LiveRun) concerns(f *diagnose.Finding, candidates []candidate) bool {
	ids := []manifest.ID{f.Subject()}
	if f.Bundle != "" {
		ids = nil // its subject is only the namespace of the state
	}
	for _, e := range f.Endpoints {
		ids = append(ids, e.Owner, e.Service)
	}
	for _, o := range candidates {
		ids = append(ids, o.id)
	}
	return slices.ContainsFunc(ids, func(id manifest.ID) bool { return id == bundleID(r.Bundle) || slices.Contains(r.Objects, id) })
}

// leftToRun returns a warning if a finding's candidates would get in the way of a live run.
func (c *RepairSnapshot) leftToRun(f *diagnose.Finding, candidates []candidate) *event.Cause {
	at := slices.IndexFunc(c.Runs, func(r LiveRun) bool { return r.concerns(f, candidates) })
	if at < 0 || len(candidates) == 0 {
		return nil
	}
	return &event.Cause{
		ID: "run-in-progress", Object: f.Object, Message: f.Selector() + " was not repaired, because a run of bundle " + c.Runs[at].Bundle + " is in progress",
		Evidence: []string{"its lock is held by " + c.Runs[at].Holder}, Fix: "wait for that run to end, or stop it; then run " + advice.Slipway.Command("doctor") + " again",
	}
}
