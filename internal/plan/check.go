package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// check finds what is known to go wrong before anything is written.
func (p *builder) check() {
	p.checkClaims()
	p.checkMistakes()
	p.checkSubjects()
	p.checkPatterns()
	p.checkHealthChecks()
	p.checkDangling()
	p.checkSharedConversions()
	p.checkStranded()
	p.warnOfSkipped()
	for _, item := range p.items {
		if p.checkValues(item); p.changes(item.ID) {
			p.checkCRD(item)
			p.checkImmutable(item)
			p.checkFeatures(item)
		}
	}
}

func (p *builder) refuse(cause *event.Cause) { p.Refusals = append(p.Refusals, *cause) }

func (p *builder) warn(cause *event.Cause) { p.Warnings = append(p.Warnings, *cause) }

// StopsRun reports whether a fault that is predicted for an object would keep a plan from converging.
// It would not if the user has exempted the object from waiting, and no later write needs it to work.
func (p *Planner) StopsRun(plan *Plan, fault *event.Cause) bool {
	if fault.Object == nil {
		return true
	}
	item := p.byID[manifest.IDFrom(*fault.Object)]
	if item == nil || !slices.Contains(plan.Unverified, item.ID) {
		return true
	}
	if endpoints := wiring.Endpoints(item.Content()); len(endpoints) > 0 {
		return plan.Index().Step(item.ID, event.ActionProbe) != nil && !slices.ContainsFunc(endpoints, p.staysOpen)
	}
	return !p.Exempt(item)
}

func (p *builder) sortedClaims() []claim.Claim {
	return slices.SortedFunc(maps.Keys(p.adoptions), compareClaims)
}

func (p *builder) checkClaims() {
	for _, c := range p.sortedClaims() {
		ids := p.adoptions[c]
		if !p.Options.TakeOwnership {
			p.refuse(p.claimCause(c, ids))
		} else if p.sameNameBundle(c) {
			p.warn(&event.Cause{
				ID: "second-inventory", Message: fmt.Sprintf("bundle %s now has two inventories, in namespaces %s and %s", c.Name, c.Namespace, p.Bundle.StateNamespace),
				Fix: "after this run has succeeded, remove the old one with " + advice.SlipwayAnyState.Quoted("release "+c.Name+" --state-namespace "+diagnose.ShellWord(c.Namespace)),
			})
		} else if detach := claim.DetachAdvice(c); detach != "" {
			p.warn(&event.Cause{ID: "former-owner", Message: c.String() + " still lists " + count(len(ids), "adopted object"), Evidence: few(ids), Fix: detach})
		}
	}
}

// claimCause says that objects belong to someone else.
func (p *Planner) claimCause(c claim.Claim, ids []manifest.ID) *event.Cause {
	cause := p.cause(event.IDOwnedByOther, ids[0], "belongs to "+c.String(), advice.Pass(advice.TakeOwnership)+" to adopt it in place, or leave it out of this bundle")
	if len(ids) > 1 {
		cause.Message, cause.Predicate = fmt.Sprintf("%s and %s belong to %s", ids[0], count(len(ids)-1, "other object"), c), ""
		cause.Evidence, cause.Fix = few(ids), advice.Pass(advice.TakeOwnership)+" to adopt them in place, or leave them out of this bundle"
	}
	if p.sameNameBundle(c) {
		cause.Message += fmt.Sprintf(": bundle %s already has an inventory in namespace %s", c.Name, c.Namespace)
		cause.Fix = advice.Pass(advice.StateNamespace.With(c.Namespace)) + " to work on that one, or " + advice.TakeOwnership.String() + " to move the objects to a second inventory"
	}
	return cause
}

// sameNameBundle reports whether a claim is that of a bundle of the same name, with its state in another namespace.
func (p *Planner) sameNameBundle(c claim.Claim) bool {
	return c.Tool == claim.Slipway && c.Name == p.Bundle.Name
}

