package report

import (
	"cmp"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
)

// title says what the steps of a group do.
func (g *group) title() string {
	title := g.steps[0].Summary
	if len(g.steps) > 1 {
		title = phrase(g.steps[0]) + " " + g.members()
		if g.steps[0].Change == event.Deferred {
			title += " once that is possible"
		}
	}
	if g.awaited && g.steps[0].Change != runHook {
		title += ", then wait until ready"
	}
	return title
}

// members counts a group's objects by kind. A few that can keep others waiting are also named.
func (g *group) members() string {
	const few = 3
	var kinds tally
	var names []string
	for _, step := range g.steps {
		kinds.add(step.Object.Kind)
		names = append(names, step.Object.Name)
	}
	switch {
	case len(g.steps) > few || !g.awaited && g.steps[0].Action != event.ActionWait:
		return kinds.nouns()
	case len(kinds.names) == 1:
		return kinds.nouns() + " (" + strings.Join(names, ", ") + ")"
	}
	for i, step := range g.steps {
		names[i] = step.Object.String()
	}
	return strings.Join(names, ", ")
}

// phrase says what a step does, without its object.
func phrase(step *event.Step) string {
	switch {
	case step.Change == event.Deferred:
		return "apply"
	case step.Action == event.ActionUnmark:
		return "remove Slipway's labels from"
	case step.Change == runHook:
		return "run hooks:"
	case step.Change != "":
		return string(step.Change)
	}
	phrases := map[event.Action]string{
		event.ActionWait:      "wait for",
		event.ActionDrain:     "wait until the old pods are gone for",
		event.ActionRelax:     "set failurePolicy Ignore on the removed webhooks of",
		event.ActionReroute:   "update, before the rollout, the webhooks of",
		event.ActionTrust:     "add the new CA to",
		event.ActionCheck:     "check the stored objects of",
		event.ActionMigrate:   "check and migrate the objects of",
		event.ActionRoundTrip: "check for data loss in the conversion of",
		event.ActionWire:      "add the conversion webhook to",
		event.ActionServe:     "serve the new versions of",
		event.ActionPurge:     "delete the remaining objects of",
		event.ActionYield:     "make room for replacements by deleting",
		event.ActionSweep:     "remove the leftover",
	}
	return cmp.Or(phrases[step.Action], string(step.Action))
}
