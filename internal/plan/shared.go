package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Several bundles may declare one CRD. The cluster has one copy of it, which bears the label of
// the bundle that wrote it. This file decides whose copy that is; shared_users.go keeps the list of users.

// A sharing is what a bundle does about the installed copy of a CRD that it declares.
type sharing int

const (
	// notShared objects are treated like any other.
	notShared sharing = iota
	usesInstalled
	replacesInstalled
)

// newestCopies keeps, of the copies of a CRD that the bundle's own charts bring, the newest or else the first.
func newestCopies(objects []*manifest.Object) []*manifest.Object {
	kept, places := make([]*manifest.Object, 0, len(objects)), map[string]int{}
	for _, object := range objects {
		if !wiring.Is(object.ID(), kinds.CRD) {
			kept = append(kept, object)
		} else if i, seen := places[object.GetName()]; !seen || !manifest.ChartsShare(kept[i], object) {
			kept, places[object.GetName()] = append(kept, object), len(kept)
		} else if crd.CompareCopies(&object.Unstructured, &kept[i].Unstructured) == crd.Newer {
			kept[i] = object
		}
	}
	return kept
}

// sharingOf decides between a bundle's copy of a CRD and the installed one, which may be nil.
func (p *Planner) sharingOf(item *Item, live *unstructured.Unstructured) sharing {
	if live == nil || !wiring.Is(item.ID, kinds.CRD) || item.CreateOnly || item.Hook != nil || terminating(live) || p.isOwnCopy(item, live) {
		return notShared
	}
	age, claimed := crd.CompareCopies(item.Content(), live), len(p.Claims(item, live)) > 0
	same := age == crd.Same && slices.EqualFunc(wiring.Endpoints(item.Content()), wiring.Endpoints(live), wiring.Endpoint.SameTarget)
	// A bundle that has accepted the installed copy stays with it, so that two bundles never take turns.
	accepted := p.listed(live) && p.AppliedAsDeclared(item, live)
	switch {
	case claimed && !p.Options.TakeOwnership && (item.Origin.InCRDsFolder() || p.listed(live) && !p.marked(live)):
		return usesInstalled // as Helm does
	case claimed && !p.Options.TakeOwnership:
		return notShared
	case age == crd.Newer, p.Options.ReplaceCRDs && !same:
		return replacesInstalled
	case age == crd.Older:
		return usesInstalled
	case claimed, p.marked(live) && !inherited(live):
		return notShared
	case p.marked(live) && age == crd.Same && !same:
		return replacesInstalled // its conversion webhook is that of a bundle which has left
	case accepted:
		return usesInstalled
	case p.marked(live), p.Options.TakeOwnership, len(p.otherUsers(live)) == 0:
		return replacesInstalled
	}
	return usesInstalled
}

// isOwnCopy reports whether a CRD is the bundle's to change at will: it is as the
// bundle wrote it, or has never been shared, and nobody has put a later release over it.
func (p *Planner) isOwnCopy(item *Item, live *unstructured.Unstructured) bool {
	if !p.marked(live) || p.intact[live] {
		return p.marked(live)
	}
	upgraded := len(otherManagers(live).of(fieldPath("spec", "versions"))) > 0 && !ours(live).has(fieldPath("spec", "versions")) && crd.CompareReleases(item.Content(), live) < 0
	return wiring.Annotation(live, manifest.UsersAnnotation) == "" && !upgraded
}

// inherited reports whether a CRD got its label from a bundle that left it, and not from an apply.
func inherited(live *unstructured.Unstructured) bool {
	return !ours(live).has(bundleLabelPath)
}

// UsesInstalled reports whether an item is a CRD whose installed copy stays as it is.
func (p *Planner) UsesInstalled(item *Item, live *unstructured.Unstructured) bool {
	return p.sharingOf(item, live) == usesInstalled
}

// decideShared is Decide for a CRD that is not the bundle's alone. It returns "" for any other object.
func (p *Planner) decideShared(item *Item, live *unstructured.Unstructured) event.Change {
	switch sharing := p.sharingOf(item, live); {
	case sharing == notShared:
		return ""
	case sharing == usesInstalled && (p.marked(live) || p.listed(live)):
		return event.Unchanged
	case sharing == usesInstalled, p.marked(live), len(p.otherUsers(live)) > 0 && len(p.Claims(item, live)) == 0:
		return event.Update
	}
	return event.Adopt
}

