package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// The rules in this file let go of a bundle, and leave its objects running.

// BuildRelease makes the plan that takes Slipway's marks off the bundle's objects, once Helm has the records of any releases.
func (p *Planner) BuildRelease() *Plan {
	b := p.newBuilder()
	if cause := b.notTheBundlesNamespace(); cause != nil {
		b.refuse(cause)
	}
	b.checkEarlierRelease()
	nextOwners, recorded := map[manifest.ID]claim.NextOwner{}, b.gate("Helm's release is recorded")
	if p.Options.ToHelm && p.revision.Number > 0 {
		b.addHelmReleases(nextOwners, recorded)
	}
	for _, id := range slices.SortedFunc(maps.Keys(p.records), manifest.ID.Compare) {
		if step := b.addUnmark(p.records[id], nextOwners); len(recorded.Needs) > 0 {
			step.need(recorded, wiring.Phase, "Helm's record of the release")
		}
	}
	b.Steps = slices.DeleteFunc(b.Steps, func(step *node) bool { return step == recorded && len(step.Needs) == 0 })
	b.sort()
	plan := b.finish()
	plan.BacksUp = slices.ContainsFunc(plan.Steps, func(step *Step) bool { return step.Action == event.ActionDelete })
	return plan
}

// releasedTo returns what the inventory notes of a release that is under way.
func (p *Planner) releasedTo() state.Recipient {
	if p.Options.ToHelm {
		return state.Helm
	}
	return state.Nobody
}

// checkEarlierRelease finds an interrupted release that had another recipient.
func (p *builder) checkEarlierRelease() {
	for _, record := range p.records {
		switch earlier := record.ReleasedTo; {
		case earlier == "" || record.Hook || record.Retained || earlier == p.releasedTo():
			continue
		case earlier == state.Helm:
			p.warn(&event.Cause{ID: "release-unfinished", Message: "an earlier run began to hand the bundle to Helm, which may have a release that lists its objects", Fix: "check with " + advice.Helm.Quoted("list --all-namespaces")})
		default:
			p.refuse(&event.Cause{
				ID: "release-unfinished", Message: "an earlier run began to release the bundle without Helm",
				Fix: "finish that with " + advice.Slipway.Quoted("release "+p.Bundle.Name) + ", or first apply the bundle again",
			})
		}
		return
	}
}

// Releases reports whether a live object, which may be nil, is the bundle's to let go of. An interrupted run may have unmarked it.
func (p *Planner) Releases(id manifest.ID, live *unstructured.Unstructured) bool {
	record := p.records[id]
	if live == nil || record == nil || record.Orphan || len(p.otherUsers(live)) > 0 {
		return false
	}
	return p.marked(live) || (record.ReleasedTo != "" || !ours(live).none()) && record.UID == live.GetUID() && !p.listed(live) && wiring.Label(live, manifest.BundleLabel) == ""
}

// LeavesShared returns the marks that take the bundle off a CRD which is not its alone, and false for any other object.
func (p *Planner) LeavesShared(id manifest.ID, live *unstructured.Unstructured) (Marks, bool) {
	if !p.leavesToOthers(live) {
		return Marks{}, false
	}
	return p.Leave(p.records[id], live), true
}

// addUnmark returns nil for an object that is gone, or is no longer the bundle's.
func (p *builder) addUnmark(record *state.Record, nextOwners map[manifest.ID]claim.NextOwner) *node {
	id, live := record.ID, p.Snapshot.Live[record.ID]
	switch {
	case p.Snapshot.Unreadable[id] != "" && !record.Orphan:
		p.refuse(p.cause("unreadable", id, "cannot be read, so Slipway cannot remove its label and annotations from it: "+p.Snapshot.Unreadable[id], advice.Slipway.Quoted("doctor")+" says what is broken"))
		return nil
	case p.leavesToOthers(live):
		step := p.add(id, event.ActionUnmark, "remove the bundle from the users of "+id.String())
		step.Change = event.Update
		return step
	case !p.Releases(id, live):
		return nil
	case webhook.Unfinished(live):
		p.refuse(p.cause("webhook-unfinished", id, "has temporary changes from a run that did not finish, and they would stay for good", "first run "+advice.Slipway.Quoted("repair")+", or apply the bundle again"))
	}
	step := p.add(id, event.ActionUnmark, "remove Slipway's labels from "+id.String())
	step.Change = event.Update
	switch nextOwner, inRelease := nextOwners[id]; {
	case inRelease:
		step.NextOwner, step.Summary = nextOwner, "hand "+id.String()+" over to "+nextOwner.Release.String()
	case p.Options.ToHelm && record.Hook:
		step.NextOwner = claim.ToHelmHook
	default:
		step.NextOwner = claim.ToKubectl
	}
	return step
}
