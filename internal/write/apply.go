package write

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/probe"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Applier performs the steps that write declared objects.
type Applier struct {
	*Writer
	Discovery *observe.Discovery
	Prober    *probe.Prober
	// Delete makes one attempt to delete an object that is to be recreated, and reports whether it is gone at once.
	Delete func(ctx context.Context, t *task.Task, guard *Guard, ref kube.Ref, live *unstructured.Unstructured) (gone bool, _ *task.Blocker)
	// OnApplied, if set, is told of each owned object as it was written or found unchanged.
	OnApplied func(ref kube.Ref, object *unstructured.Unstructured)
}

// An apply is the state of one object's write, across its attempts.
type apply struct {
	*Applier
	task  *task.Task
	guard *Guard
	item  *plan.Item
	ref   kube.Ref
	live  *unstructured.Unstructured
	// stale is true when live has to be read again first.
	stale bool
	// shape, if set, turns the declared object into what this step applies.
	shape func(body, live *unstructured.Unstructured) *unstructured.Unstructured
	// deleted is the old object of a recreate once it has been deleted, and refused is when its successor first was.
	deleted *unstructured.Unstructured
	refused time.Time
}

func (w *Applier) newApply(t *task.Task) *apply {
	return &apply{Applier: w, task: t, guard: w.Guard(t), item: t.Item, ref: t.Item.Ref(), stale: true}
}

// Apply creates, updates or recreates an object. Webhooks that are still to be proven enforce nothing.
func (w *Applier) Apply(ctx context.Context, t *task.Task) *event.Cause {
	a := w.newApply(t)
	if a.live, t.Result.Change = w.planner.Snapshot.Live[t.Step.ID], t.Step.Change; t.Step.Change == event.Unchanged {
		a.remember(a.live)
		return nil
	}
	a.stale = a.outdated(ctx)
	limited := wiring.Registers(t.Step.ID) && t.Has(event.ActionArm)
	if limited {
		a.shape = func(body, live *unstructured.Unstructured) *unstructured.Unstructured {
			webhook.Limit(body, w.planner.Limits(a.item, live))
			return body
		}
	}
	cause := a.run(ctx)
	if cause != nil && a.deleted != nil {
		return a.putBack(ctx, cause)
	} else if cause != nil || !wiring.Registers(t.Step.ID) || limited {
		return cause
	}
	return w.tidy(ctx, t)
}

// Arm applies webhooks as they are declared. It returns the sentinel that this has removed, or "".
func (w *Applier) Arm(ctx context.Context, t *task.Task) (sentinel string, _ *event.Cause) {
	a := w.newApply(t)
	if cause := a.run(ctx); cause != nil {
		return "", cause
	}
	return webhook.Sentinel(a.live), w.tidy(ctx, t)
}

// tidy removes, in one write, all that is not declared: limits, probe webhooks, exemptions and dropped webhooks.
func (w *Applier) tidy(ctx context.Context, t *task.Task) *event.Cause {
	if applied := w.Applied(t.Step.ID).Object; applied != nil && !webhook.Unfinished(applied) && len(plan.Dropped(t.Item, applied)) == 0 {
		return nil
	}
	return w.ChangeRegistration(ctx, t, webhook.Unlimit, webhook.RemoveProbeWebhooks, webhook.Lift, func(config *unstructured.Unstructured) bool {
		dropped := plan.Dropped(t.Item, config)
		return webhook.Remove(config, func(name string) bool { return slices.Contains(dropped, name) })
	})
}

// outdated reports whether the snapshot is not good enough to write from.
func (a *apply) outdated(ctx context.Context) bool {
	switch change := a.task.Step.Change; {
	case change == event.Deferred, change == event.Recreate, plan.Fillable(a.item):
		return true
	case a.live == nil:
		return !a.createsOnly(ctx)
	}
	return a.planner.Live(a.item.ID) == nil || a.live.GetAPIVersion() != a.item.GetAPIVersion() || wiring.Is(a.item.ID, kinds.CRD)
}

