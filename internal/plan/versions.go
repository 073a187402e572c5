package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Migration rewrites a CRD's objects in one version, and removes others.
type Migration struct {
	To     string
	Remove []string
	// Relabel lists versions that stay served, but that managedFields should no longer name.
	Relabel []string
	// Unwire ends conversion as well.
	Unwire bool
	// AcceptDataLoss is the option of that name, for a migration outside any bundle.
	AcceptDataLoss bool
	// Verified is true if what the objects would lose has been judged already.
	Verified bool
}

// Definitions returns an item's CRD as it is and as it is declared, or nils
// unless the item is a CRD that exists and may change.
func (p *Planner) Definitions(item *Item) (live, desired *crd.Definition) {
	if !wiring.Is(item.ID, kinds.CRD) || item.CreateOnly {
		return nil, nil
	}
	object := p.Live(item.ID)
	if sharing := p.sharingOf(item, object); sharing == usesInstalled || sharing == notShared && p.AppliedAsDeclared(item, object) && !p.drifted(item, object) {
		return nil, nil
	}
	if live, desired = readCRD(object), readCRD(item.Content()); live == nil || desired == nil {
		return nil, nil
	}
	return live, desired
}

// migration returns what has to happen before live can become desired. Its To
// is empty if they have no version in common.
func migration(live, desired *crd.Definition) (m Migration, needed bool) {
	kept := func(name string) bool { _, ok := desired.Version(name); return ok }
	for _, name := range slices.Concat([]string{desired.Storage(), live.Storage()}, live.Served()) {
		if version, _ := live.Version(name); m.To == "" && kept(name) && (version.Served || version.Storage) {
			m.To = name
		}
	}
	for _, version := range live.Versions {
		if !kept(version.Name) {
			m.Remove = append(m.Remove, version.Name)
		}
	}
	unconverted := live.Converts && !desired.Converts && slices.ContainsFunc(live.Stored, func(name string) bool { return name != m.To })
	return m, len(m.Remove) > 0 || unconverted
}

// Migration returns what a migrate step does to a live CRD. A CRD that is not
// declared is one that stays behind, and is left readable without its webhook.
func (p *Planner) Migration(id manifest.ID, object *unstructured.Unstructured) Migration {
	live := readCRD(object)
	item := p.byID[id]
	// Another bundle may have come to need the versions since the plan was made.
	if live == nil || item != nil && p.UsesInstalled(item, object) || item == nil && p.leavesToOthers(object) {
		return Migration{}
	}
	if item != nil {
		desired := readCRD(item.Content())
		m, _ := migration(live, desired)
		// Each edit of a CRD refills the server's cache, so one edit does both.
		m.Unwire = !desired.Converts && len(live.Versions)-len(m.Remove) == 1
		return m
	}
	m := Migration{To: live.Readable().Version, Unwire: true}
	for _, version := range live.Versions {
		if version.Name != m.To && !crd.SameSchemas(live) {
			m.Remove = append(m.Remove, version.Name)
		}
	}
	return m
}

// addVersionChange orders a CRD's change by its direction. Removed versions go
// while the old backend still converts; added ones come when only the new one runs.
func (p *builder) addVersionChange(item *Item) {
	live, desired := p.Definitions(item)
	if live == nil || !p.changes(item.ID) {
		return
	}
	id := item.ID
	if p.staged(item, live, desired) {
		p.addStages(item)
	}
	first := p.writing(id)
	if step := p.addMigration(item); step != nil {
		first.need(step, wiring.Phase, "the objects of "+id.Name+" stored in a version that stays")
		p.beforeReplacing(step)
		first = step
	}
	if p.Snapshot.Audits[id].Failure != "" || !p.Converts(id) {
		check := p.add(id, event.ActionCheck, "check the objects of "+id.Name+" against the new schema")
		first.need(check, wiring.Phase, "the objects of "+id.Name+" checked against the new schema")
		p.afterWebhookAnswers(check)
	}
	p.addRoundTrip(item, live, desired)
	if live.Converts && !desired.Converts && p.Converts(id) {
		for _, workload := range p.replaces(wiring.Endpoints(p.Live(id))[0]) {
			p.writing(workload).need(p.writing(id), wiring.Upgrade, id.String()+" without conversion, which the new pods may not offer")
		}
	}
}

