package engine

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/ready"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A write is the state of one object's apply, across its attempts.
type write struct {
	passage
	item *plan.Item
	ref  kube.Ref
	live *unstructured.Unstructured
	// stale is true when live has to be read again first.
	stale bool
	// shape, if set, turns the declared object into what this step applies.
	shape func(body, live *unstructured.Unstructured) *unstructured.Unstructured
	// deleted is the old object of a recreate once it has been deleted, and refused is when its successor first was.
	deleted *unstructured.Unstructured
	refused time.Time
}

func (t *task) newWrite() *write {
	item := t.step.Item
	return &write{passage: passage{task: t}, item: item, ref: kube.At(item.Resource, item.ID.Namespace, item.ID.Name), stale: true}
}

func (t *task) apply(ctx context.Context) *event.Cause {
	w := t.newWrite()
	w.live, t.change = t.plan.Snapshot.Live[t.step.ID], t.step.Change
	if t.change == event.Unchanged {
		w.remember(w.live)
		return nil
	}
	w.stale = w.outdated()
	if wiring.Registers(t.step.ID) && t.plan.Step(t.step.ID, event.ActionArm) != nil {
		w.shape = func(body, live *unstructured.Unstructured) *unstructured.Unstructured {
			webhook.Limit(body, t.plan.Limits(w.item, live))
			return body
		}
	}
	if wiring.Is(t.step.ID, kinds.Job, kinds.Pod) && t.plan.Step(t.step.ID, event.ActionWait) != nil {
		<-t.feed(w.ref).Opened() // it may be gone the moment that it finishes
	}
	cause := t.until(ctx, func() *obstacle { return w.attempt(ctx) })
	if cause != nil && w.deleted != nil {
		return w.putBack(ctx, cause)
	} else if cause != nil || !wiring.Registers(t.step.ID) || w.shape != nil {
		return cause
	}
	return t.tidy(ctx)
}

// outdated reports whether the snapshot is not good enough to write from.
func (w *write) outdated() bool {
	switch {
	case w.step.Change == event.Deferred, w.step.Change == event.Recreate, plan.Fillable(w.item):
		return true
	case w.live == nil:
		return false
	}
	return w.plan.Live(w.item.ID) == nil || w.live.GetAPIVersion() != w.item.GetAPIVersion() || wiring.Is(w.item.ID, kinds.CRD)
}

func (w *write) attempt(ctx context.Context) *obstacle {
	if w.item.Unknown {
		if o := w.resolve(ctx); o != nil {
			return o
		}
	}
	if o := w.awaitPeers(); o != nil {
		return o
	}
	if w.stale {
		if o := w.refresh(ctx); o != nil {
			return o
		}
	}
	switch {
	case w.change == event.Unchanged:
		w.remember(w.live)
		return nil
	case w.item.CreateOnly:
		return w.create(ctx)
	case w.live != nil && w.step.Action == event.ActionApply && w.change == event.Recreate && w.deleted == nil:
		if o := w.remove(ctx); o != nil {
			return o
		}
	case w.deleted == nil && len(w.plan.ReplacedKeys(w.item, w.live)) > 0:
		if err := w.save(w.live); err != nil {
			return w.backupFailed(err)
		}
	}
	return w.put(ctx)
}

func (w *write) refresh(ctx context.Context) *obstacle {
	live, err := w.client.Get(ctx, w.ref)
	if err != nil {
		return w.hindrance(ctx, w.ref, err)
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		o := w.awaiting("the old one is still being deleted")
		o.diagnose = w.whatHolds(w.ref)
		if w.deleted != nil {
			o.poll = 25 * time.Millisecond
		}
		return o
	}
	w.live, w.stale = live, false
	if w.step.Action != event.ActionApply || w.deleted != nil {
		return nil
	}
	w.change = w.plan.Decide(w.item, live)
	if claims := w.plan.Claims(w.item, live); len(claims) > 0 && w.change != event.Unchanged && w.item.Hook == nil && !w.Options.TakeOwnership {
		return fatal(w.plan.ClaimCause(claims[0], []manifest.ID{w.item.ID}))
	}
	return nil
}

func (w *write) create(ctx context.Context) *obstacle {
	created, err := w.client.Create(ctx, w.ref, w.plan.Body(w.item, nil).Object)
	if kube.Is(err, kube.Exists) {
		w.stale = true
		return again
	}
	if err == nil {
		w.remember(created)
	}
	return w.hindrance(ctx, w.ref, err)
}

// remember notes an object as it was written, or as it was found unchanged. It
// is nil for a Job that finished in an earlier run.
func (w *write) remember(object *unstructured.Unstructured) {
	if w.step.Action != event.ActionApply && w.step.Action != event.ActionArm {
		return
	}
	record := w.plan.NewRecord(w.item, w.change)
	if earlier := w.plan.Record(w.step.ID); earlier != nil && w.change == event.Unchanged {
		record.Seen, record.ResourceVersion, record.Ready, record.Unverified = earlier.Seen, earlier.ResourceVersion, earlier.Ready, earlier.Unverified
	}
	record.ID, record.Hash = w.ref.ID(), w.item.Hash
	if object != nil {
		record.UID, record.ResourceVersion = object.GetUID(), object.GetResourceVersion()
	}
	if w.change != event.Unchanged {
		record.Seen = plan.Seen(object)
	}
	note := &written{ref: w.ref, record: record, owned: !w.item.CreateOnly && !w.plan.Shares(w.item, object)}
	if ready.Reports(w.item.ID) || w.plan.Step(w.step.ID, event.ActionProbe) != nil {
		note.object = object
	}
	w.tellResident(object, note.owned)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.written[w.step.ID] = note
}
