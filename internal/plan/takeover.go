package plan

import (
	"slices"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// addAdoption notes the claims on an item. That of clusterctl ends before the
// first object is taken, since its labels are all that leads to it.
func (p *builder) addAdoption(item *Item) {
	live := p.Snapshot.Live[item.ID]
	if !p.changes(item.ID) || terminating(live) || item.Hook != nil {
		return
	}
	for _, c := range p.Claims(item, live) {
		apply := p.Step(item.ID, event.ActionApply)
		p.adoptions[c], apply.Claims = append(p.adoptions[c], item.ID), append(apply.Claims, c)
		if c.Tool == claim.Clusterctl {
			if p.clusterctl == nil {
				p.clusterctl = p.add(manifest.ID{}, event.ActionRetire, "remove clusterctl's labels from the adopted objects")
			}
			p.clusterctl.Claims = appendNew(p.clusterctl.Claims, c)
			apply.need(p.clusterctl, wiring.Structure, "the adopted objects removed from "+c.String())
		}
	}
}

// OfHelm returns the claims that are Helm's.
func OfHelm(claims []claim.Claim) []claim.Claim {
	return slices.DeleteFunc(slices.Clone(claims), func(c claim.Claim) bool { return c.Tool != claim.Helm })
}

// ReleaseOf returns a Helm claim as an inventory records it.
func ReleaseOf(c claim.Claim) state.Release {
	return state.Release{Namespace: c.Namespace, Name: c.Name}
}

// addHelmRetirement takes the adopted objects out of Helm's records once
// everything works, in this run or a later one. Until then Helm can roll back.
func (p *builder) addHelmRetirement() {
	claims := OfHelm(p.sortedClaims())
	for _, release := range p.takeovers {
		c := claim.Claim{Tool: claim.Helm, Namespace: release.Namespace, Name: release.Name}
		takenBack := slices.ContainsFunc(p.items, func(item *Item) bool { return slices.Contains(p.Claims(item, p.Live(item.ID)), c) })
		if !takenBack && p.Options.Operation.Applies() {
			claims = appendNew(claims, c)
		}
	}
	if len(claims) == 0 {
		return
	}
	if p.unproven() {
		p.warn(&event.Cause{
			ID: "former-owner", Message: claims[0].String() + " still lists the adopted objects, since this run does not wait to see them work",
			Fix: "apply again once they are ready; until then, helm uninstall would delete them",
		})
		return
	}
	done := p.gate("the adopted objects work")
	for _, step := range p.Steps {
		if step.Item != nil && p.wanted(step) {
			done.need(step, wiring.Phase, step.Summary)
		}
	}
	step := p.add(manifest.ID{}, event.ActionRetire, "take the adopted objects out of Helm's record")
	step.Claims = claims
	step.need(done, wiring.Phase, "the whole bundle working, so that helm rollback stays possible until then")
}

// BeforeTakeover returns the bundle that a rollback of a takeover returns to: the
// objects of the last revision that converged, and the declared objects as Helm
// had deployed them. It returns nil if Helm had deployed none of them.
func (p *Planner) BeforeTakeover(converged []*manifest.Object, deployments []claim.Deployment) (*Bundle, error) {
	var objects []*manifest.Object
	deployed := map[manifest.ID]bool{}
	for _, deployment := range deployments {
		parsed, _ := manifest.Parse([]manifest.File{deployment.Manifest}) // what can be read of it is better than nothing
		for _, object := range parsed.Objects {
			if object.GetNamespace() == "" {
				object.SetNamespace(deployment.Namespace)
			}
			id := Scoped(object.ID(), p.World.Catalog())
			if item := p.byID[id]; item != nil && !deployed[id] && !p.Shares(item, p.Snapshot.Live[id]) && !p.UsesInstalled(item, p.Snapshot.Live[id]) {
				objects, deployed[id] = append(objects, object), true
			}
		}
	}
	if len(objects) == 0 {
		return nil, nil
	}
	for _, object := range converged {
		if !deployed[Scoped(object.ID(), p.World.Catalog())] {
			objects = append(objects, object)
		}
	}
	bundle, err := NewBundle(p.Bundle.Target, objects, p.Snapshot.Catalog)
	if err == nil {
		// The takeover is a revision of its own, even if it declares the same.
		bundle.Digest = state.HelmDigestPrefix + bundle.Digest
	}
	return bundle, err
}