// addMigration returns nil for a CRD that needs none.
func (p *builder) addMigration(item *Item) *node {
	live, desired := p.Definitions(item)
	m, needed := migration(live, desired)
	if !needed {
		return nil
	}
	words := "store the objects of " + item.ID.Name + " as " + m.To
	if migrationConverts(live, m) {
		words = "check that the objects of " + item.ID.Name + " lose nothing in " + m.To + ", store them as " + m.To
	}
	if len(m.Remove) > 0 {
		words += ", and remove " + strings.Join(m.Remove, ", ")
	}
	return p.add(item.ID, event.ActionMigrate, words)
}

func (p *builder) staged(item *Item, live, desired *crd.Definition) bool {
	if !desired.Converts {
		return false
	}
	e := wiring.Endpoints(item.Content())[0]
	current, wired := p.liveEndpoint(e)
	adds := slices.ContainsFunc(desired.Served(), func(name string) bool { return !slices.Contains(live.Served(), name) })
	return adds || movesStorage(live, desired) || !wired || !current.SameTarget(e)
}

func (p *builder) addStages(item *Item) {
	id, e := item.ID, wiring.Endpoints(item.Content())[0]
	wire := p.add(id, event.ActionWire, "give "+id.String()+" its conversion webhook")
	serve := p.add(id, event.ActionServe, "serve the new versions of "+id.Name)
	probe := p.add(id, event.ActionProbe, "probe "+e.String())
	p.afterBackend(wire, e, true, "which converts the new versions")
	serve.need(wire, wiring.Phase, e.String()+" wired")
	probe.need(serve, wiring.Phase, "the new versions of "+id.Name+" served")
	p.Step(id, event.ActionApply).need(probe, wiring.Phase, e.String()+" proven")
	p.afterBackend(p.Step(id, event.ActionApply), e, false, "which converts the new versions")
}

// beforeReplacing runs a migration while the old backend converts, or, if that
// is dead already, once the bundle has brought up another.
func (p *builder) beforeReplacing(step *node) {
	if !p.Converts(step.ID) {
		p.afterWebhookAnswers(step)
		return
	}
	for _, e := range wiring.Endpoints(p.Snapshot.Live[step.ID]) {
		for _, id := range append(p.replaces(e), e.Service) {
			if p.changes(id) {
				p.writing(id).need(step, wiring.Upgrade, "the objects of "+step.ID.Name+" migrated while the old pods still convert them")
			}
		}
	}
}

// afterWebhookAnswers waits for the declared webhook too, which may be at another address.
func (p *builder) afterWebhookAnswers(step *node) {
	for _, e := range slices.Concat(wiring.Endpoints(p.Snapshot.Live[step.ID]), wiring.Endpoints(p.World.Object(step.ID))) {
		step.need(p.writing(e.Service), wiring.Upgrade, e.Service.String()+", without which the objects cannot be read")
		for _, backend := range p.World.Backends(e) {
			step.need(p.ready(backend.ID), wiring.Upgrade, backend.ID.String()+", without which the objects cannot be read")
		}
	}
}

// Converts reports whether a live CRD's webhook looks able to answer. One that
// is not the bundle's is taken to, unless it was seen to fail.
func (p *Planner) Converts(id manifest.ID) bool {
	for _, e := range wiring.Endpoints(p.Snapshot.Live[id]) {
		if p.Snapshot.Audits[id].Failure != "" {
			return false
		}
		owner := p.responsible(e.Service)
		if owner.byID[e.Service] == nil && owner.records[e.Service] == nil {
			continue
		}
		for _, live := range owner.sortedLive(wiring.RunsPods) {
			if hasReadyPod(live) && wiring.Selects(p.Live(e.Service), wiring.ReadWorkload(live)) {
				return true
			}
		}
		return false
	}
	return true
}

// Migrate returns the plan that migrates CRDs, outside any bundle.
func Migrate(names []string, m Migration) *Plan {
	p := NoBundle(nil).newBuilder()
	for _, name := range names {
		p.add(wiring.IDOf(kinds.CRD, "", name), event.ActionMigrate, "migrate the objects of "+name).Migration = &m
	}
	p.sort()
	return p.finish()
}
