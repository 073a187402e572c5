package plan

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Decide says what applying an item does to a live object, which may be nil.
func (p *Planner) Decide(item *Item, live *unstructured.Unstructured) event.Change {
	if change := p.decideShared(item, live); change != "" {
		return change
	}
	switch {
	case live == nil && p.finishedEarlier(item):
		return event.Unchanged
	case live == nil:
		return event.Create
	case item.CreateOnly, p.Shares(item, live):
		return event.Unchanged
	case p.runsAgain(item, live):
		return event.Recreate
	case p.AppliedAsDeclared(item, live) && !p.drifted(item, live):
		return event.Unchanged
	case p.Immutable(item, live) != "" && canRecreate(item.ID):
		return event.Recreate
	case !p.owns(item.ID, live):
		return event.Adopt
	}
	return event.Update
}

// drifted tries the cheap proofs first. The last takes both ownership and
// content: a write that adds to an atomic value shows only in the one, and a
// write that bypasses field management only in the other.
func (p *Planner) drifted(item *Item, live *unstructured.Unstructured) bool {
	if webhook.Unfinished(live) || wiring.Annotation(live, manifest.RetainedAnnotation) != "" || p.dropsKeys(item, live) {
		return true
	}
	record := p.records[item.ID]
	if p.intact[live] || asRecorded(record, live) {
		return p.scalerGone(item, live)
	}
	declared := managed(p.Body(item, live))
	return contested(live, declared) || !covers(unordered(item, declared, live.Object)) ||
		record.Seen != "" && ours(live).lost(declared, live.Object)
}

// unordered returns an object's declared and live content without an order of webhooks that means nothing.
// A CA injector that applies from an old copy puts them back in their old order.
func unordered(item *Item, declared, live map[string]any) (_, _ map[string]any) {
	if wiring.Registers(item.ID) && !wiring.OrderMatters(wiring.Endpoints(item.Content())) {
		declared, live = maps.Clone(declared), maps.Clone(live)
		declared["webhooks"], live["webhooks"] = byName(list(declared, "webhooks")), byName(list(live, "webhooks"))
	}
	return declared, live
}

func asRecorded(record *state.Record, live *unstructured.Unstructured) bool {
	return record.ResourceVersion == live.GetResourceVersion() || record.Seen != "" && record.Seen == Seen(live)
}

// owns reports whether a live object is the bundle's. Without a recorded UID,
// the label alone is no proof: controllers copy labels to their children.
func (p *Planner) owns(id manifest.ID, live *unstructured.Unstructured) bool {
	record := p.records[id]
	switch {
	case record == nil || !p.marked(live):
		return false
	case record.UID == live.GetUID():
		return true
	}
	return record.Hash == "" && ours(live).has(bundleLabelPath)
}

func (p *Planner) marked(live *unstructured.Unstructured) bool {
	return wiring.Label(live, manifest.BundleLabel) == p.Bundle.Name &&
		wiring.Annotation(live, manifest.StateAnnotation) == p.Bundle.StateNamespace
}

// Claims returns the claims of other tools and bundles on an item's live object.
func (p *Planner) Claims(item *Item, live *unstructured.Unstructured) []claim.Claim {
	if live == nil || item.CreateOnly {
		return nil
	}
	return slices.DeleteFunc(claim.Of(live, item.Content()), func(c claim.Claim) bool {
		own := c.Tool == claim.Slipway && c.Name == p.Bundle.Name && (c.Namespace == "" || c.Namespace == p.Bundle.StateNamespace)
		undeclared := c.Tool == claim.Slipway && wiring.Annotation(live, manifest.RetainedAnnotation) != ""
		// A tool that adopts an object leaves the bundle's marks on it.
		return own || undeclared || sharesWith(c, item) || p.givenUp(c, item.ID) || p.owns(item.ID, live) && !slices.Contains(p.laterClaims(live), c)
	})
}

// Shares reports whether a Namespace is someone else's and already as
// declared. Many add-ons declare the same namespace, and none need own it.
func (p *Planner) Shares(item *Item, live *unstructured.Unstructured) bool {
	if !wiring.Is(item.ID, kinds.Namespace) || p.Options.TakeOwnership || len(p.Claims(item, live)) == 0 {
		return false
	}
	return covers(unmarked(item), live.Object)
}

// finishedEarlier finds a Job that ran as declared, and has since been cleaned up.
func (p *Planner) finishedEarlier(item *Item) bool {
	record := p.records[item.ID]
	if record == nil || record.Hash != item.Hash || item.Hook != nil || !wiring.Is(item.ID, kinds.Job) {
		return false
	}
	expires := at(item.Unstructured.Object, "spec", "ttlSecondsAfterFinished") != nil
	return (record.Ready || record.Unverified && expires) && !p.namespaceGoing(item.ID.Namespace) && !p.calledFor(item.ID)
}

func (p *Planner) runsAgain(item *Item, live *unstructured.Unstructured) bool {
	if !wiring.Is(item.ID, kinds.Job, kinds.Pod) {
		return false
	}
	switch phase := ready.Judge(live, nil).Phase; {
	case phase == ready.Failed, p.Options.Operation == Test:
		return true
	case item.Hook != nil:
		// A hook that an interrupted run started is left to finish.
		return phase == ready.Ready || !p.marked(live)
	default:
		return phase == ready.Ready && p.calledFor(item.ID)
	}
}

// calledFor reports whether a Job may be what makes a CA or a Secret that is missing now.
func (p *Planner) calledFor(job manifest.ID) bool {
	for _, e := range p.World.Endpoints() {
		injectors := p.World.Injectors(e)
		if !slices.ContainsFunc(injectors, func(w *wiring.Workload) bool { return w.ID == job && w.Finishes() }) {
			continue
		}
		current, found := p.liveEndpoint(e)
		if !found || len(current.CA) == 0 || p.namespaceGoing(e.Service.Namespace) {
			return true
		}
	}
	return false
}

func (p *Planner) liveEndpoint(e wiring.Endpoint) (wiring.Endpoint, bool) {
	return named(wiring.Endpoints(p.Live(e.Owner)), e.Name)
}

func named(endpoints []wiring.Endpoint, name string) (wiring.Endpoint, bool) {
	for _, e := range endpoints {
		if e.Name == name {
			return e, true
		}
	}
	return wiring.Endpoint{}, false
}

// TakenOver returns a live object as it is once other installers' fields are
// Slipway's, and whether that differs.
func TakenOver(live *unstructured.Unstructured) (*unstructured.Unstructured, bool) {
	if live == nil {
		return nil, false
	}
	taken := withOwnMetadata(live)
	return taken, claim.TakeOver(taken)
}
