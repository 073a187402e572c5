package prove

import (
	"bytes"
	"context"
	"encoding/base64"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// caLoadTime covers the loading of a CRD or an APIService, which no sentinel can show,
// and the requests that began before it: they keep the old CA until they end.
const caLoadTime = 5 * time.Second

// Trust adds the declared CA to the live one. The registration's apply takes
// the old one out, and removes the sentinel.
func (p *Prover) Trust(ctx context.Context, t *task.Task) *event.Cause {
	var sentinel string
	cause := p.Writer.ChangeRegistration(ctx, t, func(live *unstructured.Unstructured) (changed bool) {
		for _, e := range webhook.Endpoints(live) {
			if next := t.Step.NextCAs[e.Name]; !bytes.Contains(e.CA, next) {
				wiring.ClientConfig(live, e)["caBundle"], changed = base64.StdEncoding.EncodeToString(slices.Concat(e.CA, []byte("\n"), next)), true
			}
		}
		if changed && wiring.Registers(t.Step.ID) {
			sentinel, _ = webhook.SetProbeWebhooks(live, nil)
		}
		return changed
	})
	if cause != nil {
		return cause
	}
	since := time.Now()
	return t.Until(ctx, func() *task.Blocker {
		if sentinel == "" && time.Since(since) < caLoadTime || sentinel != "" && !p.sentinelIs(ctx, sentinel, true, since) {
			return Loading(t)
		}
		return nil
	})
}

// Serve serves a CRD's new versions once its webhook has a CA, or at once if the backend cannot start without them.
func (p *Prover) Serve(ctx context.Context, t *task.Task) *event.Cause {
	for _, backend := range p.Planner.World.Backends(wiring.Endpoints(t.Item.Content())[0]) {
		if t.Find(backend.ID, event.ActionWait) != nil && !t.Succeeded(backend.ID, event.ActionWait) {
			return p.Writer.Stage(ctx, t, true)
		}
	}
	began := time.Now()
	cause := t.Until(ctx, func() *task.Blocker {
		live, err := p.Client.Get(ctx, kube.V1(t.Step.ID))
		for _, e := range wiring.Endpoints(live) {
			if b := p.needsCA(t, e); b != nil {
				if !e.Injected && time.Since(began) > loadTime {
					p.borrowCA(ctx, live, e)
				}
				return b
			}
		}
		return t.Failed(err)
	})
	if cause != nil {
		return cause
	}
	return p.Writer.Stage(ctx, t, true)
}

// borrowCA serves a backend that injects its CA only when it starts, which was
// before the CRD had a webhook. Its other registrations trust the same Service.
func (p *Prover) borrowCA(ctx context.Context, definition *unstructured.Unstructured, e wiring.Endpoint) {
	for _, sibling := range p.Planner.World.Endpoints() {
		if sibling.Service != e.Service || sibling.Owner == e.Owner {
			continue
		}
		live, _ := p.Client.Get(ctx, kube.V1(sibling.Owner))
		for _, donor := range wiring.Endpoints(live) {
			if donor.Service == e.Service && wiring.UsableCA(donor.CA, time.Now()) {
				config := map[string]any{"clientConfig": map[string]any{"caBundle": base64.StdEncoding.EncodeToString(donor.CA)}}
				// A failure leaves the step waiting for the CA, and saying so.
				_, _ = p.Writer.Patch(ctx, kube.V1(e.Owner), definition, cluster.Patch{"spec": map[string]any{"conversion": map[string]any{"webhook": config}}})
				return
			}
		}
	}
}
