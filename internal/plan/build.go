package plan

import (
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Build makes the plan of a bundle on its own.
func (p *Planner) Build() *Plan { return p.build().finish() }

func (p *Planner) build() *builder { return NewPlatform(p).build()[0] }

// addItems adds the steps that write and await the declared objects.
func (p *builder) addItems() {
	for _, item := range p.items {
		p.addItem(item)
	}
	orphans := p.recordedOrphans()
	for _, item := range p.items {
		p.addAdoption(item)
		p.addRecreation(item, orphans[item])
	}
}

// addUpgradeOrder adds the steps that keep APIs answering while they change.
func (p *builder) addUpgradeOrder() {
	for _, item := range p.items {
		p.addRerouting(item)
		p.addVersionChange(item)
		p.addTrust(item)
		p.addEndpoints(item)
		p.orderService(item)
	}
}

// addPhases adds what comes before, between and after the writes.
func (p *builder) addPhases() {
	p.addWaves()
	p.addHooks()
	p.addHelmRetirement()
	p.addRemovals()
	p.addEarlyDeletions()
	p.orderAllocations()
	for _, item := range p.items {
		p.addExpansions(item)
		p.addReplacements(item)
	}
	p.addRelaxations()
	p.addPathChanges()
}

func (p *builder) addItem(item *Item) {
	change := p.Decide(item, p.Live(item.ID))
	unreadable := p.Snapshot.Unreadable[item.ID] != ""
	if change == event.Create && item.Unknown || unreadable {
		change = event.Deferred
	}
	apply := p.add(item.ID, event.ActionApply, summary(item, change))
	apply.Change = change
	if p.addSharing(apply); item.Unknown {
		p.explainUnknown(apply)
	}
	if live := p.Snapshot.Live[item.ID]; p.holdsUpNamespace(item.ID) && p.owns(item.ID, live) {
		removal := p.add(item.ID, event.ActionDelete, "delete "+item.ID.String()+", which blocks the deletion of its backend's namespace")
		removal.Change, removal.Record = event.Delete, p.records[item.ID]
		apply.need(removal, wiring.Phase, item.ID.String()+" deleted first, because its backend's namespace is terminating")
	}
	if p.Health.Reports(item.ID) || wiring.IsAdmissionPolicy(item.ID) && apply.Writes() {
		wait := p.add(item.ID, event.ActionWait, "wait until "+item.ID.String()+" "+readyWords(item.ID))
		wait.need(apply, wiring.Phase, item.ID.String()+" written")
		if wait.DeletesIfFailed = item.Hook != nil && item.Hook.DeleteOnFailure; wait.DeletesIfFailed {
			wait.Summary += ", and delete it if it fails"
		}
	}
}

func summary(item *Item, change event.Change) string {
	switch {
	case change == event.Unchanged:
		return item.ID.String() + " is unchanged"
	case change == event.Deferred && item.Unknown:
		return "apply " + item.ID.String() + " once the API server knows its kind"
	case change == event.Deferred:
		return "apply " + item.ID.String() + " once it can be read"
	case item.CreateOnly:
		return "create " + item.ID.String() + " unless it exists"
	}
	return string(change) + " " + item.ID.String()
}

func readyWords(id manifest.ID) string {
	switch {
	case wiring.Is(id, kinds.CRD):
		return "is established"
	case wiring.IsAdmissionPolicy(id):
		return "is loaded by the API server"
	case wiring.Is(id, kinds.Job):
		return "has finished"
	case wiring.Is(id, kinds.Deployment, kinds.DaemonSet, kinds.StatefulSet):
		return "has rolled out"
	}
	return "is ready"
}

// admissionGrace is long, since an object that goes ahead skips its webhook, and a backend may only be slow.
const admissionGrace = 45 * time.Second

func (p *builder) addNeed(n wiring.Need) {
	from, to := p.approaching(n.From), p.reaching(n.To)
	if from != nil && to == nil && n.Tier == wiring.DependsOn && p.World.Object(n.To.ID) == nil {
		to = p.add(n.To.ID, event.ActionWait, "wait until "+n.To.ID.String()+", which is not in the bundle, is ready")
	}
	need := edge{Step: to, Reason: n.Reason, Unless: n.Unless, tier: n.Tier}
	if need.admission() {
		need.Grace = admissionGrace
	}
	from.needUnless(need)
}
