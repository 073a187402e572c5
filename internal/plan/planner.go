package plan

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Planner knows a bundle, its records and their live objects. It says what else
// the snapshot needs, and builds the plan. Its rules also decide, during the run,
// what the plan had to leave open, such as an object that could not be read.
type Planner struct {
	Bundle   *Bundle
	Snapshot *Snapshot
	Options  Options
	// noWaitFor is that option, parsed.
	noWaitFor []wiring.Pattern
	// Health holds the option HealthCheckExprs, compiled.
	Health ready.Checks
	World  *wiring.World

	// platform and the planners of its other bundles are nil for a bundle that is planned alone.
	platform *Platform
	others   []*Planner
	// items are those of this run: without idle hooks, with implicit namespaces.
	items   []*Item
	byID    map[manifest.ID]*Item
	records map[manifest.ID]*state.Record
	stale   []*state.Record
	// spared are no longer declared either, but stay for a peer.
	spared []manifest.ID
	scaled map[manifest.ID]bool
	// declaredAs finds items by their live UIDs, since two API groups may serve one object.
	declaredAs func() map[types.UID]manifest.ID
	// ServicesToDelete returns the Services that the run deletes.
	ServicesToDelete func() []manifest.ID
	// intact holds the snapshot's CRDs that are as recorded. Many rules ask, and the proof hashes a whole schema.
	intact map[*unstructured.Unstructured]bool
	// claimsUsedWith and storesNaming find, for a Secret, the volume claims that it may open.
	claimsUsedWith func() map[manifest.ID][]string
	storesNaming   func() map[manifest.ID]manifest.ID
	// These are what several checks for mistakes ask. Each is worked out when the first does, once the snapshot is whole, and must not be changed.
	leaving         func() []*state.Record
	moves           func() map[manifest.ID]*Item
	namespacesInUse func() map[string]bool
	followSources   func() (sourceOf func(*state.Record) string, successors map[string]string)
	// recordedNamespace and takeovers are the inventory's.
	recordedNamespace string
	takeovers         []state.Release
	// undoing is true in a rollback, and in the run that finishes one.
	undoing bool
	// helmRecords holds the Secrets that the hand-over steps of a release create.
	helmRecords map[manifest.ID]*unstructured.Unstructured
	// revision is the latest that is recorded.
	revision state.Revision
	// addedReleases names the charts that an upgrade of the bundle installs.
	addedReleases []string
}

// Normalize returns records whose namespaces fit their kinds' scopes. A record
// that was written ahead of its kind holds a guess. The result may be the argument itself.
func Normalize(records []state.Record, catalog *kinds.Catalog) []state.Record {
	normal := true
	for i, record := range records {
		normal = normal && Scoped(record.ID, catalog) == record.ID && (i == 0 || records[i-1].ID.Compare(record.ID) < 0)
	}
	if normal {
		return records
	}
	records = slices.Clone(records)
	for i := range records {
		records[i].ID = Scoped(records[i].ID, catalog)
	}
	slices.SortStableFunc(records, func(a, b state.Record) int { return a.ID.Compare(b.ID) })
	return slices.CompactFunc(records, func(a, b state.Record) bool { return a.ID == b.ID })
}

// Scoped drops the namespace from the identity of an object whose kind has none.
func Scoped(id manifest.ID, catalog *kinds.Catalog) manifest.ID {
	if r, ok := catalog.Preferred(id.GroupKind()); ok && !r.Namespaced {
		id.Namespace = ""
	}
	return id
}

// NewPlanner starts a plan. It keeps its arguments, and changes none of them.
func NewPlanner(bundle *Bundle, inv state.Bundle, snapshot *Snapshot, options Options) *Planner {
	p := &Planner{
		Bundle: bundle, Snapshot: snapshot, Options: options,
		byID: make(map[manifest.ID]*Item, len(bundle.Items)), records: make(map[manifest.ID]*state.Record, len(inv.Records)),
	}
	for i, record := range inv.Records {
		p.records[record.ID] = &inv.Records[i]
	}
	p.declaredAs, p.ServicesToDelete = sync.OnceValue(p.itemsByUID), sync.OnceValue(p.servicesToDelete)
	p.claimsUsedWith, p.storesNaming = sync.OnceValue(p.indexClaimsBySecret), sync.OnceValue(p.indexStoresBySecret)
	p.leaving, p.moves = sync.OnceValue(p.findLeaving), sync.OnceValue(p.findMoves)
	p.namespacesInUse, p.followSources = sync.OnceValue(p.findNamespacesInUse), sync.OnceValues(p.findSources)
	p.recordedNamespace, p.takeovers, p.undoing = inv.Namespace, inv.Takeovers, undoing(inv, bundle, options)
	p.revision, p.intact = inv.Latest(), p.intactDefinitions()
	all := slices.Concat(bundle.Items, p.implicitNamespaces())
	p.World = wiring.New(contents(slices.DeleteFunc(slices.Clone(all), p.skips)), snapshot.Catalog, snapshot.NamespaceLabels())
	p.scaled = ScaleTargets(p.World.OfKind(kinds.Autoscaler))
	p.noWaitFor, _ = wiring.ParsePatterns(options.NoWaitFor) // the caller has checked them
	p.Health, _ = ready.Compile(options.HealthCheckExprs)    // and these
	p.Options.Operation = p.operation(inv)
	p.addedReleases = addedReleases(bundle, inv)
	hooks := p.runsHooks(inv)
	for _, item := range all {
		active := item.Hook == nil && p.Options.Operation.Applies() || hooks && p.phase(item) != idle
		if active {
			p.items = append(p.items, item)
		}
		if active || p.Options.Operation != Delete {
			p.byID[item.ID] = item
		}
	}
	for _, record := range inv.Records {
		switch {
		case p.byID[record.ID] != nil, !p.Options.Operation.Applies() && p.Options.Operation != Delete:
		case record.Hook && p.Options.Operation != Delete:
			// Helm never prunes a hook's object, and charts rely on that to make a Secret once.
		case p.spares(&record):
			p.spared = append(p.spared, record.ID)
		default:
			p.stale = append(p.stale, p.records[record.ID])
		}
	}
	return p
}

