package plan

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Draft is a plan in the making. It knows the bundle, its records and their
// live objects, and says what else the snapshot needs before Build.
type Draft struct {
	Bundle   *Bundle
	Snapshot *Snapshot
	Options  Options
	World    *wiring.World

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
	// DoomedServices returns the Services that the run deletes.
	DoomedServices func() []manifest.ID
	// intact holds the snapshot's CRDs that are as recorded. Many rules ask, and the proof hashes a whole schema.
	intact map[*unstructured.Unstructured]bool
	// claimsUsedWith and storesNaming find, for a Secret, the volume claims that it may open.
	claimsUsedWith func() map[manifest.ID][]string
	storesNaming   func() map[manifest.ID]manifest.ID
	// recordedNamespace and takeovers are the inventory's.
	recordedNamespace string
	takeovers         []state.Release
	// undoing is true in a rollback, and in the run that finishes one.
	undoing bool
	// asked is the migration that the user asked for by itself.
	asked *Migration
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

// NewDraft starts a plan. It keeps its arguments, and changes none of them.
func NewDraft(bundle *Bundle, inv state.Bundle, snapshot *Snapshot, options Options) *Draft {
	d := &Draft{
		Bundle: bundle, Snapshot: snapshot, Options: options,
		byID: make(map[manifest.ID]*Item, len(bundle.Items)), records: make(map[manifest.ID]*state.Record, len(inv.Records)),
	}
	for i, record := range inv.Records {
		d.records[record.ID] = &inv.Records[i]
	}
	d.declaredAs, d.DoomedServices = sync.OnceValue(d.itemsByUID), sync.OnceValue(d.doomedServices)
	d.claimsUsedWith, d.storesNaming = sync.OnceValue(d.indexClaimsBySecret), sync.OnceValue(d.indexStoresBySecret)
	d.recordedNamespace, d.takeovers, d.undoing = inv.Namespace, inv.Takeovers, undoing(inv, bundle, options)
	d.intact = d.intactDefinitions()
	all := slices.Concat(bundle.Items, d.implicitNamespaces())
	d.World = wiring.New(contents(slices.DeleteFunc(slices.Clone(all), d.skips)), snapshot.Catalog, snapshot.NamespaceLabels())
	d.scaled = ScaleTargets(d.World.OfKind(kinds.Autoscaler))
	d.Options.Operation = d.operation(inv)
	hooks := d.runsHooks(inv)
	for _, item := range all {
		active := item.Hook == nil && d.Options.Operation != Delete || hooks && d.phase(item) != idle
		if active {
			d.items = append(d.items, item)
		}
		if active || d.Options.Operation != Delete {
			d.byID[item.ID] = item
		}
	}
	for _, record := range inv.Records {
		switch {
		case d.byID[record.ID] != nil:
		case record.Hook && d.Options.Operation != Delete && d.mayExist(record.ID):
			// Helm never prunes a hook's object, and charts rely on that to make a Secret once.
		case d.spares(&record):
			d.spared = append(d.spared, record.ID)
		default:
			d.stale = append(d.stale, d.records[record.ID])
		}
	}
	return d
}

func undoing(inv state.Bundle, bundle *Bundle, options Options) bool {
	latest := inv.Latest()
	unfinished := latest.RollbackOf != 0 && !latest.Converged && bundle.Sources == nil
	return options.Operation == Rollback || unfinished && options.Operation != Delete
}

// mayExist reports whether an object is the bundle's by its marks, or could not be read.
func (d *Draft) mayExist(id manifest.ID) bool {
	live := d.Snapshot.Live[id]
	return live != nil && d.marked(live) || d.Snapshot.Unreadable[id] != ""
}

func (d *Draft) itemsByUID() map[types.UID]manifest.ID {
	ids := map[types.UID]manifest.ID{}
	for id := range d.byID {
		if live := d.Snapshot.Live[id]; live != nil && live.GetUID() != "" {
			ids[live.GetUID()] = id
		}
	}
	return ids
}

func (d *Draft) intactDefinitions() map[*unstructured.Unstructured]bool {
	intact := map[*unstructured.Unstructured]bool{}
	for _, item := range d.Bundle.Items {
		if live := d.Snapshot.Live[item.ID]; wiring.Is(item.ID, kinds.CRD) && d.Settled(item, live) {
			intact[live] = asRecorded(d.records[item.ID], live)
		}
	}
	return intact
}

// implicitNamespaces creates the target namespace if it is missing, and any
// other that is on its way out. The bundle does not own them.
func (d *Draft) implicitNamespaces() []*Item {
	var items []*Item
	for _, name := range d.Bundle.Namespaces() {
		id := namespaceID(name)
		live, unreadable := d.Snapshot.Live[id], d.Snapshot.Unreadable[id] != ""
		missing := live == nil && !unreadable && name == d.Bundle.Namespace && !systemNamespace(name)
		if d.Bundle.Declared(id) == nil && (missing || terminating(live)) {
			object := &manifest.Object{}
			object.SetGroupVersionKind(id.GroupKind().WithVersion(kinds.Namespace.Version))
			object.SetName(name)
			items = append(items, &Item{Object: object, ID: id, Resource: kinds.Namespace, CreateOnly: true, implicit: true})
		}
	}
	return items
}

// Items returns the objects that this run applies.
func (d *Draft) Items() []*Item { return d.items }

// Item returns the declared object with this identity, or nil.
func (d *Draft) Item(id manifest.ID) *Item { return d.byID[id] }

// Record returns the inventory's record of an object, or nil.
func (d *Draft) Record(id manifest.ID) *state.Record { return d.records[id] }

// Stale returns the records whose objects are no longer declared.
func (d *Draft) Stale() []*state.Record { return d.stale }

// Live returns an object as the snapshot has it, or nil if it is absent or about to be.
func (d *Draft) Live(id manifest.ID) *unstructured.Unstructured {
	live := d.Snapshot.Live[id]
	if terminating(live) || d.namespaceGoing(id.Namespace) || d.holdsUpNamespace(live) {
		return nil
	}
	return live
}

func (d *Draft) namespaceGoing(name string) bool {
	return name != "" && terminating(d.Snapshot.Live[namespaceID(name)])
}

// holdsUpNamespace finds the bundle's own APIService whose backend is in a
// terminating namespace. The namespace cannot go while it is registered, and
// the backend cannot return until the namespace has gone.
func (d *Draft) holdsUpNamespace(live *unstructured.Unstructured) bool {
	if live == nil || !wiring.Is(manifest.IDOf(live), kinds.APIService) {
		return false
	}
	return slices.ContainsFunc(wiring.Endpoints(live), func(e wiring.Endpoint) bool { return d.namespaceGoing(e.Service.Namespace) })
}

// Settled reports whether an object was applied as it is now declared, and is still the same object.
func (d *Draft) Settled(item *Item, live *unstructured.Unstructured) bool {
	record := d.records[item.ID]
	return record != nil && live != nil && record.UID == live.GetUID() && record.Hash == item.Hash && !record.Retained
}

// ScaleTargets returns the objects that autoscalers scale.
func ScaleTargets(autoscalers []*unstructured.Unstructured) map[manifest.ID]bool {
	targets := map[manifest.ID]bool{}
	for _, autoscaler := range autoscalers {
		ref := child(autoscaler.Object, "spec", "scaleTargetRef")
		targets[manifest.ID{Kind: text(ref, "kind"), Namespace: autoscaler.GetNamespace(), Name: text(ref, "name")}] = true
	}
	return targets
}

// Rescaled reports whether an object's replicas differ from those declared, as they would under an autoscaler.
func (d *Draft) Rescaled(item *Item) bool {
	live, declared := d.Live(item.ID), at(item.Unstructured.Object, "spec", "replicas")
	return live != nil && declared != nil && !covers(declared, at(live.Object, "spec", "replicas"))
}

func (d *Draft) autoscaled(id manifest.ID) bool {
	id.Group = "" // an autoscaler may name a workload by a retired group
	return d.scaled[id] || d.Snapshot.Autoscaled[id]
}
