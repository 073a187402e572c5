package plan

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// explainUnknown warns of a kind that nobody serves, unless the bundle's APIService will.
func (p *builder) explainUnknown(step *node) {
	item := step.Item
	if p.Aggregates(item) || p.Snapshot.Catalog != nil && p.Snapshot.Catalog.Silent(item.ID.Group) {
		return
	}
	nearest, found := Nearest(item, p.World.Catalog())
	if found || p.Snapshot.Catalog != nil && !p.mayDefine() {
		step.Cause = p.Unserved(item, p.World.Catalog(), p.World.Definition(nearest.GroupKind()))
	}
}

// Aggregates reports whether the bundle registers the API of an item.
func (p *Planner) Aggregates(item *Item) bool {
	id := wiring.IDOf(kinds.APIService, "", item.Resource.Version+"."+item.ID.Group)
	return p.byID[id] != nil || p.declarer(id) != nil
}

func (p *Planner) mayDefine() bool { return len(p.World.Creators(kinds.CRD, "")) > 0 }

// KindPatience returns how long after everything else an item's kind may still appear.
func (p *Planner) KindPatience(item *Item) time.Duration {
	_, mistaken := Nearest(item, p.World.Catalog())
	acts := slices.ContainsFunc(p.items, func(other *Item) bool {
		return wiring.RunsPods(other.ID) || !other.Unknown && !kinds.Builtin(other.ID.Group)
	})
	switch {
	case kinds.Builtin(item.ID.Group):
		return 0
	case p.mayDefine():
		return 30 * time.Second
	case acts && !mistaken:
		// An operator that is not in the bundle, or whose roles are not, may act on what is.
		return 15 * time.Second
	}
	return 2 * time.Second
}

// Nearest returns the served resource that an item was most likely meant to be.
func Nearest(item *Item, catalog *kinds.Catalog) (kinds.Resource, bool) {
	best, least := kinds.Resource{}, -1
	for _, r := range catalog.All() {
		kind, group := validate.Distance(strings.ToLower(item.ID.Kind), strings.ToLower(r.Kind)), validate.Distance(item.ID.Group, r.Group)
		// A mistake is in the kind or in the group, hardly in both.
		if score := 100*kind + group; (kind == 0 || kind <= 2 && group == 0) && (least < 0 || score < least) {
			best, least = r, score
		}
	}
	return best, least >= 0
}

// Unserved says that an item's kind is not served. The definition is that of the nearest resource, or nil.
func (p *Planner) Unserved(item *Item, catalog *kinds.Catalog, definition *crd.Definition) *event.Cause {
	if problem, unserved := validate.Unserved(item.GroupVersionKind(), p.Snapshot.Version); kinds.Builtin(item.ID.Group) && unserved && problem.Fault() {
		problem.Object, problem.Origin = p.Object(item.ID), item.Locate(problem.Path)
		return new(problem.Cause())
	}
	cause := AtField(p.Cause(string(validate.NotServed), item.ID, fmt.Sprintf("nothing serves %s in %s", item.ID.Kind, item.GetAPIVersion()),
		"add the CRD or the add-on that defines it to the bundle, or install that first"), item, "apiVersion")
	nearest, found := Nearest(item, catalog)
	switch {
	case kinds.Builtin(item.ID.Group):
		cause.Message = fmt.Sprintf("this cluster does not serve %s in %s", item.ID.Kind, item.GetAPIVersion())
		if cause.Fix = "enable that API, or use a release of the add-on that supports this cluster"; found && nearest.Kind == item.ID.Kind {
			cause.Fix = "convert the object to " + nearest.GroupVersion().String() + ", " + cause.Fix
		}
	case !found:
	case nearest.Kind != item.ID.Kind:
		cause.Message += fmt.Sprintf("; the nearest served kind is %s in %s", nearest.Kind, nearest.GroupVersion())
		AtField(cause, item, "kind").Fix = "change kind to " + nearest.Kind
	default:
		cause.Message += fmt.Sprintf("; it is served in %s", nearest.GroupVersion())
		cause.Fix = fmt.Sprintf("change apiVersion to %s", nearest.GroupVersion())
	}
	if found && definition != nil {
		if rejected := definition.Rejected(nearest.Version, item.Unstructured.Object); len(rejected) > 0 {
			cause.Fix += ", and correct the fields that it would reject: " + strings.Join(rejected, ", ")
		}
	}
	return cause
}
