package plan

import (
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
func (d *Draft) Decide(item *Item, live *unstructured.Unstructured) event.Change {
	switch {
	case live == nil && d.finishedEarlier(item):
		return event.Unchanged
	case live == nil:
		return event.Create
	case item.CreateOnly, d.Shares(item, live):
		return event.Unchanged
	case d.runsAgain(item, live):
		return event.Recreate
	case d.Settled(item, live) && !d.drifted(item, live):
		return event.Unchanged
	case d.Immutable(item, live) != "" && Recreatable(item.ID):
		return event.Recreate
	case !d.owns(item.ID, live):
		return event.Adopt
	}
	return event.Update
}

// drifted tries the cheap proofs first. The last takes both ownership and
// content: a write that adds to an atomic value shows only in the one, and a
// write that bypasses field management only in the other.
func (d *Draft) drifted(item *Item, live *unstructured.Unstructured) bool {
	if webhook.Unfinished(live) || wiring.Annotation(live, manifest.RetainedAnnotation) != "" || d.dropsKeys(item, live) {
		return true
	}
	record := d.records[item.ID]
	if d.intact[live] || asRecorded(record, live) {
		return d.scalerGone(item, live)
	}
	declared := managed(d.Body(item, live))
	return contested(live, declared) || !covers(declared, live.Object) || record.Seen != "" && ours(live).lost(declared, live.Object)
}

// scalerGone finds replicas that were left to an autoscaler which no longer exists.
func (d *Draft) scalerGone(item *Item, live *unstructured.Unstructured) bool {
	return d.Rescaled(item) && !d.autoscaled(item.ID) && Tracked(live) && !ours(live).has("f:spec", "f:replicas")
}

func asRecorded(record *state.Record, live *unstructured.Unstructured) bool {
	return record.ResourceVersion == live.GetResourceVersion() || record.Seen != "" && record.Seen == Seen(live)
}

// owns reports whether a live object is the bundle's. Without a recorded UID,
// the label alone is no proof: controllers copy labels to their children.
func (d *Draft) owns(id manifest.ID, live *unstructured.Unstructured) bool {
	record := d.records[id]
	switch {
	case record == nil || !d.marked(live):
		return false
	case record.UID == live.GetUID():
		return true
	}
	return record.Hash == "" && ours(live).has("f:metadata", "f:labels", "f:"+manifest.BundleLabel)
}

func (d *Draft) marked(live *unstructured.Unstructured) bool {
	return wiring.Label(live, manifest.BundleLabel) == d.Bundle.Name &&
		wiring.Annotation(live, manifest.StateAnnotation) == d.Bundle.StateNamespace
}

// Claims returns the claims of other tools and bundles on an item's live object.
func (d *Draft) Claims(item *Item, live *unstructured.Unstructured) []claim.Claim {
	if live == nil || item.CreateOnly {
		return nil
	}
	return slices.DeleteFunc(claim.Of(live, item.Content()), func(c claim.Claim) bool {
		own := c.Tool == claim.Slipway && c.Name == d.Bundle.Name && (c.Namespace == "" || c.Namespace == d.Bundle.StateNamespace)
		undeclared := c.Tool == claim.Slipway && wiring.Annotation(live, manifest.RetainedAnnotation) != ""
		// A tool that adopts an object leaves the bundle's marks on it.
		return own || undeclared || d.yielded(c, item.ID) || d.owns(item.ID, live) && !slices.Contains(d.laterClaims(live), c)
	})
}

// Shares reports whether a Namespace is someone else's and already as
// declared. Many add-ons declare the same namespace, and none need own it.
func (d *Draft) Shares(item *Item, live *unstructured.Unstructured) bool {
	if !wiring.Is(item.ID, kinds.Namespace) || d.Options.TakeOwnership || len(d.Claims(item, live)) == 0 {
		return false
	}
	declared := managed(item.Content())
	unstructured.RemoveNestedField(declared, "metadata", "labels", manifest.BundleLabel)
	unstructured.RemoveNestedField(declared, "metadata", "annotations", manifest.StateAnnotation)
	return covers(declared, live.Object)
}

// finishedEarlier finds a Job that ran as declared, and has since been cleaned up.
func (d *Draft) finishedEarlier(item *Item) bool {
	record := d.records[item.ID]
	if record == nil || record.Hash != item.Hash || item.Hook != nil || !wiring.Is(item.ID, kinds.Job) {
		return false
	}
	expires := at(item.Unstructured.Object, "spec", "ttlSecondsAfterFinished") != nil
	return (record.Ready || record.Unverified && expires) && !d.namespaceGoing(item.ID.Namespace) && !d.calledFor(item.ID)
}

func (d *Draft) runsAgain(item *Item, live *unstructured.Unstructured) bool {
	if !wiring.Is(item.ID, kinds.Job, kinds.Pod) {
		return false
	}
	switch phase := ready.Judge(live, nil).Phase; {
	case phase == ready.Failed:
		return true
	case item.Hook != nil:
		// A hook that an interrupted run started is left to finish.
		return phase == ready.Ready || !d.marked(live)
	default:
		return phase == ready.Ready && d.calledFor(item.ID)
	}
}

// calledFor reports whether a Job may be what makes a CA or a Secret that is missing now.
func (d *Draft) calledFor(job manifest.ID) bool {
	for _, e := range d.World.Endpoints() {
		injectors := d.World.Injectors(e)
		if !slices.ContainsFunc(injectors, func(w *wiring.Workload) bool { return w.ID == job && w.Finishes() }) {
			continue
		}
		current, found := d.liveEndpoint(e)
		if !found || len(current.CA) == 0 || d.namespaceGoing(e.Service.Namespace) {
			return true
		}
	}
	return false
}

func (d *Draft) liveEndpoint(e wiring.Endpoint) (wiring.Endpoint, bool) {
	return named(wiring.Endpoints(d.Live(e.Owner)), e.Name)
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