func (a *apply) run(ctx context.Context) *event.Cause {
	return a.task.Until(ctx, func() *task.Blocker { return a.attempt(ctx) })
}

func (a *apply) attempt(ctx context.Context) *task.Blocker {
	if a.item.Unknown {
		if b := a.resolve(ctx); b != nil {
			return b
		}
	}
	if a.stale {
		if b := a.refresh(ctx); b != nil {
			return b
		}
	}
	switch change := a.task.Result.Change; {
	case change == event.Unchanged:
		a.remember(a.live)
		return nil
	case a.planner.UsesInstalled(a.item, a.live):
		return a.useInstalled(ctx)
	case a.item.CreateOnly:
		return a.create(ctx)
	case a.live != nil && change == event.Recreate && a.deleted == nil && a.live.GetUID() == a.task.Step.UID:
		if b := a.deleteOld(ctx); b != nil {
			return b
		}
	case a.deleted == nil && len(a.planner.ReplacedKeys(a.item, a.live)) > 0:
		if err := a.Backup.Save(a.live); err != nil {
			return BackupFailed(a.task, err)
		}
	case a.live != nil && a.planner.HarmsObjects(a.item.ID) && (a.task.Step.Action == event.ActionWire || !a.task.Has(event.ActionWire)):
		if err := a.saveObjects(ctx); err != nil {
			return BackupFailed(a.task, err)
		}
	}
	return a.put(ctx)
}

// refresh reads the object again, and asks whether the plan still covers its write.
func (a *apply) refresh(ctx context.Context) *task.Blocker {
	t := a.task
	live, err := a.client.Get(ctx, a.ref)
	if err != nil {
		return a.guard.Failed(ctx, a.ref, err)
	}
	if live != nil && live.GetDeletionTimestamp() != nil {
		b := t.Waiting("the old one is still being deleted")
		if b.Diagnose = t.WhyTerminating(a.ref); a.deleted != nil {
			b.Poll = 25 * time.Millisecond
		}
		return b
	}
	a.live, a.stale = live, false
	if a.deleted != nil && live != nil && live.GetUID() == a.deleted.GetUID() {
		a.stale = true // an API server that lags
		return t.Waiting("the old one is still being deleted")
	}
	change, cause := a.planner.RecheckApply(t.Find(t.Step.ID, event.ActionApply), a.item, live)
	if cause != nil {
		return task.Fatal(cause)
	} else if t.Step.Action == event.ActionApply && a.deleted == nil {
		t.Result.Change = change
	}
	return nil
}

func (a *apply) create(ctx context.Context) *task.Blocker {
	created, err := a.Create(ctx, a.ref, a.planner.Body(a.item, nil))
	if a.stale = kube.Is(err, kube.Exists); a.stale {
		return task.Again
	} else if err == nil {
		a.remember(created)
	}
	return a.guard.Failed(ctx, a.ref, err)
}

// remember notes an object as it was written, or as it was found unchanged. It
// is nil for a Job that finished in an earlier run.
func (a *apply) remember(object *unstructured.Unstructured) {
	t := a.task
	if t.Step.Action != event.ActionApply && t.Step.Action != event.ActionArm {
		return
	}
	applied := &Applied{Ref: a.ref, Record: a.planner.WrittenRecord(a.item, t.Result.Change, object)}
	owned := !a.item.CreateOnly && !a.planner.Shares(a.item, object)
	if applied.Record.ID = a.ref.ID(); owned {
		t.Result.Record = &applied.Record
	}
	if a.planner.Health.Reports(a.item.ID) || t.Has(event.ActionProbe) {
		applied.Object = object
	}
	if a.OnApplied != nil && object != nil && owned && a.item.Hook == nil && wiring.Label(object, manifest.BundleLabel) != "" {
		a.OnApplied(a.ref, object)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.applied[t.Step.ID] = applied
}
