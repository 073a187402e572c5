package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// order finds what a tool gets wrong that sorts objects by kind, and waits for none of them.
// These are risks, since a retry mostly gets through. Without a cluster, nothing is known to be new.
func (b *Bundle) order(c *change) []finding {
	if b.Snapshot.Catalog == nil {
		return nil
	}
	findings := slices.Concat(b.beforeTheirCRDs(), b.orderedSteps())
	for _, item := range b.Items() {
		if b.Snapshot.Unreadable[item.ID] == "" {
			findings = append(findings, slices.Concat(b.beforeTheirWebhook(item), b.beforeItsBackend(item), b.beforeItsPods(item, c))...)
		}
	}
	return findings
}

// misordered returns one finding for some declared objects, at the first of them.
func (b *Bundle) misordered(ids []manifest.ID, path, predicate, fix, how string) []finding {
	if len(ids) == 0 {
		return nil
	}
	f := risk(b.at(b.Item(ids[0]), path, ApplyOrder, predicate, fix)).handled(how)
	f.Evidence = sameFor(ids[1:])
	return []finding{f}
}

// beforeTheirCRDs finds custom resources whose version the cluster serves only once the same release is applied.
func (b *Bundle) beforeTheirCRDs() []finding {
	var ids []manifest.ID
	for _, item := range b.Items() {
		definition := b.World.Definition(item.ID.GroupKind())
		if _, served := b.Snapshot.Catalog.Find(item.GroupVersionKind()); served || definition == nil || item.Hook != nil || item.Unknown {
			continue
		}
		// Helm creates a chart's crds/ first, but never updates them.
		if crd := b.Item(wiring.IDOf(kinds.CRD, "", definition.Name)); crd != nil && (!crd.Origin.InCRDsFolder() || b.Live(crd.ID) != nil) {
			ids = append(ids, item.ID)
		}
	}
	return b.misordered(ids, "apiVersion", `needs a CRD of the same release: Helm and kubectl fail with "no matches for kind" until that is established`,
		"apply the CRDs first, in a release or a wave of their own", "waits until the CRDs are established")
}

func sameFor(ids []manifest.ID) []string {
	if len(ids) == 0 {
		return nil
	}
	return []string{"the same for " + strings.Join(few(ids), ", ")}
}

// beforeTheirWebhook finds custom resources that a new webhook of the same release has to admit.
func (b *Bundle) beforeTheirWebhook(config *plan.Item) []finding {
	for _, e := range wiring.Endpoints(config.Content()) {
		if _, live := b.liveEndpoint(e); live || !e.FailClosed || len(e.Rules) == 0 {
			continue
		}
		var ids []manifest.ID
		for _, match := range b.World.Matches(e) {
			if item := b.Item(match.ID); item != nil && item.Hook == nil && !kinds.Builtin(match.ID.Group) {
				ids = append(ids, match.ID)
			}
		}
		if ids != nil {
			return b.misordered(ids, "", fmt.Sprintf("is matched by the new %s: if it is applied before that webhook responds, it is rejected or skips the webhook", e),
				"apply it in a later release or wave, once the webhook responds", "waits until the webhook responds")
		}
	}
	return nil
}

// beforeItsBackend finds an APIService whose backend starts in the same release.
func (b *Bundle) beforeItsBackend(item *plan.Item) []finding {
	for _, e := range wiring.Endpoints(item.Content()) {
		backends := b.World.Backends(e)
		if e.Role == wiring.Aggregated && len(backends) > 0 && !slices.ContainsFunc(backends, func(w *wiring.Workload) bool { return b.Live(w.ID) != nil || b.Snapshot.Unreadable[w.ID] != "" }) {
			return b.misordered([]manifest.ID{item.ID}, "", fmt.Sprintf("is created before the new %s is ready: until then discovery fails, and no namespace can be deleted", backends[0].ID),
				"apply it in a later release or wave than its backend", "creates it once the backend is ready")
		}
	}
	return nil
}

// beforeItsPods finds a Service in use whose new selector or port fits only the new pods.
func (b *Bundle) beforeItsPods(item *plan.Item, c *change) []finding {
	if !wiring.Is(item.ID, kinds.Service) {
		return nil
	}
	for _, e := range c.before.Endpoints() {
		if e.Service == item.ID && follow(e, c.before, c.before).gap == noGap && follow(e, c.after, c.after).gap == noGap && follow(e, c.after, c.before).gap != noGap {
			return b.misordered([]manifest.ID{item.ID}, "spec", fmt.Sprintf("no longer matches the running pods: if it is applied first, %s has no backend until the new pods are ready", e),
				"first release pods that match both the old and the new Service", "changes the Service once the new pods are ready")
		}
	}
	return nil
}

// stepOrders holds the words for each step that a plan has only to keep an API answering while it changes.
var stepOrders = []struct {
	action                    event.Action
	path, predicate, fix, how string
}{
	{
		event.ActionWire, "spec.versions", "changes its versions or its conversion webhook: if it is applied before the new pods have rolled out, old pods get conversions that they may not support",
		"roll out the backend first, and the CRD in a later release or wave", "rolls out the backend first, and stores a new version only once conversion works",
	},
	{
		event.ActionArm, "webhooks", "adds a webhook for kinds that are in use: if it fails closed, requests for those kinds fail until its pods respond",
		"apply it in a later release or wave than its backend", "activates the webhook only once it responds",
	},
	{
		event.ActionReroute, "webhooks", "moves a webhook to another path or API version: during the rollout, old and new pods get calls that they may not support",
		"let the backend serve the old and the new path for one release", "moves the webhook once the running pods serve the new path",
	},
	{
		event.ActionRelax, "webhooks", "drops a webhook that fails closed: if the new pods start before the webhook is removed, they may reject its calls",
		"remove the webhook in one release, and its code in the next", "lets the webhook fail open before the backend changes",
	},
}

// orderedSteps gives one finding for each kind of such step, at its first object.
func (b *Bundle) orderedSteps() (findings []finding) {
	for _, order := range stepOrders {
		var ids []manifest.ID
		for _, step := range b.plan.Steps {
			if step.Action == order.action && b.Item(step.ID) != nil && b.Snapshot.Unreadable[step.ID] == "" {
				ids = append(ids, step.ID)
			}
		}
		findings = append(findings, b.misordered(ids, order.path, order.predicate, order.fix, order.how)...)
	}
	return findings
}
