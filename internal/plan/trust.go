package plan

import (
	"bytes"
	"slices"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// nextCA returns the CA that the run declares for a Service and that a live
// endpoint of that Service does not have as its only one, or nil.
func (p *builder) nextCA(live wiring.Endpoint) []byte {
	injected := live.Injected && p.injectorOwnsCA(p.Live(live.Owner), live, live)
	if live.URL != "" || injected || !wiring.UsableCA(live.CA, p.Snapshot.Now) {
		return nil
	}
	for _, e := range p.World.Endpoints() {
		if e.Service != live.Service || len(e.CA) == 0 || bytes.Equal(e.CA, live.CA) || !p.changes(e.Owner) {
			continue
		}
		if written, _ := named(wiring.Endpoints(p.Body(p.byID[e.Owner], p.Live(e.Owner))), e.Name); bytes.Equal(written.CA, e.CA) {
			return e.CA
		}
	}
	return nil
}

// addTrust changes a declared CA in three moves, since old and new pods answer
// side by side: trust both, replace the pods, and trust the new one alone.
func (p *builder) addTrust(item *Item) {
	if !p.changes(item.ID) {
		return
	}
	for _, e := range webhook.Endpoints(p.Live(item.ID)) {
		replaced := p.replaces(e)
		if len(replaced) == 0 {
			continue
		}
		next := p.nextCA(e)
		if next == nil {
			continue
		}
		if declared, found := named(wiring.Endpoints(item.Content()), e.Name); found {
			p.afterBackend(p.writing(item.ID), declared, false, "which the new CA signs for")
		}
		if bytes.Contains(e.CA, next) {
			continue
		}
		step := p.add(item.ID, event.ActionTrust, "let "+item.ID.String()+" trust both the old and the new CA")
		if step.NextCAs == nil {
			step.NextCAs = map[string][]byte{}
		}
		step.NextCAs[e.Name] = next
		step.need(p.Step(item.ID, event.ActionReroute), wiring.Phase, "its webhooks moved")
		for _, id := range slices.Concat([]manifest.ID{item.ID}, replaced, p.secretsOf(replaced)) {
			p.writing(id).need(step, wiring.Upgrade, e.String()+" trusting the new CA")
		}
	}
}

func (p *builder) secretsOf(workloads []manifest.ID) []manifest.ID {
	var ids []manifest.ID
	for _, workload := range workloads {
		ids = append(ids, wiring.ReadWorkload(p.World.Object(workload)).UsesOf(kinds.Secret)...)
	}
	return ids
}
