package plan

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A use is the need of one object for another, with the bundles that they belong to.
type use struct {
	wiring.Need
	user, provider *Planner
}

// essential reports whether the user's object cannot work without the provider's. That a webhook
// happens to match it, or that some controller's roles cover it, only decides the order.
func (u use) essential() bool { return u.Tier == wiring.Structure || u.Tier == wiring.DependsOn }

// uses returns the needs between the bundles' objects as they are in the cluster.
func uses(planners []*Planner) (found []use) {
	var objects []*unstructured.Unstructured
	owners := map[manifest.ID]*Planner{}
	for _, p := range planners {
		for id, live := range p.sortedLive(func(id manifest.ID) bool { return p.records[id] != nil }) {
			if p.marked(live) {
				objects, owners[id] = append(objects, live), p
			}
		}
	}
	for _, need := range wiring.New(objects, planners[0].Snapshot.Catalog, nil).Uses() {
		if u := (use{need, owners[need.From.ID], owners[need.To.ID]}); u.provider != nil {
			found = append(found, u)
		}
	}
	return found
}

// orderRemovals removes nothing of one bundle while an object of another may still need it.
func (bs builders) orderRemovals() {
	if len(bs) == 1 || !slices.ContainsFunc(bs, func(b *builder) bool { return b.Removes() }) {
		return
	}
	type pair struct{ user, provider *builder }
	ordered := map[pair]bool{}
	order := func(user, provider *builder, essential bool) {
		was, known := ordered[pair{user, provider}]
		if !known {
			provider.followStages(user)
		}
		if essential && !was {
			provider.outlast(user)
		}
		ordered[pair{user, provider}] = was || essential
	}
	for _, u := range uses(bs[0].platform.planners) {
		user, provider := bs[0].builders[u.user], bs[0].builders[u.provider]
		if deletion := provider.Step(u.To.ID, event.ActionDelete); user != provider && deletion != nil && deletion.Record != nil {
			deletion.need(user.Step(u.From.ID, event.ActionDelete), wiring.Preferred, u.From.ID.String()+" deleted first, because it refers to this object")
			if user.changes(u.From.ID) && u.essential() {
				deletion.need(user.ready(u.From.ID), wiring.Preferred, u.From.ID.String()+" updated first, because it refers to this object")
			}
			order(user, provider, u.essential())
		}
	}
	for _, b := range bs {
		for _, provider := range b.dependencies() {
			order(b, provider, true)
		}
		b.leaveSharedLast()
	}
}

// followStages starts no stage of a removal before another bundle is done with the earlier stages of its own.
func (p *builder) followStages(user *builder) {
	var previous *node
	for at, steps := range p.stages {
		for _, step := range steps {
			step.need(previous, wiring.Structure, "in bundle "+user.Bundle.Name+", "+summaryOf(previous))
		}
		previous = cmp.Or(user.stageGates[at], previous)
	}
}

// outlast deletes a bundle only once another is gone. Where two need each other, the order of their stages is what remains.
func (p *builder) outlast(user *builder) {
	if p.Options.Operation != Delete {
		return
	}
	var last *node
	for _, gate := range user.stageGates {
		last = cmp.Or(gate, last)
	}
	for _, step := range p.Steps {
		if step.Writes() {
			step.need(last, wiring.Wave, "bundle "+user.Bundle.Name+" deleted first, because it needs this one")
		}
	}
}

// leaveSharedLast lets the bundle whose label a shared CRD bears delete it, after the others have left it.
func (p *builder) leaveSharedLast() {
	for _, record := range p.stale {
		if live := p.Snapshot.Live[record.ID]; live != nil && p.marked(live) {
			for _, other := range p.removers(record.ID) {
				p.followStages(p.builders[other])
				p.Step(record.ID, event.ActionDelete).need(p.builders[other].Step(record.ID, event.ActionDelete), wiring.Structure, "bundle "+other.Bundle.Name+" no longer using it")
			}
		}
	}
}

// NeededByOthers is orderRemovals for bundles that run one at a time. It returns the objects of a prune that have to
// stay until some other bundles have run, and the names of those. drops reports whether one of them is to prune an object too.
func (p *Planner) NeededByOthers(others []*Planner, drops func(bundle string, id manifest.ID) bool) (needed map[manifest.ID]bool, users []string) {
	// A prune that looks like a mistake has to be judged, and refused, as a whole.
	if len(others) == 0 || !p.Options.AllowShrink && p.largeShrink(p.undeclared()) != nil {
		return nil, nil
	}
	pruned, needs := map[manifest.ID]bool{}, map[manifest.ID][]manifest.ID{}
	for _, record := range p.stale {
		// A dead webhook may be what keeps the others from finishing.
		pruned[record.ID] = !record.Retained && !p.callsOnlyDeadBackends(p.Snapshot.Live[record.ID])
	}
	var queue []manifest.ID
	for _, u := range uses(append([]*Planner{p}, others...)) {
		switch {
		case u.provider != p || !pruned[u.To.ID]:
		case u.user == p:
			needs[u.From.ID] = append(needs[u.From.ID], u.To.ID)
		case u.essential() || drops(u.user.Bundle.Name, u.From.ID):
			queue, users = append(queue, u.To.ID), appendNew(users, u.user.Bundle.Name)
		}
	}
	// What stays has to go on working.
	for needed = map[manifest.ID]bool{}; len(queue) > 0; queue = queue[1:] {
		if id := queue[0]; !needed[id] {
			needed[id], queue = true, append(queue, needs[id]...)
		}
	}
	return needed, users
}

// CheckDependents refuses the deletion of bundles that some of those which stay cannot work without.
// The planners of the latter need only their objects in the cluster.
func CheckDependents(going, staying []*Planner) map[string][]event.Cause {
	reasons := map[*Planner]map[string][]string{}
	note := func(provider, user *Planner, reason string) {
		if reasons[provider] == nil {
			reasons[provider] = map[string][]string{}
		}
		reasons[provider][user.Bundle.Name] = appendNew(reasons[provider][user.Bundle.Name], reason)
	}
	for _, u := range uses(slices.Concat(going, staying)) {
		// A Namespace that holds another bundle's objects stays, and so does a CRD for its other users.
		stays := wiring.Is(u.To.ID, kinds.Namespace) || len(u.provider.otherUsers(u.provider.Snapshot.Live[u.To.ID])) > 0
		if u.essential() && !stays && slices.Contains(going, u.provider) && slices.Contains(staying, u.user) {
			note(u.provider, u.user, u.From.ID.String()+" needs "+u.Reason)
		}
	}
	refusals := map[string][]event.Cause{}
	for _, provider := range going {
		for _, user := range staying {
			if slices.Contains(user.Options.DependsOn, provider.Bundle.Name) {
				note(provider, user, "its dependsOn names "+provider.Bundle.Name)
			}
			if why := reasons[provider][user.Bundle.Name]; len(why) > 0 {
				refusals[provider.Bundle.Name] = append(refusals[provider.Bundle.Name], event.Cause{
					ID: "needed-by-other", Message: "bundle " + user.Bundle.Name + " needs bundle " + provider.Bundle.Name, Evidence: why[:min(len(why), fewNames)],
					Fix: "delete " + user.Bundle.Name + " first, or " + advice.Pass(advice.IgnoreDependents),
				})
			}
		}
	}
	return refusals
}
