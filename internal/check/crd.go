package check

import (
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

const keepsCRD = "keeps the cluster's newer CRD"

// crdChange compares a declared CRD with the cluster's. The plan has judged the stored objects.
func (b *Bundle) crdChange(item *plan.Item) []finding {
	live, desired := b.Definitions(item)
	if live == nil {
		return nil
	}
	findings := slices.Concat(b.downgrade(item, live, desired), b.droppedVersions(item, live, desired))
	if len(findings) > 0 && b.keepsInstalled(item) {
		for i, f := range findings {
			findings[i] = f.handled(keepsCRD)
		}
	}
	return findings
}

// keepsInstalled reports whether an apply leaves a CRD as it is.
func (b *Bundle) keepsInstalled(item *plan.Item) bool {
	live := b.Live(item.ID)
	return crd.CompareCopies(item.Content(), live) == crd.Older && b.asApply(item).UsesInstalled(item, live)
}

// downgrade is only a risk where fewer fields are the one sign of it, since a later release may remove some too.
func (b *Bundle) downgrade(item *plan.Item, live, desired *crd.Definition) []finding {
	installed := b.Live(item.ID)
	if crd.CompareCopies(item.Content(), installed) != crd.Older {
		return nil
	}
	sign, path, certain := "it has fewer fields, or stores an earlier API version", "spec.versions", true
	switch {
	case crd.CompareReleases(item.Content(), installed) < 0:
		sign, path = "its labels or annotations name an earlier release", "metadata"
	case len(removedVersions(live, desired)) > 0:
		sign = "it lacks the API version " + strings.Join(removedVersions(live, desired), ", ")
	default:
		certain = false
	}
	return []finding{fault(b.at(item, path, CRDDowngraded, "would replace a newer copy in the cluster: "+sign,
		"use the later release of the CRD, or leave it out of this release")).riskIf(!certain)}
}

func removedVersions(live, desired *crd.Definition) (names []string) {
	for _, v := range live.Versions {
		if _, kept := desired.Version(v.Name); !kept {
			names = append(names, v.Name)
		}
	}
	return names
}

// migrateFirst says how to empty the versions that a release removes. Only a version that the cluster's CRD serves can take their objects.
func migrateFirst(live *crd.Definition, removed []string) string {
	const keep = "keep the version for one more release"
	staying := slices.DeleteFunc(live.Served(), func(name string) bool { return slices.Contains(removed, name) })
	switch {
	case !slices.Contains(removed, live.Storage()):
		return "first run " + advice.Slipway.Quoted("migrate "+live.Name) + ", or " + keep
	case len(staying) > 0:
		return "first run " + advice.Slipway.Quoted("migrate "+live.Name+" --to "+staying[len(staying)-1]) + ", or " + keep
	}
	return keep
}

// droppedVersions finds the API versions that go. The API server rejects the CRD if objects may be stored in one of them.
func (b *Bundle) droppedVersions(item *plan.Item, live, desired *crd.Definition) []finding {
	removed := removedVersions(live, desired)
	stored := slices.DeleteFunc(slices.Clone(removed), func(name string) bool { return !slices.Contains(live.Stored, name) })
	served := slices.DeleteFunc(slices.Clone(removed), func(name string) bool { return !slices.Contains(live.Served(), name) })
	var f finding
	switch {
	case len(stored) > 0:
		f = fault(b.at(item, "spec.versions", StoredVersionDropped,
			"drops "+strings.Join(stored, ", ")+", which is in its status.storedVersions, so the API server rejects the update",
			migrateFirst(live, removed)))
	case len(served) > 0:
		f = risk(b.at(item, "spec.versions", VersionRemoved,
			"removes "+strings.Join(served, ", ")+": clients of that version fail, and so does server-side apply of an object whose managedFields name it",
			"move the clients to "+desired.Storage()+", and let them write their objects once"))
	default:
		return b.stopsServing(item, live, desired)
	}
	if b.refuses(item.ID) {
		return []finding{f.refused()}
	}
	return []finding{f.handled("first migrates the stored objects to " + b.Migration(item.ID, b.Live(item.ID)).To)}
}

// stopsServing finds the versions that stay in a CRD, but are no longer served.
func (b *Bundle) stopsServing(item *plan.Item, live, desired *crd.Definition) []finding {
	ended := slices.DeleteFunc(live.Served(), func(name string) bool { return slices.Contains(desired.Served(), name) })
	if len(ended) == 0 {
		return nil
	}
	return []finding{risk(b.at(item, "spec.versions", VersionRemoved,
		"no longer serves "+strings.Join(ended, ", ")+": clients of that version fail", "move the clients to "+desired.Storage()+" first"))}
}

// refuses reports whether the plan refuses the run because of an object.
func (b *Bundle) refuses(id manifest.ID) bool {
	return slices.ContainsFunc(b.plan.Refusals, func(cause event.Cause) bool {
		return cause.Object != nil && manifest.IDFrom(*cause.Object) == id
	})
}
