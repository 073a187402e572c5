package agent

import (
	"crypto/sha256"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// optionalWait is how long a bundle waits for what it may be able to do without.
const optionalWait = 45 * time.Second

// milestones say how far a bundle has got, as the others need to know it. The leader's lock guards it.
type milestones struct {
	// plannedFor is the digest of the state that was last planned, and outstanding
	// counts the steps of that plan which have yet to bring an object to a state.
	plannedFor  [sha256.Size]byte
	outstanding map[wiring.Node]int
	// worksAt is the digest of the state that the last run brought to work, or zero.
	worksAt [sha256.Size]byte
	// installed is true once a run of the bundle is known to have converged.
	installed bool
	// activeUntil is how long its latest step counts as work in progress.
	activeUntil time.Time

	// awaited holds the prerequisites of each step that its last plan left out, and awaitedSince when the first plan of this state was made.
	awaited      [][]plan.Prerequisite
	awaitedSince time.Time
}

// Planned starts the count of what other bundles may wait for.
func (a *attempt) Planned(install bool, outstanding map[int]wiring.Node) {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	if a.plannedFor != a.target.digest {
		a.awaitedSince = time.Now()
	}
	a.steps, a.awaited = outstanding, nil
	a.plannedFor, a.outstanding, a.installed = a.target.digest, map[wiring.Node]int{}, !install
	for _, n := range outstanding {
		a.outstanding[n]++
	}
	a.leader.wakeWaiting()
}

// finished notes that a step is done. With whole, so are the later steps of its object.
func (a *attempt) finished(step *event.Step, whole bool) {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	n, counted := a.steps[step.ID-1]
	if !counted {
		return
	}
	delete(a.steps, step.ID-1)
	a.outstanding[n]--
	for ; whole && n.State <= wiring.Answers; n.State++ {
		delete(a.outstanding, n)
	}
	if !whole && a.why != drifted {
		a.noteActivity(n.State == wiring.Ready && wiring.RunsPods(n.ID))
	}
	a.leader.wakeWaiting()
}

// Awaits says what a step has to wait for in another bundle, or returns "".
func (a *attempt) Awaits(n wiring.Node) string {
	needs := a.needs()[n]
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	// A bundle that is still being read may bring the object's kind, and a webhook that has to see it.
	for _, other := range a.leader.bundles {
		if other != a.bundle && !kinds.Builtin(n.ID.Group) && (other.desired == nil || other.desired.fetching) {
			needs = append(slices.Clip(needs), plan.Prerequisite{Bundle: other.Name, Node: n, Reason: "its sources, which may define its kind and are still being read"})
		}
	}
	// The run's own graph has what it needs of its linked bundles.
	needs = slices.DeleteFunc(slices.Clone(needs), func(need plan.Prerequisite) bool { return a.joint.has(need.Bundle) })
	i := slices.IndexFunc(needs, a.waitsFor)
	if i < 0 {
		return ""
	}
	if a.awaited = append(a.awaited, needs); needs[i].Node == (wiring.Node{}) {
		return "it needs " + needs[i].Reason
	}
	return "it needs something from bundle " + needs[i].Bundle + ": " + needs[i].Reason
}

// waitsFor reports whether a prerequisite still holds the bundle up. The caller holds the leader's lock.
func (b *bundle) waitsFor(need plan.Prerequisite) bool {
	other := b.leader.bundles[need.Bundle]
	switch {
	case other == nil:
		return false
	case other.Suspend:
		// To suspend a bundle that fails must not let loose those that depend on it.
		said := b.leader.statusWriter.get(other.Name)
		return need.Node == wiring.Node{} && said.ReadyCommit != said.Commit
	case need.Node == wiring.Node{}:
		// A chart is rendered again once its dependency works, since it may look up what that has made.
		return !other.works() || b.pending() || b.desired.digest != b.plannedFor
	case other.reached(need.Node):
		return false
	// A tenant could declare what it may not write, and hold others up for good. And an
	// upgrade has an order of its own, in which two bundles might each wait for the other.
	case need.Required && other.Account() == "" && (!need.Mutual || !other.installed && !b.installed):
		return true
	}
	return time.Since(b.awaitedSince) < optionalWait && b.leader.statusWriter.get(other.Name).State != event.SyncFailing
}

// works reports whether the bundle's latest state has been applied, and works. The caller holds the leader's lock.
func (b *bundle) works() bool { return b.desired != nil && !b.fresh && b.worksAt == b.desired.digest }

// reached reports whether the plan of the bundle's latest state has nothing left to do before a node. The caller holds the leader's lock.
func (b *bundle) reached(n wiring.Node) bool {
	for ; n.State >= wiring.Exists; n.State-- {
		if b.outstanding[n] > 0 {
			return false
		}
	}
	return b.desired != nil && !b.fresh && b.plannedFor == b.desired.digest
}

// awaits reports whether the last plan left steps out, and whether one of them could run now.
func (b *bundle) awaits() (some, due bool) {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	return len(b.awaited) > 0, slices.ContainsFunc(b.awaited, func(needs []plan.Prerequisite) bool { return !slices.ContainsFunc(needs, b.waitsFor) })
}

// noteResult tells the bundles that depend on this one how its run has ended.
func (b *bundle) noteResult(v *runResult) {
	b.leader.mu.Lock()
	defer b.leader.mu.Unlock()
	before := b.worksAt
	if b.worksAt = [sha256.Size]byte{}; v.works {
		b.worksAt, b.installed = v.digest, true
	}
	for _, other := range b.leader.bundles {
		if v.works && before != v.digest && slices.Contains(other.DependsOn, b.Name) && other.desired != nil && other.desired.rendersChart {
			other.ask()
		}
	}
	b.leader.wakeWaiting()
}

// wakeWaiting has the bundles that wait for others look again. The caller holds the leader's lock.
func (t *leader) wakeWaiting() {
	for _, b := range t.bundles {
		if len(b.awaited) > 0 {
			b.wake.raise()
		}
	}
}

// asWaiting turns the outcomes that have one of some causes into plain waits, one for each message.
func asWaiting(outcomes []event.Outcome, waits func(event.Cause) bool) (rest []event.Outcome) {
	var waiting []event.Outcome
	said := map[string]bool{}
	for _, o := range outcomes {
		if o.Cause == nil || !waits(*o.Cause) {
			rest = append(rest, o)
		} else if !said[o.Cause.Message] {
			if o.State == event.StateBlocked && o.Cause.Object != nil {
				o.Object = *o.Cause.Object
			}
			said[o.Cause.Message] = true
			waiting = append(waiting, event.Outcome{Object: o.Object, State: event.StateWaiting, Message: o.Cause.Message})
		}
	}
	return append(rest, waiting...)
}

func awaitsBundle(c event.Cause) bool { return c.ID == event.IDAwaitsBundle }