// addSharing says in an apply step that its CRD is shared.
func (p *builder) addSharing(apply *node) {
	item, live := apply.Item, p.Live(apply.ID)
	switch sharing := p.sharingOf(item, live); {
	case sharing == usesInstalled:
		if apply.UsesInstalled = true; apply.Writes() {
			apply.Summary = "share " + item.ID.String() + ", and keep " + p.InstalledCopy(item, live)
		}
		p.checkInstalled(item, live)
	case apply.Writes() && wiring.Is(item.ID, kinds.CRD) && len(p.otherUsers(live)) > 0:
		apply.Summary += ", which is shared with " + p.nameUsers(p.otherUsers(live))
		p.checkReplacement(item, live)
	}
}

// InstalledCopy names the copy of a CRD that is in the cluster.
func (p *Planner) InstalledCopy(item *Item, live *unstructured.Unstructured) string {
	if claims := p.Claims(item, live); len(claims) > 0 {
		return "the copy of " + claims[0].String()
	}
	if holder, held := holderOf(live); held && !p.marked(live) && !inherited(live) {
		return "the copy of " + p.nameUsers([]user{holder})
	}
	return "the installed copy"
}

// checkInstalled says once that a bundle's copy of a CRD is not used, and refuses objects that the installed one does not serve.
func (p *builder) checkInstalled(item *Item, live *unstructured.Unstructured) {
	fix := "to install this bundle's copy instead, " + advice.Pass(advice.ReplaceCRDs)
	if len(p.Claims(item, live)) > 0 {
		fix += " and " + advice.TakeOwnership.String()
	}
	installed := readCRD(live)
	for _, other := range p.items {
		if other.ID.GroupKind() == installed.GroupKind() && !slices.Contains(installed.Served(), other.Resource.Version) {
			p.refuse(AtField(p.cause(event.IDSharedCRD, other.ID, "is written in "+other.GetAPIVersion()+", which "+p.InstalledCopy(item, live)+" of "+item.ID.String()+" does not serve",
				"use a release of the add-on that works with "+strings.Join(installed.Served(), " or ")+"; or, "+fix), other, "apiVersion"))
			return
		}
	}
	if p.AppliedAsDeclared(item, live) {
		return
	}
	words := map[crd.Age]string{crd.Older: "is older than ", crd.Newer: "is newer than ", crd.Different: "differs from "}
	if relation, differs := words[crd.CompareCopies(item.Content(), live)]; differs {
		p.warn(p.cause(event.IDSharedCRD, item.ID, relation+p.InstalledCopy(item, live)+", which stays", fix))
	}
}

// checkReplacement refuses to take an API version away from the other users of a CRD.
func (p *builder) checkReplacement(item *Item, live *unstructured.Unstructured) {
	declared := readCRD(item.Content())
	if declared == nil || p.Options.ReplaceCRDs {
		return
	}
	if lost := slices.DeleteFunc(readCRD(live).Served(), func(name string) bool { return slices.Contains(declared.Served(), name) }); len(lost) > 0 {
		p.refuse(AtField(p.cause(event.IDSharedCRD, item.ID, "would no longer serve "+strings.Join(lost, ", ")+", and is shared with "+p.nameUsers(p.otherUsers(live)),
			"once no add-on needs "+strings.Join(lost, " or ")+", "+advice.Pass(advice.ReplaceCRDs)), item, "spec.versions"))
	}
}

// recheckShared is RecheckApply for a CRD that another bundle has written since the plan was made. A plan that
// did not mean to replace it has checked no stored objects, so the step may only add to it.
func (p *Planner) recheckShared(step *Step, item *Item, live *unstructured.Unstructured) (handled bool, _ *event.Cause) {
	sharing := p.sharingOf(item, live)
	if sharing != replacesInstalled {
		return sharing == usesInstalled, nil
	}
	predicted := !step.UsesInstalled && step.UID == live.GetUID()
	if predicted || len(p.Claims(item, live)) > 0 || len(p.otherUsers(live)) == 0 && !step.UsesInstalled {
		return false, nil
	}
	if declared := readCRD(item.Content()); declared != nil && !declared.Converts && declared.Extends(readCRD(live)) {
		return true, nil
	}
	return true, p.cause(changedMeanwhile, item.ID, "was written by someone else while the run was under way, and would now have to be replaced", advice.RunAgain.String())
}