// checkSubjects finds bindings that name a ServiceAccount in another namespace than the one that it lands in.
func (p *builder) checkSubjects() {
	for _, binding := range slices.Concat(p.World.OfKind(kinds.ClusterRoleBinding), p.World.OfKind(kinds.RoleBinding)) {
		for _, subject := range manifest.Items[map[string]any](binding.Object, "subjects") {
			name, namespace := text(subject, "name"), text(subject, "namespace")
			account := p.byID[wiring.IDOf(kinds.ServiceAccount, p.Bundle.Namespace, name)]
			if subject["kind"] != kinds.ServiceAccount.Kind || account == nil || !account.Defaulted ||
				namespace == "" || p.byID[wiring.IDOf(kinds.ServiceAccount, namespace, name)] != nil {
				continue
			}
			p.warn(p.cause("wrong-namespace", account.ID,
				fmt.Sprintf("has no namespace, so it goes to %s, but %s grants permissions to the ServiceAccount in %s", p.Bundle.Namespace, manifest.IDOf(binding), namespace),
				advice.Pass(advice.Namespace.With(namespace))))
			return
		}
	}
}

func (p *builder) checkPatterns() {
	for _, pattern := range p.noWaitFor {
		matches := func(item *Item) bool { return pattern.Matches(item.ID) }
		used := slices.ContainsFunc(p.Bundle.Items, matches)
		for _, other := range p.others { // one flag gives it to all the bundles of a platform
			used = used || slices.Contains(other.noWaitFor, pattern) && slices.ContainsFunc(other.Bundle.Items, matches)
		}
		if !used {
			p.warn(&event.Cause{ID: "unmatched-exemption", Message: advice.NoWaitFor.With(pattern.String()) + " matches no object of the bundle", Fix: "check its kind and name"})
		}
	}
}

var acceptFix = advice.Pass(advice.AcceptDataLoss) + " to continue anyway"

func (p *builder) checkCRD(item *Item) {
	live, desired := p.Definitions(item)
	if live == nil {
		return
	}
	switch m, _ := migration(live, desired); {
	case live.Namespaced != desired.Namespaced:
		p.refuse(AtField(p.cause("crd-scope", item.ID, "changes its scope, which would mean deleting the CRD and all its objects",
			"back the objects up, delete the CRD by hand, and apply again"), item, "spec.scope"))
	case m.To == "":
		p.refuse(AtField(p.cause("no-common-version", item.ID,
			fmt.Sprintf("has no version in common with the CRD in the cluster (new: %s; in the cluster: %s), so its objects cannot be converted", strings.Join(desired.Served(), ", "), strings.Join(live.Served(), ", ")),
			"first upgrade to a release in between, which serves both an old and a new version"), item, "spec.versions"))
	case p.undoing:
		// The revision has run with this CRD as it is, and the objects go back to its storage version first.
	case live.Converts && !desired.Converts && len(desired.Served()) > 1 && !crd.SameSchemas(desired) && !p.Options.AcceptDataLoss:
		p.refuse(p.cause("conversion-dropped", item.ID, "drops its conversion webhook although its versions have different schemas, which corrupts objects", acceptFix))
	}
	refusals, warnings := p.Judge(item, p.Snapshot.Audits[item.ID].Harm)
	p.Refusals, p.Warnings = append(p.Refusals, refusals...), append(p.Warnings, warnings...)
}

// Judge sorts the harm of a new schema into what stops a run and what is worth
// knowing. A controller can write a status again, and a default loses nothing.
func (p *Planner) Judge(item *Item, harms []crd.Harm) (refusals, warnings []event.Cause) {
	for _, harm := range harms {
		cause := p.cause("schema-"+string(harm.Kind), item.ID,
			fmt.Sprintf("changes %s: %s", count(harm.Count, "stored object"), strings.TrimSpace(harm.Path+" "+harm.Detail)), "")
		if cause.Evidence = slices.Clone(harm.Names); harm.Count > len(harm.Names) {
			cause.Evidence = append(cause.Evidence, fmt.Sprintf("and %d more", harm.Count-len(harm.Names)))
		}
		switch {
		case harm.Kind == crd.Defaulted:
			cause.Fix = "set the field on these objects first, if the default is not what they should have"
			warnings = append(warnings, *cause)
		case harm.InStatus || p.Options.AcceptDataLoss:
			warnings = append(warnings, *cause)
		default:
			cause.Fix = "correct these objects first, or " + acceptFix
			refusals = append(refusals, *cause)
		}
	}
	return refusals, warnings
}

// HarmsObjects reports whether a CRD's new schemas are known to prune or invalidate stored objects, which the user has accepted.
func (p *Planner) HarmsObjects(id manifest.ID) bool {
	return p.Options.AcceptDataLoss && slices.ContainsFunc(p.Snapshot.Audits[id].Harm, func(harm crd.Harm) bool { return harm.Kind != crd.Defaulted && !harm.InStatus })
}
