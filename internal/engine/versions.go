package engine

import (
	"bytes"
	"context"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/migrate"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// stage applies a CRD without moving its storage.
func (t *task) stage(ctx context.Context, serveNew bool) *event.Cause {
	w := t.newWrite()
	w.shape = func(body, live *unstructured.Unstructured) *unstructured.Unstructured {
		if live == nil {
			return body
		}
		return crd.Stage(body, live, serveNew)
	}
	return t.until(ctx, func() *obstacle { return w.attempt(ctx) })
}

// wire serves the new versions in the same edit where there is no CA to wait for.
func (t *task) wire(ctx context.Context) *event.Cause {
	item := t.step.Item
	declared := wiring.Endpoints(t.plan.Body(item, t.plan.Live(item.ID)))[0]
	trusted := slices.ContainsFunc(wiring.Endpoints(t.plan.Live(item.ID)), func(e wiring.Endpoint) bool {
		return e.SameTarget(declared) && wiring.UsableCA(e.CA, time.Now())
	})
	return t.stage(ctx, trusted || wiring.UsableCA(declared.CA, time.Now()))
}

// serve waits for the CA first, unless the backend cannot start without the new versions.
func (t *task) serve(ctx context.Context) *event.Cause {
	declared := wiring.Endpoints(t.step.Item.Content())[0]
	for _, backend := range t.plan.World.Backends(declared) {
		if wait := t.plan.Step(backend.ID, event.ActionWait); wait != nil && !t.scheduler.succeeded(wait) {
			return t.stage(ctx, true)
		}
	}
	began := time.Now()
	cause := t.until(ctx, func() *obstacle {
		live, err := t.client.Get(ctx, t.registration())
		for _, e := range wiring.Endpoints(live) {
			if o := t.needsCA(e); o != nil {
				if !e.Injected && time.Since(began) > loadTime {
					t.borrowCA(ctx, e)
				}
				return o
			}
		}
		return t.hindrance(err)
	})
	if cause != nil {
		return cause
	}
	return t.stage(ctx, true)
}

// borrowCA serves a backend that injects its CA only when it starts, which was
// before the CRD had a webhook. Its other registrations trust the same Service.
func (t *task) borrowCA(ctx context.Context, e wiring.Endpoint) {
	for _, sibling := range t.plan.World.Endpoints() {
		if sibling.Service != e.Service || sibling.Owner == e.Owner {
			continue
		}
		live, _ := t.client.Get(ctx, addressOf(sibling.Owner))
		for _, donor := range wiring.Endpoints(live) {
			if donor.Service == e.Service && wiring.UsableCA(donor.CA, time.Now()) {
				config := map[string]any{"clientConfig": map[string]any{"caBundle": base64.StdEncoding.EncodeToString(donor.CA)}}
				// A failure leaves the step waiting for the CA, and saying so.
				_, _ = t.client.Merge(ctx, t.registration(), cluster.Patch{"spec": map[string]any{"conversion": map[string]any{"webhook": config}}})
				return
			}
		}
	}
}

// check audits the objects that could not be read before the backend was back.
func (t *task) check(ctx context.Context) *event.Cause {
	return t.until(ctx, func() *obstacle {
		if err := t.repoint(ctx); err != nil {
			return t.hindrance(err)
		}
		harm, err := auditObjects(ctx, t.client, t.plan.Draft, t.step.Item)
		if kube.Is(err, kube.Forbidden) && t.Options.AcceptDataLoss {
			return nil
		}
		if err != nil {
			return t.hindrance(err)
		}
		refusals, warnings := t.plan.Judge(t.step.Item, harm)
		for _, warning := range warnings {
			t.warn(warning)
		}
		if len(refusals) == 0 {
			return nil
		}
		for _, other := range refusals[1:] {
			refusals[0].Evidence = append(refusals[0].Evidence, other.Message)
		}
		return fatal(&refusals[0])
	})
}

// repoint gives a CRD whose webhook is dead the declared address and CA, which
// may be the cure, and leaves its schemas as they are until they are checked.
func (t *task) repoint(ctx context.Context) error {
	item := t.step.Item
	_, err := t.client.Edit(ctx, kube.At(item.Resource, "", item.ID.Name), func(live *unstructured.Unstructured) (bool, error) {
		body := t.plan.Body(item, live)
		current, declared := wiring.Endpoints(live), wiring.Endpoints(body)
		if len(current) == 0 || len(declared) == 0 ||
			current[0].SameTarget(declared[0]) && current[0].CASource == declared[0].CASource && (len(declared[0].CA) == 0 || bytes.Equal(current[0].CA, declared[0].CA)) {
			return false, nil
		}
		config := wiring.ConversionConfig(live)
		delete(config, "service")
		delete(config, "url")
		maps.Copy(config, wiring.ConversionConfig(body))
		if declared[0].Injected {
			live.SetAnnotations(labels.Merge(live.GetAnnotations(), body.GetAnnotations()))
		}
		return true, nil
	})
	return err
}

func (t *task) migrate(ctx context.Context) *event.Cause {
	t.scheduler.park(t)
	rewritten := 0
	return t.until(ctx, func() *obstacle {
		live, err := t.client.Get(ctx, t.registration())
		if live == nil {
			return t.hindrance(err)
		}
		m := t.plan.Migration(t.step.ID, live)
		report, err := migrate.Run(ctx, t.client, t.step.ID.Name, migrate.Options{
			To: m.To, Remove: m.Remove, Unwire: m.Unwire,
			Progress: func(message string) { t.report(event.Waiting, message, nil) },
		})
		if rewritten += report.Rewritten; report.Rewritten > 0 {
			t.scheduler.advance()
		}
		if t.message = fmt.Sprintf("%d of %d objects rewritten in %s", rewritten, report.Total, report.Version); report.Changed {
			t.change = event.Update
		} else if t.change == "" {
			t.change, t.message = event.Unchanged, "its objects are stored in "+report.Version
		}
		return t.hindrance(err)
	})
}

// retire covers every declared object: a stuck release also lists those that it never created.
func (t *task) retire(ctx context.Context) *event.Cause {
	var declared []manifest.ID
	for _, item := range t.bundle.Items {
		declared = append(declared, item.ID)
	}
	for _, c := range t.step.Claims {
		p := &passage{task: t}
		cause := t.until(ctx, func() *obstacle {
			note, err := claim.Retire(ctx, t.client, c, declared)
			if err == nil && note != "" {
				t.warn(event.Cause{ID: "claim-retired", Message: note})
			}
			return p.hindrance(ctx, kube.In(kinds.Secret, c.Namespace), err)
		})
		if cause != nil {
			return cause
		}
	}
	return nil
}
