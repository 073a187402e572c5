package agent

import (
	"context"
	"slices"
	"time"

	"github.com/slipway-k8s/slipway"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

const (
	// peerSourcesWait is how long a run waits to hear from the other sources. After that it prunes nothing.
	peerSourcesWait = 5 * time.Second
	// peerWebhookWait is how long an object waits for another bundle's webhook that is
	// not its kind's own. That webhook may in turn be waiting for the object.
	peerWebhookWait = 45 * time.Second
)

// claimants returns the other bundles that may declare an object. The caller holds the leader's lock.
func (b *bundle) claimants(id manifest.ID) (others []*bundle) {
	for _, other := range b.leader.bundles {
		if other != b && other.desired != nil && other.Takes(id.GroupKind()) && other.desired.mayDeclare(id) {
			others = append(others, other)
		}
	}
	return others
}

// yields reports whether the bundle is known not to want an object. The caller holds the leader's lock.
func (b *bundle) yields(id manifest.ID) bool {
	d := b.desired
	return !b.Suspend && d != nil && (!b.Takes(id.GroupKind()) || !d.unknown && !d.mayDeclare(id))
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

// Yields lets a bundle take from one that has left the file, which makes a new name a handover too.
func (a *attempt) Yields(name string, id manifest.ID) bool {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	owner := a.leader.bundles[name]
	if owner == nil {
		return a.leader.statusWriter.get(name).State == event.SyncRemoved
	}
	if !owner.yields(id) {
		a.contested.Store(true)
		return false
	}
	return true
}

func (a *attempt) Moved(id manifest.ID) bool {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	return !a.Takes(id.GroupKind()) || a.yields(id) && len(a.claimants(id)) > 0
}

// A webhookKey names one webhook of a configuration.
type webhookKey struct {
	configuration manifest.ID
	name          string
}

func keyOf(e wiring.Endpoint) webhookKey {
	e.Owner.Namespace = ""
	return webhookKey{e.Owner, e.Name}
}

// Awaits keeps an object from slipping past a webhook that another bundle has
// yet to register or to arm. The API server would let it: it has the CRD sooner.
func (a *attempt) Awaits(id slipway.ObjectID, matches func(slipway.WebhookRules) bool) string {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	for _, other := range a.leader.bundles {
		if other == a.bundle || other.Suspend || other.desired == nil {
			continue
		}
		for _, e := range other.desired.webhooks {
			answered, over := other.answering[keyOf(e)]
			if answered || a.target.declared[keyOf(e).configuration] || !matches(e.Admission) {
				continue
			}
			// A tenant could declare a webhook that it may not register, and hold others up for good.
			if other.Account() == "" && other.ownsKind(e, id.Group) || !over && a.waitsBriefly(e, id) {
				return e.String() + " of bundle " + other.Name
			}
		}
	}
	return ""
}

// ownsKind reports whether a webhook is part of the add-on that defines a
// group: the CRDs are in its bundle, or in one that has no webhook for them.
func (b *bundle) ownsKind(e wiring.Endpoint, group string) bool {
	if b.desired.defines[group] || !e.Names(group) {
		return b.desired.defines[group]
	}
	for _, other := range b.leader.bundles {
		if d := other.desired; d != nil && d.defines[group] {
			return !slices.ContainsFunc(d.webhooks, func(e wiring.Endpoint) bool { return e.Names(group) })
		}
	}
	return false
}

// waitsBriefly is false for what a webhook may need to start: that one, or one of the object's own bundle.
func (a *attempt) waitsBriefly(e wiring.Endpoint, id manifest.ID) bool {
	fitting := id.Namespace == "" || id.Namespace == e.Service.Namespace || len(a.target.webhooks) > 0
	return time.Since(a.began) < peerWebhookWait && (!kinds.Builtin(id.Group) || !fitting)
}

// noteWebhooks records whether the webhooks of a configuration answer. Once one has, the API server guards it.
func (a *attempt) noteWebhooks(configuration event.Object, answers bool) {
	a.leader.mu.Lock()
	defer a.leader.mu.Unlock()
	for _, e := range a.target.webhooks {
		if e.Owner.Kind == configuration.Kind && e.Owner.Name == configuration.Name {
			a.answering[keyOf(e)] = a.answering[keyOf(e)] || answers
		}
	}
}
