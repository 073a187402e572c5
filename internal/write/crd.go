package write

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Stage applies a CRD without moving its storage, and with its new versions served or not.
func (w *Applier) Stage(ctx context.Context, t *task.Task, serveNew bool) *event.Cause {
	a := w.newApply(t)
	a.shape = func(body, live *unstructured.Unstructured) *unstructured.Unstructured {
		if live == nil {
			return body
		}
		return crd.Stage(body, live, serveNew)
	}
	return a.run(ctx)
}

// saveObjects backs up the objects of a CRD, as they are before it changes.
func (a *apply) saveObjects(ctx context.Context) error {
	definition, err := crd.Read(a.live)
	if err != nil {
		return err
	}
	return a.client.Pages(ctx, kube.In(definition.Readable(), ""), kube.Filter{}, func(page []*unstructured.Unstructured) error { return a.Backup.Save(page...) })
}

// Wire gives a CRD its conversion webhook. It serves the new versions in the same write where there is no CA to wait for.
func (w *Applier) Wire(ctx context.Context, t *task.Task) *event.Cause {
	live := w.planner.Live(t.Step.ID)
	declared := wiring.Endpoints(w.planner.Body(t.Item, live))[0]
	trusted := slices.ContainsFunc(wiring.Endpoints(live), func(e wiring.Endpoint) bool {
		return e.SameTarget(declared) && wiring.UsableCA(e.CA, time.Now())
	})
	return w.Stage(ctx, t, trusted || wiring.UsableCA(declared.CA, time.Now()))
}

// Check audits the objects that could not be read before their conversion webhook was back.
func (w *Writer) Check(ctx context.Context, t *task.Task) *event.Cause {
	return t.Until(ctx, func() *task.Blocker {
		err := w.Change(ctx, t.Item.Ref(), func(live *unstructured.Unstructured) bool { return repoint(live, w.planner.Body(t.Item, live)) })
		if err != nil {
			return t.Failed(err)
		}
		harm, err := observe.Audit(ctx, w.client, w.planner, t.Item)
		if kube.Is(err, kube.Forbidden) && w.planner.Options.AcceptDataLoss {
			return nil
		} else if err != nil {
			return t.Failed(err)
		}
		refusals, warnings := w.planner.Judge(t.Item, harm)
		for _, warning := range warnings {
			t.Warn(&warning)
		}
		if len(refusals) == 0 {
			return nil
		}
		for _, other := range refusals[1:] {
			refusals[0].Evidence = append(refusals[0].Evidence, other.Message)
		}
		return task.Fatal(&refusals[0])
	})
}

// repoint gives a CRD whose webhook is dead the declared address and CA, which
// may be the fix, and leaves its schemas as they are until they are checked.
func repoint(live, body *unstructured.Unstructured) (changed bool) {
	current, declared := wiring.Endpoints(live), wiring.Endpoints(body)
	if len(current) == 0 || len(declared) == 0 ||
		current[0].SameTarget(declared[0]) && current[0].CASource == declared[0].CASource && (len(declared[0].CA) == 0 || bytes.Equal(current[0].CA, declared[0].CA)) {
		return false
	}
	config := wiring.ConversionConfig(live)
	delete(config, "service")
	delete(config, "url")
	maps.Copy(config, wiring.ConversionConfig(body))
	if declared[0].Injected {
		live.SetAnnotations(labels.Merge(live.GetAnnotations(), body.GetAnnotations()))
	}
	return true
}