func undoing(inv state.Bundle, bundle *Bundle, options Options) bool {
	latest := inv.Latest()
	unfinished := latest.RollbackOf != 0 && !latest.Converged && bundle.Sources == nil
	return options.Operation == Rollback || options.Undoes != 0 || unfinished && options.Operation != Delete
}

// mayExist reports whether an object is the bundle's by its marks, or could not be read.
func (p *Planner) mayExist(id manifest.ID) bool {
	live := p.Snapshot.Live[id]
	return live != nil && p.marked(live) || p.Snapshot.Unreadable[id] != ""
}

func (p *Planner) itemsByUID() map[types.UID]manifest.ID {
	ids := map[types.UID]manifest.ID{}
	for id := range p.byID {
		if live := p.Snapshot.Live[id]; live != nil && live.GetUID() != "" {
			ids[live.GetUID()] = id
		}
	}
	return ids
}

func (p *Planner) intactDefinitions() map[*unstructured.Unstructured]bool {
	intact := map[*unstructured.Unstructured]bool{}
	for _, item := range p.Bundle.Items {
		if live := p.Snapshot.Live[item.ID]; wiring.Is(item.ID, kinds.CRD) && p.AppliedAsDeclared(item, live) {
			intact[live] = asRecorded(p.records[item.ID], live)
		}
	}
	return intact
}

// implicitNamespaces creates the target namespace if it is missing, and any
// other that is on its way out. The bundle does not own them.
func (p *Planner) implicitNamespaces() []*Item {
	var items []*Item
	for _, name := range p.Bundle.Namespaces() {
		id := namespaceID(name)
		live, unreadable := p.Snapshot.Live[id], p.Snapshot.Unreadable[id] != ""
		missing := live == nil && !unreadable && name == p.Bundle.Namespace && !systemNamespace(name)
		if p.Bundle.Declared(id) == nil && (missing || terminating(live)) {
			object := &manifest.Object{}
			object.SetGroupVersionKind(id.GroupKind().WithVersion(kinds.Namespace.Version))
			object.SetName(name)
			items = append(items, &Item{Object: object, ID: id, Resource: kinds.Namespace, CreateOnly: true, implicit: true})
		}
	}
	return items
}

// Items returns the objects that this run applies.
func (p *Planner) Items() []*Item { return p.items }

// Item returns the declared object with this identity, or nil.
func (p *Planner) Item(id manifest.ID) *Item { return p.byID[id] }

// Record returns the inventory's record of an object, or nil.
func (p *Planner) Record(id manifest.ID) *state.Record { return p.records[id] }

// Stale returns the records whose objects are no longer declared.
func (p *Planner) Stale() []*state.Record { return p.stale }

// Live returns an object as the snapshot has it, or nil if it is absent or about to be.
func (p *Planner) Live(id manifest.ID) *unstructured.Unstructured {
	live := p.Snapshot.Live[id]
	if live == nil {
		if other := p.declarer(id); other != nil {
			return other.Live(id)
		}
	}
	if terminating(live) || p.namespaceGoing(id.Namespace) || p.holdsUpNamespace(id) {
		return nil
	}
	return live
}

func (p *Planner) namespaceGoing(name string) bool {
	return name != "" && terminating(p.Snapshot.Live[namespaceID(name)])
}

// holdsUpNamespace finds the bundle's own APIService whose backend is in a
// terminating namespace. The namespace cannot go while it is registered, and
// the backend cannot return until the namespace has gone.
func (p *Planner) holdsUpNamespace(id manifest.ID) bool {
	return wiring.Is(id, kinds.APIService) && slices.ContainsFunc(wiring.Endpoints(p.Snapshot.Live[id]), func(e wiring.Endpoint) bool { return p.namespaceGoing(e.Service.Namespace) })
}

// AppliedAsDeclared reports whether an object was applied as it is now declared, and is still the same object.
func (p *Planner) AppliedAsDeclared(item *Item, live *unstructured.Unstructured) bool {
	record := p.records[item.ID]
	return record != nil && live != nil && record.UID == live.GetUID() && record.Hash == item.Hash && !record.Retained
}
