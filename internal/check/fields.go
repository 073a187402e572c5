package check

import (
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/validate"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// MissingCRDs names the CRDs of the declared custom resources that are neither in the release nor given.
func (r *Release) MissingCRDs() (ids []manifest.ID) {
	seen := map[kinds.Resource]bool{}
	for _, b := range r.Bundles {
		for _, item := range b.Bundle.Items {
			if !seen[item.Resource] && !kinds.Builtin(item.ID.Group) && r.definitionOf(item) == nil {
				ids = append(ids, wiring.IDOf(kinds.CRD, "", item.Resource.String()))
			}
			seen[item.Resource] = true
		}
	}
	return ids
}

// definitionOf returns the CRD that an item is checked against, or nil.
func (r *Release) definitionOf(item *plan.Item) *object {
	for _, definition := range slices.Backward(r.definitions()) {
		if manifest.Field[string](definition.Object, "spec", "group") == item.ID.Group && manifest.Field[string](definition.Object, "spec", "names", "kind") == item.ID.Kind {
			return definition
		}
	}
	return nil
}

// definitions returns all CRDs that are known. A later one outranks an earlier one.
func (r *Release) definitions() []*object {
	return slices.Concat(r.Definitions, r.CRDs, r.world().OfKind(kinds.CRD))
}

// world holds the declared objects of all bundles.
func (r *Release) world() *wiring.World { return r.Bundles[0].World.Whole() }

func (r *Release) validate(b *Bundle) validate.Result {
	var objects []*manifest.Object
	for _, item := range b.Bundle.Items {
		if !item.Skipped {
			objects = append(objects, item.Object)
		}
	}
	others := slices.Concat(r.definitions(), r.Mutating, r.world().OfKind(kinds.Mutating), r.world().OfKind(kinds.MutatingPolicy))
	return validate.Objects(objects, validate.Options{Version: b.Snapshot.Version, Others: others, Live: b.Live})
}

// invalid returns what the API server would reject in single objects. It names an API that may not be served only once.
func (b *Bundle) invalid() (findings []finding) {
	first, users := map[string]int{}, map[string][]manifest.ID{}
	for _, problem := range b.validated.Problems {
		if b.knowsBetter(problem) {
			continue
		}
		if api := problem.Predicate; problem.ID == validate.NotServed && !problem.Fault() {
			if users[api] = append(users[api], manifest.IDFrom(problem.Object)); len(users[api]) > 1 {
				findings[first[api]].Evidence = sameFor(users[api][1:])
				continue
			}
			first[api] = len(findings)
		}
		findings = append(findings, fault(new(problem.Cause())).riskIf(!problem.Fault()))
	}
	return findings
}

// knowsBetter reports whether the rule about CAs says the same as a problem, or the cluster settles a doubt whether an API is served.
func (b *Bundle) knowsBetter(problem validate.Problem) bool {
	item := b.Item(manifest.IDFrom(problem.Object))
	switch {
	case item == nil:
		return false
	case problem.ID == validate.NotServed:
		return b.Aggregates(item) || !problem.Fault() && b.Snapshot.Catalog != nil
	}
	return strings.HasSuffix(problem.Path, ".caBundle") && slices.ContainsFunc(b.placeholderCA(item), finding.isFault)
}

// mistyped reports whether an item's API group is known, and has its kind only in another version or spelling.
func (b *Bundle) mistyped(item *plan.Item) bool {
	nearest, found := plan.Nearest(item, b.World.Catalog())
	return item.Unknown && (kinds.Builtin(item.ID.Group) || found && nearest.Group == item.ID.Group)
}

// unserved finds the objects of kinds that nothing serves. A CRD that is missing altogether
// is only a risk, and is named once, since another release or an operator may bring it.
func (b *Bundle) unserved() (findings []finding) {
	catalog, named, reported := b.World.Catalog(), map[kinds.Resource]bool{}, map[manifest.ID]bool{}
	for _, problem := range b.validated.Problems {
		// The cluster's word outranks a doubt.
		if problem.ID == validate.NotServed && (problem.Fault() || b.Snapshot.Catalog == nil) {
			reported[manifest.IDFrom(problem.Object)] = true
		}
	}
	for _, item := range b.Bundle.Items {
		if !item.Unknown || item.Skipped || reported[item.ID] || named[item.Resource] || b.Aggregates(item) || catalog.Silent(item.ID.Group) {
			continue
		}
		mistyped := b.mistyped(item)
		if named[item.Resource] = !mistyped; mistyped || b.Snapshot.Catalog != nil {
			nearest, _ := plan.Nearest(item, catalog)
			findings = append(findings, fault(b.Unserved(item, catalog, b.World.Definition(nearest.GroupKind()))).riskIf(!mistyped))
		}
	}
	return findings
}

// unknownKinds says, for each API group, which objects had no schema to be checked against.
func (r *Release) unknownKinds() (gaps []event.Gap) {
	groups := map[string][]string{}
	for _, b := range r.Bundles {
		for _, o := range b.validated.Unchecked {
			id, item := o.ID(), b.Item(o.ID())
			if !slices.Contains(groups[id.Group], id.Kind) && (item == nil || !b.mistyped(item)) {
				groups[id.Group] = append(groups[id.Group], id.Kind)
			}
		}
	}
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		gap := event.Gap{What: "check the fields of " + strings.Join(groups[group], ", "), Why: "this release of Slipway does not know that kind or version"}
		if !kinds.Builtin(group) {
			gap.What, gap.Why = gap.What+" in "+group, "no CRD for that was found: "+advice.Pass(advice.CRDs)+" with a file that has it"
		}
		gaps = append(gaps, gap)
	}
	return gaps
}
