package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Owners returns the Helm releases, Flux objects, Argo CD Applications and bundles whose next revision the sources are
// taken to be: those that have one of the declared objects now. Namespaces and CRDs do not count, since many releases share them.
func (r *Release) Owners() map[claim.Claim]bool {
	owners := map[claim.Claim]bool{}
	for _, b := range r.Bundles {
		if b.options.NoPrune {
			continue
		}
		owners[claim.Claim{Tool: claim.Slipway, Name: b.Bundle.Name, Namespace: b.Bundle.StateNamespace}] = true
		for _, name := range b.Releases {
			owners[claim.Claim{Tool: claim.Helm, Name: name, Namespace: b.Bundle.Namespace}] = true
		}
		for _, item := range b.Bundle.Items {
			if item.Hook != nil || item.CreateOnly || wiring.Is(item.ID, kinds.Namespace, kinds.CRD) {
				continue
			}
			for _, c := range claim.Of(b.Live(item.ID), nil) {
				// An object may be moving here from another bundle of the platform, which keeps the rest.
				owners[c] = owners[c] || c.Name != "" && (c.Tool != claim.Slipway || b.Bundle.Name == "")
			}
		}
	}
	maps.DeleteFunc(owners, func(c claim.Claim, prunes bool) bool { return !prunes || r.NotPruning[c] })
	return owners
}

// prunedBy returns the owner that deletes a live object once it is no longer declared. Controllers copy marks to their children.
func prunedBy(live *object, owners map[claim.Claim]bool) (claim.Claim, bool) {
	if len(live.GetOwnerReferences()) == 0 && !plan.MarkedToKeep(live) && wiring.HookOf(live) == nil {
		for _, c := range claim.Of(live, nil) {
			if owners[c] {
				return c, true
			}
		}
	}
	return claim.Claim{}, false
}

// CRDOwners returns the owners that would prune a CRD which the release no longer declares.
// Releases share CRDs, so the owners of the declared ones count only for a chart that has nothing else.
func (r *Release) CRDOwners() map[claim.Claim]bool {
	owners := r.Owners()
	for _, b := range r.Bundles {
		if !b.renderedByHelm() || slices.ContainsFunc(b.Bundle.Items, func(item *plan.Item) bool { return !wiring.Is(item.ID, kinds.CRD) }) {
			continue
		}
		for _, item := range b.Bundle.Items {
			for _, c := range claim.Of(b.Live(item.ID), nil) {
				owners[c] = c.Tool == claim.Helm
			}
		}
	}
	maps.DeleteFunc(owners, func(c claim.Claim, prunes bool) bool { return !prunes || !c.PrunesCRDs() })
	return owners
}

func (b *Bundle) renderedByHelm() bool {
	return len(b.Releases) > 0 || slices.ContainsFunc(b.Bundle.Items, func(item *plan.Item) bool { return item.Template() != "" })
}

// whole reports whether the sources are known to be all that an owner applies, and not just some of its files.
func (r *Release) whole(owner claim.Claim) bool {
	return slices.ContainsFunc(r.Bundles, func(b *Bundle) bool {
		return b.Bundle.Name == owner.Name || owner.Tool == claim.Helm && b.renderedByHelm()
	})
}

// Pruned returns a test for the stored objects that the release is sure to delete.
func (r *Release) Pruned() func(*object) bool {
	owners := r.Owners()
	maps.DeleteFunc(owners, func(c claim.Claim, _ bool) bool { return !r.whole(c) })
	return func(live *object) bool {
		_, pruned := prunedBy(live, owners)
		return pruned && r.world().Object(manifest.IDOf(live)) == nil
	}
}

// A DroppedCRD is one that the release's tool would delete.
type DroppedCRD struct {
	ID    manifest.ID
	Owner claim.Claim
	// Stored is one of its objects that the release does not delete itself. It is nil if they cannot be listed.
	Stored *object
}

// Dropped returns those of the cluster's CRDs that the release's tool would delete. It needs only their metadata.
func (r *Release) Dropped(live []*object) (dropped []DroppedCRD) {
	owners := r.CRDOwners()
	for _, definition := range live {
		id := wiring.IDOf(kinds.CRD, "", definition.GetName())
		if owner, pruned := prunedBy(definition, owners); pruned && r.world().Object(id) == nil && definition.GetDeletionTimestamp() == nil {
			dropped = append(dropped, DroppedCRD{ID: id, Owner: owner})
		}
	}
	return dropped
}

const partialSources = "if these sources are only a part of the release, check them together with the rest"

// droppedCRDs finds the objects that would go with their CRD. That is only a risk where the sources may be a part of their release.
func (r *Release) droppedCRDs() (findings []finding) {
	b, first := r.firstItem()
	for _, d := range r.DroppedCRDs {
		cause := event.About(d.ID.Object(), string(CRDDropped), fmt.Sprintf("is no longer in the release, so %s would delete it, and all its objects with it", d.Owner),
			"keep the CRD in the release, or first mark it to be kept, as with the annotation "+d.Owner.KeepAnnotation())
		if first != nil {
			cause.File, cause.Line = first.Origin.File, first.Origin.Line
		}
		if cause.Evidence = []string{"its objects could not be listed"}; d.Stored != nil {
			cause.Evidence = []string{"one of them is " + manifest.IDOf(d.Stored).String()}
		}
		if !r.whole(d.Owner) {
			cause.Evidence = append(cause.Evidence, partialSources)
		}
		f := fault(cause).riskIf(d.Stored == nil || !r.whole(d.Owner)).handled("keeps a CRD that still has objects")
		f.Bundle = b.Bundle.Name
		findings = append(findings, f)
	}
	return findings
}
