package plan

import (
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/merge"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A declaration is an object with the planner of its bundle.
type declaration struct {
	*Item
	by *Planner
}

// declarations holds the objects of some bundles. Several bundles may declare one Namespace or CRD.
type declarations map[manifest.ID][]declaration

func declarationsOf(planners []*Planner) declarations {
	all := declarations{}
	for _, p := range planners {
		for _, item := range p.Bundle.Items {
			all[item.ID] = append(all[item.ID], declaration{item, p})
		}
	}
	return all
}

// find returns a bundle's own declaration of an object, or else another bundle's.
func (all declarations) find(id manifest.ID, bundle string) (declaration, bool) {
	if len(all[id]) == 0 {
		return declaration{}, false
	}
	return all[id][max(0, slices.IndexFunc(all[id], func(d declaration) bool { return d.by.Bundle.Name == bundle }))], true
}

// manifest returns what would be applied, as the server spells it and without Slipway's marks.
func (d declaration) manifest() *unstructured.Unstructured {
	body := withOwnMetadata(d.by.Body(d.Item, nil))
	unstructured.RemoveNestedField(body.Object, "metadata", "labels", manifest.BundleLabel)
	unstructured.RemoveNestedField(body.Object, "metadata", "annotations", manifest.StateAnnotation)
	return merge.Canonical(body)
}

// Between returns, by bundle, how the objects of one version of some bundles differ from those of an earlier one.
// It goes by the manifests alone. An object that has moved to another bundle is adopted there, and not deleted.
func Between(before, after []*Planner) map[string][]event.ObjectDiff {
	old, next := declarationsOf(before), declarationsOf(after)
	diffs := map[string][]event.ObjectDiff{}
	for _, p := range after {
		for _, item := range p.Bundle.Items {
			if diff := (declaration{item, p}).since(old); diff.Change != event.Unchanged {
				diffs[p.Bundle.Name] = append(diffs[p.Bundle.Name], diff)
			}
		}
	}
	for _, p := range before {
		for _, item := range p.Bundle.Items {
			if next[item.ID] == nil {
				diffs[p.Bundle.Name] = append(diffs[p.Bundle.Name], declaration{item, p}.dropped())
			}
		}
	}
	return diffs
}

func (d declaration) since(old declarations) event.ObjectDiff {
	diff := event.ObjectDiff{Object: d.by.Object(d.ID), Change: event.Create}
	earlier, found := old.find(d.ID, d.by.Bundle.Name)
	if !found {
		diff.Fields = Compare(nil, d.manifest())
		return diff
	}
	moved := earlier.by.Bundle.Name != d.by.Bundle.Name
	if diff.Change = event.Unchanged; earlier.Hash == d.Hash && !moved && len(d.by.scaled)+len(earlier.by.scaled) == 0 {
		return diff
	}
	was := earlier.manifest()
	if diff.Fields = Compare(was, d.manifest()); was.GetAPIVersion() != d.GetAPIVersion() {
		diff.Fields = slices.Insert(diff.Fields, 0, event.FieldDiff{Path: "apiVersion", Before: strconv.Quote(was.GetAPIVersion()), After: strconv.Quote(d.GetAPIVersion())})
	}
	switch field := d.immutableChange(earlier); {
	case field != "" && len(diff.Fields) > 0 && canRecreate(d.ID):
		diff.Change, diff.Cause = event.Recreate, d.by.cause(event.IDImmutableField, d.ID, "changes "+field+", which is immutable", "")
	case field != "" && len(diff.Fields) > 0:
		diff.Change, diff.Cause = event.Update, d.by.cause(event.IDImmutableField, d.ID, "changes "+field+", which the API server will refuse", "restore the field, or give the object a new name")
	case moved:
		diff.Change = event.Adopt
	case len(diff.Fields) > 0:
		diff.Change = event.Update
	}
	return diff
}

// immutableChange returns a field that has changed and cannot change in place, or "". A hook is created anew in any case.
func (d declaration) immutableChange(earlier declaration) string {
	if d.Hook != nil {
		return ""
	}
	was := earlier.manifest()
	if field := d.by.Immutable(d.Item, was); field != "" {
		return field
	}
	// A field that was dropped shows only the other way round, since a manifest has no managedFields.
	if wiring.Is(d.ID, kinds.Job, kinds.Pod) || at(was.Object, "immutable") == true && at(d.Object.Object, "immutable") == true {
		return earlier.by.Immutable(earlier.Item, d.manifest())
	}
	return ""
}

func (d declaration) dropped() event.ObjectDiff {
	diff := event.ObjectDiff{Object: d.by.Object(d.ID), Change: event.Delete}
	switch mark := keepMark(d.Content()); {
	case d.Hook != nil:
		diff.Change, diff.Cause = event.Keep, d.by.cause("hook-dropped", d.ID, "is a hook that no longer runs, and a hook's object is never pruned", "")
	case mark != "":
		diff.Change, diff.Cause = event.Keep, d.by.cause("keep-annotation", d.ID, "is no longer declared, and stays since it is marked "+mark, "")
	case Container(d.ID) || wiring.Is(d.ID, kinds.Volume, kinds.VolumeClaim):
		diff.Cause = d.by.cause("holds-data", d.ID, "may hold data: `slipway apply` then keeps it, but another tool may delete it with its contents", "")
	}
	return diff
}
