package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A webhook that moves to a path which the old pods do not serve can move only after the rollout. If the new pods
// do not serve the old path either, no order keeps it answering: one Service leads to both. The run can only be quick.

// addPathChanges warns of such webhooks, and has the wait for the old pods watch their old paths.
func (p *builder) addPathChanges() {
	for id, live := range p.sortedLive(wiring.Registers) {
		var late []wiring.Endpoint
		for _, old := range webhook.Endpoints(live) {
			if !p.leavesPath(old) {
				continue
			}
			// A run that was killed may have replaced the pods already.
			for _, backend := range p.World.Backends(old) {
				if drain := p.Step(backend.ID, event.ActionDrain); drain != nil && old.FailClosed {
					drain.OldPaths = append(drain.OldPaths, old)
				}
			}
			if len(p.replaces(old)) > 0 && !p.reroutes(old) {
				late = append(late, old)
			}
		}
		if len(late) == 0 {
			continue
		}
		cause := p.PathChange(late[0])
		if len(late) > 1 {
			cause.Evidence = []string{"the same for " + count(len(late)-1, "more webhook") + " of " + id.Name}
		}
		p.warn(cause)
	}
}

// leavesPath reports whether a live webhook's work goes to another path behind the same Service.
func (p *builder) leavesPath(old wiring.Endpoint) bool {
	if !p.changes(old.Owner) && p.byID[old.Owner] != nil || webhook.Limited(old) {
		return false
	}
	successors := slices.DeleteFunc(slices.Clone(p.World.Whole().Endpoints()), func(e wiring.Endpoint) bool {
		return e.Role != old.Role || e.Service != old.Service || !e.Overlaps(old)
	})
	return len(successors) > 0 && !slices.ContainsFunc(successors, func(e wiring.Endpoint) bool { return e.Path == old.Path })
}

// reroutes reports whether a step tries to move a live webhook before the rollout. That step warns if it cannot.
func (p *builder) reroutes(old wiring.Endpoint) bool {
	step := p.Step(old.Owner, event.ActionReroute)
	return step != nil && slices.ContainsFunc(p.Reroutes(step.Item, p.Live(old.Owner)), func(r Reroute) bool { return r.Replaces.Name == old.Name })
}

// PathChange is the warning for a live webhook that keeps its path until new pods have replaced the old ones.
func (p *Planner) PathChange(old wiring.Endpoint) *event.Cause {
	effect := "fail"
	if !old.FailClosed {
		effect = "skip it"
	}
	return p.cause(event.IDWebhookPathChanged, old.Owner,
		fmt.Sprintf("changes the path of webhook %s, which can be done only after the rollout: if the new pods no longer serve %s, the writes that the webhook matches %s until then",
			old.Name, cmp.Or(old.Path, "/"), effect),
		"upgrade at a quiet time, or through a release that serves both paths")
}

// LeadsToNewPaths reports whether a step is on the way to putting changed webhooks in force. A CRD's
// last write is not: it moves storage, and reads would fail if an old pod were then asked to convert.
func (s *Step) LeadsToNewPaths() bool {
	switch s.Action {
	case event.ActionRoundTrip, event.ActionWire:
		return true
	case event.ActionProbe:
		return wiring.Registers(s.ID) || wiring.Is(s.ID, kinds.CRD)
	}
	return s.Action == event.ActionApply && wiring.Registers(s.ID)
}
