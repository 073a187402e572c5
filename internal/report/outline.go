package report

import (
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// everyStep returns the plan as it is: a group for each step, with every need.
func everyStep(plan *event.Plan) []*group {
	groups := make([]*group, len(plan.Steps))
	byID := map[int]*group{}
	for i := range plan.Steps {
		step := &plan.Steps[i]
		g := &group{number: step.ID, steps: []*event.Step{step}, needs: reasons{}}
		for _, need := range step.Needs {
			g.needs.add(byID[need.Step], need.Reason)
		}
		groups[i], byID[step.ID] = g, g
	}
	return groups
}

// outline returns the small picture of a plan. It may show an order that only
// some steps of a group have, but never hides or reverses one.
func outline(plan *event.Plan) []*group {
	groups := arrange(groupAlike(plan))
	groups = merge(groups, byKind)
	groups = merge(groups, byAPI)
	for _, g := range groups {
		g.dropImplied()
	}
	return groups
}

// groupAlike groups the steps that do the same to the same kind after the same groups.
// Steps that do nothing are left out, and pass their needs on.
func groupAlike(plan *event.Plan) []*group {
	var groups []*group
	byKey := map[string]*group{}
	groupOf := map[int]*group{}
	passedOn := map[int]reasons{}
	writeOf, awaited := ownWaits(plan)
	for i := range plan.Steps {
		step := &plan.Steps[i]
		if write, ok := writeOf[step.ID]; ok {
			groupOf[step.ID] = groupOf[write]
			continue
		}
		g := &group{number: len(groups) + 1, steps: []*event.Step{step}, awaited: awaited[step.ID], needs: resolve(step, groupOf, passedOn)}
		if idle(step) {
			passedOn[step.ID] = g.needs.latest()
			continue
		}
		key := g.part(byKind, g.needs.groups())
		if twin := byKey[key]; twin != nil {
			twin.absorb(g)
		} else {
			byKey[key], groups = g, append(groups, g)
		}
		groupOf[step.ID] = byKey[key]
	}
	return groups
}

// ownWaits finds the waits that need nothing but the write of their own object. It
// returns that write for each, and the set of those writes.
func ownWaits(plan *event.Plan) (writeOf map[int]int, awaited map[int]bool) {
	writeOf, awaited = map[int]int{}, map[int]bool{}
	written := map[int]event.Object{}
	for _, step := range plan.Steps {
		switch {
		case step.Object == nil:
		case step.Action == event.ActionApply && !idle(&step):
			written[step.ID] = *step.Object
		case step.Action == event.ActionWait && step.Cause == nil && len(step.Needs) == 1 && written[step.Needs[0].Step] == *step.Object:
			writeOf[step.ID], awaited[step.Needs[0].Step] = step.Needs[0].Step, true
		}
	}
	return writeOf, awaited
}

// idle reports whether a step neither changes nor waits for anything itself.
func idle(step *event.Step) bool {
	return step.Cause == nil && (step.Action == event.ActionGate || step.Change == event.Unchanged)
}

// resolve returns the groups that a step needs, looking through idle steps.
func resolve(step *event.Step, groupOf map[int]*group, passedOn map[int]reasons) reasons {
	needs := reasons{}
	for _, need := range step.Needs {
		inherited, through := passedOn[need.Step]
		if !through {
			needs.add(groupOf[need.Step], need.Reason)
		}
		for g, whys := range inherited {
			if g == nil || need.Reason == "" {
				needs.addAll(g, whys)
			} else {
				needs.add(g, need.Reason)
			}
		}
	}
	return needs
}

// latest drops the groups that another directly needs, or a chain of gates would pass on ever more.
func (r reasons) latest() reasons {
	for _, later := range r.groups() {
		for earlier := range later.needs {
			if earlier != nil {
				delete(r, earlier)
			}
		}
	}
	return r
}

// A class says which objects are alike enough to share a group.
type class func(*event.Object) string

func byKind(o *event.Object) string { return o.Group + "/" + o.Kind }

// byAPI puts Roles with ClusterRoles, and Deployments with DaemonSets.
func byAPI(o *event.Object) string { return o.Group }

// part returns a key that is equal for groups that do the same, to the same class
// of object, after the same groups.
func (g *group) part(class class, after []*group) string {
	step := g.steps[0]
	if step.Object == nil {
		return fmt.Sprint(step.ID)
	}
	numbers := make([]int, len(after))
	for i, other := range after {
		numbers[i] = other.number
	}
	return fmt.Sprintf("%q %q %q %t %v", step.Action, step.Change, class(step.Object), g.awaited, numbers)
}

// maxMerged bounds the cubic work of merging. Only hundreds of hand-written
// dependencies leave more groups, and no merging would make those readable.
const maxMerged = 300

// merge joins groups that differ only in the quick writes that they follow. What
// a reader wants from a plan is which waits hold what back.
func merge(groups []*group, class class) []*group {
	for len(groups) <= maxMerged {
		keep, drop := mergeable(groups, class)
		if keep == nil {
			break
		}
		keep.absorb(drop)
		groups = slices.DeleteFunc(groups, func(g *group) bool { return g == drop })
		for _, g := range groups {
			g.needs.addAll(keep, g.needs[drop])
			delete(g.needs, drop)
		}
		groups = arrange(groups)
	}
	return groups
}

// mergeable returns two groups that play the same part. Neither follows the
// other, so joining them makes no cycle.
func mergeable(groups []*group, class class) (keep, drop *group) {
	byKey := map[string][]*group{}
	for i, g := range groups {
		key := g.part(class, filter(groups[:i], func(other *group) bool { return other.slow() && g.follows(other) }))
		for _, earlier := range byKey[key] {
			if !g.follows(earlier) {
				return earlier, g
			}
		}
		byKey[key] = append(byKey[key], g)
	}
	return nil, nil
}
