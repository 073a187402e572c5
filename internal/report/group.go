package report

import (
	"cmp"
	"maps"
	"math/big"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
)

// A group is a set of steps that play the same part in a plan.
type group struct {
	// number is how the picture refers to the group. A group comes after those that it needs.
	number int
	steps  []*event.Step
	// awaited is true when each step is followed by a wait for its own object, which is not shown apart.
	awaited bool
	needs   reasons
	// before has the bit of every group that this one follows, directly or not.
	before *big.Int
}

// reasons says why each group is needed. The nil group stands for the cluster.
type reasons map[*group]map[string]bool

func (r reasons) add(g *group, why string) {
	if r[g] == nil {
		r[g] = map[string]bool{}
	}
	r[g][why] = true
}

func (r reasons) addAll(g *group, whys map[string]bool) {
	for why := range whys {
		r.add(g, why)
	}
}

// groups returns the needed groups, in order.
func (r reasons) groups() []*group {
	groups := slices.DeleteFunc(slices.Collect(maps.Keys(r)), func(g *group) bool { return g == nil })
	slices.SortFunc(groups, func(a, b *group) int {
		// Two can share a number while arrange is renumbering them.
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.steps[0].ID, b.steps[0].ID))
	})
	return groups
}

// of returns the reasons for needing g, the shortest first.
func (r reasons) of(g *group) []string {
	return slices.SortedFunc(maps.Keys(r[g]), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
}

// absorb takes over the steps and needs of other.
func (g *group) absorb(other *group) {
	g.steps = append(g.steps, other.steps...)
	for to, whys := range other.needs {
		g.needs.addAll(to, whys)
	}
}

func (g *group) follows(other *group) bool { return g.before.Bit(other.number) == 1 }

// slow reports whether the group can keep others waiting.
func (g *group) slow() bool { return g.awaited || waits(g.steps[0]) }

// waits reports whether a step only watches or asks, and changes nothing.
func waits(step *event.Step) bool {
	return slices.Contains([]event.Action{event.ActionWait, event.ActionProbe, event.ActionDrain, event.ActionCheck, event.ActionRoundTrip}, step.Action)
}

// arrange puts each group after those that it needs, and numbers them.
func arrange(groups []*group) []*group {
	arranged := make([]*group, 0, len(groups))
	placed := map[*group]bool{}
	var place func(g *group)
	place = func(g *group) {
		if placed[g] {
			return
		}
		placed[g], g.before = true, new(big.Int)
		for _, to := range g.needs.groups() {
			place(to)
			g.before.Or(g.before, to.before).SetBit(g.before, to.number, 1)
		}
		arranged = append(arranged, g)
		g.number = len(arranged)
	}
	for _, g := range groups {
		place(g)
	}
	return arranged
}

// dropImplied removes the needs that another need of the group already follows.
func (g *group) dropImplied() {
	implied := new(big.Int)
	needed := g.needs.groups()
	for _, to := range needed {
		implied.Or(implied, to.before)
	}
	for _, to := range needed {
		if implied.Bit(to.number) == 1 {
			delete(g.needs, to)
		}
	}
}
