package agent

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// peerSourcesWait is how long a run waits to hear from the other sources. After that it prunes nothing.
const peerSourcesWait = 5 * time.Second

// claimants returns the other bundles that may declare an object. The caller holds the leader's lock.
func (b *bundle) claimants(id manifest.ID) (others []*bundle) {
	for _, other := range b.leader.bundles {
		if other != b && other.desired != nil && other.Takes(id.GroupKind()) && other.desired.mayDeclare(id) {
			others = append(others, other)
		}
	}
	return others
}

// hasGivenUp reports whether the bundle is known not to want an object. The caller holds the leader's lock.
func (b *bundle) hasGivenUp(id manifest.ID) bool {
	d := b.desired
	return b.hold() == "" && d != nil && (!b.Takes(id.GroupKind()) || !d.unknown && !d.mayDeclare(id))
}

// Refresh asks all sources for news, since the other half of a move may be in a commit that has not been polled yet.
func (a *attempt) Refresh(ctx context.Context, dropped []kube.Ref) {
	if slices.ContainsFunc(dropped, func(ref kube.Ref) bool { return !a.stays(ref.ID()) }) {
		a.leader.refresh()
		a.unsure.Store(!a.leader.awaitSources(ctx, peerSourcesWait))
	}
	for _, ref := range dropped {
		if !a.stays(ref.ID()) {
			a.checkAccess(ctx, ref)
		}
	}
}

// checkAccess lets the claim of a bundle with a ServiceAccount count only if that may
// write the object. A tenant could otherwise keep its revoked binding from being pruned.
func (a *attempt) checkAccess(ctx context.Context, ref kube.Ref) {
	a.leader.mu.Lock()
	claimants := a.claimants(ref.ID())
	a.leader.mu.Unlock()
	for _, other := range claimants {
		client, err := other.client()
		allowed := false
		if err == nil {
			allowed, err = client.May(ctx, "patch", ref)
		}
		if allowed {
			a.permitted.Store(ref.ID(), true)
		} else if err != nil && !kube.Is(err, kube.Forbidden) {
			a.unsure.Store(true)
		}
	}
}

func (a *attempt) stays(id manifest.ID) bool {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	_, permitted := a.permitted.Load(id)
	return !a.Takes(id.GroupKind()) || a.desired.declared[id] ||
		slices.ContainsFunc(a.claimants(id), func(other *bundle) bool { return permitted || other.Account() == "" })
}

func (a *attempt) Wants(id manifest.ID) bool {
	wanted := a.unsure.Load() || a.stays(id)
	if wanted && a.Takes(id.GroupKind()) {
		a.spared.Store(true)
	}
	return wanted
}

// HasGivenUp lets a bundle take from one that has left the file, which makes a new name a handover too.
func (a *attempt) HasGivenUp(name string, id manifest.ID) bool {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	owner := a.leader.bundles[name]
	if owner == nil {
		return a.leader.statusWriter.get(name).State == event.SyncRemoved
	}
	if !owner.hasGivenUp(id) {
		a.contested.Store(true)
		return false
	}
	return true
}

func (a *attempt) Moved(id manifest.ID) bool {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	return !a.Takes(id.GroupKind()) || a.hasGivenUp(id) && len(a.claimants(id)) > 0
}

// Unfinished leaves out the bundles of the same run, and a bundle that is suspended or rolled back, which may never run.
// A tenant neither waits nor is waited for: it cannot read the others, and must not keep its revoked binding from being pruned.
func (a *attempt) Unfinished() (names []string) {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	for name, other := range a.leader.bundles {
		if other != a.bundle && !a.joint.has(name) && other.hold() == "" && a.Account()+other.Account() == "" && !other.works() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

func (a *attempt) PruneWaits(bundles []string) { a.pruneWaits = bundles }

// Platform lists the inventories once in a leader's time, and chooses the ID as a run of the same file from the command line would.
func (a *attempt) Platform(ctx context.Context) (id string, dependsOn []string, err error) {
	t := a.leader
	t.platform.Lock()
	defer t.platform.Unlock()
	if t.platform.id == "" {
		stored, err := t.library.List(ctx)
		if err != nil {
			return "", nil, err
		}
		var names []string
		for _, b := range t.settings.Load().Bundles {
			names = append(names, b.Name)
		}
		t.platform.id = plan.PlatformID(append(names, a.Name), stored) // it may have just left the file
	}
	return t.platform.id, a.DependsOn, nil
}
