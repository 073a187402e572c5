package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// breakCycles drops the fewest and weakest needs that it can. Only a need on a
// cycle is in question; those are put back one by one, the firmest first,
// unless that closes a cycle.
func breakCycles(steps []*node) {
	breakCyclesBy(steps, func(_ *node, need edge) wiring.Tier { return need.tier })
}

// breakCyclesBy is breakCycles with another measure of how firm a need is.
func breakCyclesBy(steps []*node, tier func(from *node, need edge) wiring.Tier) {
	component := components(steps)
	type contest struct {
		from *node
		need edge
	}
	var contested []contest
	for _, step := range steps {
		step.Needs = slices.DeleteFunc(distinct(step.Needs), func(n edge) bool {
			inside := component[n.Step] == component[step]
			if inside {
				contested = append(contested, contest{step, n})
			}
			return inside
		})
	}
	slices.SortStableFunc(contested, func(a, b contest) int { return cmp.Compare(tier(a.from, a.need), tier(b.from, b.need)) })
	reached := map[*node]map[*node]bool{}
	for _, e := range contested {
		to := e.need.Step
		if reached[to] == nil {
			reached[to] = reach([]*node{to}, func(s *node) bool { return component[s] == component[to] })
		}
		if !reached[to][e.from] {
			e.from.Needs = append(e.from.Needs, e.need)
			// Many steps need the same one, and no need on it changes what it reaches.
			reached = map[*node]map[*node]bool{to: reached[to]}
		} else if e.need.admission() && e.from.Writes() && wiring.RunsPods(e.from.ID) && !e.from.plan.World.Serves(e.from.ID) {
			e.from.Summary += ", ahead of " + e.need.Step.ID.String() + ", whose webhook may need it to start"
		}
	}
}

// distinct keeps the firmest need for each step. A hint stays beside a real need, which it may outlast.
func distinct(needs []edge) []edge {
	if len(needs) < 2 {
		return needs
	}
	type key struct {
		step *node
		hint bool
	}
	soft := func(n edge) int { return min(len(n.Unless), 1) }
	slices.SortStableFunc(needs, func(a, b edge) int { return cmp.Or(cmp.Compare(soft(a), soft(b)), cmp.Compare(a.tier, b.tier)) })
	seen := make(map[key]bool, len(needs))
	return slices.DeleteFunc(needs, func(n edge) bool {
		k := key{n.Step, n.tier == wiring.Hint}
		repeated := seen[k]
		seen[k] = true
		return repeated
	})
}

// reach returns the steps themselves and all that they need, through steps that are let in.
func reach(from []*node, enter func(*node) bool) map[*node]bool {
	seen := map[*node]bool{}
	for stack := slices.Clone(from); len(stack) > 0; {
		step := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[step] || !enter(step) {
			continue
		}
		seen[step] = true
		for _, need := range step.Needs {
			stack = append(stack, need.Step)
		}
	}
	return seen
}

func anyStep(*node) bool { return true }

// components numbers the strongly connected components, by Tarjan's algorithm.
func components(steps []*node) map[*node]int {
	order, component := make(map[*node]int, len(steps)), make(map[*node]int, len(steps))
	var stack []*node
	var visit func(*node) int
	visit = func(step *node) int {
		number, depth := len(order)+1, len(stack)
		order[step], stack = number, append(stack, step)
		low := number
		for _, need := range step.Needs {
			if order[need.Step] == 0 {
				low = min(low, visit(need.Step))
			} else if component[need.Step] == 0 {
				low = min(low, order[need.Step])
			}
		}
		if low == number {
			for _, member := range stack[depth:] {
				component[member] = number
			}
			stack = stack[:depth]
		}
		return low
	}
	for _, step := range steps {
		if order[step] == 0 {
			visit(step)
		}
	}
	return component
}

// cycles finds the cycles that are made of the user's annotations alone.
func (b *Bundle) cycles() manifest.Problems {
	if !slices.ContainsFunc(b.Items, func(item *Item) bool { return wiring.Annotation(item.Content(), wiring.DependsOnAnnotation) != "" }) {
		return nil
	}
	p := NewPlanner(b, state.Bundle{}, &Snapshot{}, Options{}).newBuilder()
	for _, item := range p.items {
		p.add(item.ID, event.ActionApply, "")
	}
	var problems manifest.Problems
	for _, item := range p.items {
		dependencies, _ := wiring.Dependencies(item.Content()) // NewBundle has checked them
		for _, id := range dependencies {
			p.writing(item.ID).need(p.writing(id), wiring.DependsOn, "")
		}
		if slices.Contains(dependencies, item.ID) {
			problems = append(problems, cycleProblem([]*Item{item}))
		}
	}
	p.addWaves()
	component, members := components(p.Steps), map[int][]*Item{}
	for _, item := range p.items {
		number := component[p.writing(item.ID)]
		members[number] = append(members[number], item)
	}
	for _, item := range p.items {
		if cycle := members[component[p.writing(item.ID)]]; len(cycle) > 1 && cycle[0] == item {
			problems = append(problems, cycleProblem(cycle))
		}
	}
	return problems
}

func cycleProblem(cycle []*Item) manifest.Problem {
	var names []string
	for _, item := range cycle[:min(len(cycle), fewNames)] {
		names = append(names, item.ID.String()+" ("+item.Origin.String()+")")
	}
	culprit := cycle[slices.IndexFunc(cycle, func(item *Item) bool { return wiring.Annotation(item.Content(), wiring.DependsOnAnnotation) != "" })]
	return manifest.Problem{
		Origin: culprit.Locate("metadata.annotations[" + wiring.DependsOnAnnotation + "]"),
		Cause:  "depends-on annotations and waves form a cycle through " + strings.Join(names, ", "),
		Fix:    "remove one of these annotations",
	}
}
