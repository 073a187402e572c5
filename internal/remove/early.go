package remove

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
	"github.com/slipway-k8s/slipway/internal/redact"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// admissionLag is how long a webhook or a policy may go on seeing an object that has been deleted.
const admissionLag = 10 * time.Second

// An earlyDeletion is the state of the step in which an object makes way for its successors.
type earlyDeletion struct {
	*deletion
	// old is the object as it was when it was found to be in the way.
	old *unstructured.Unstructured
}

// DeleteEarly deletes an object ahead of the prune, if it is all that stands in the way of a successor.
func (r *Remover) DeleteEarly(ctx context.Context, t *task.Task) *event.Cause {
	y := &earlyDeletion{deletion: r.newDeletion(t)}
	y.ref, _ = r.locate(t, t.Step.ID)
	if cause := t.Until(ctx, func() *task.Blocker { return y.examine(ctx) }); cause != nil {
		return cause
	} else if y.old == nil {
		t.Result.Message = "it did not have to be deleted early"
		return nil
	}
	r.deletedEarly.Store(t.Step.Index, y)
	if cause := y.run(ctx); cause != nil || y.deleted == nil || wiring.RunsPods(t.Step.ID) || wiring.Is(t.Step.ID, kinds.Service) {
		return cause
	}
	began := time.Now()
	return t.Until(ctx, func() *task.Blocker {
		if time.Since(began) < admissionLag && slices.ContainsFunc(t.Step.For, func(id manifest.ID) bool { return y.try(ctx, id, false).Class == kube.Denied }) {
			return t.Waiting("the admission webhook has not noticed yet that it is deleted")
		}
		return nil
	})
}

// examine sets old if the object has to go now.
func (y *earlyDeletion) examine(ctx context.Context) *task.Blocker {
	inTheWay := y.blocksWrite
	if wiring.RunsPods(y.task.Step.ID) {
		inTheWay = y.blocksPods
	}
	blocks, b := inTheWay(ctx)
	if b != nil || !blocks {
		return b
	}
	var err error
	if y.old, err = y.Client.Get(ctx, y.ref); y.old != nil && y.old.GetUID() != y.task.Step.UID {
		y.old = nil // it is someone else's
	} else if y.old != nil && wiring.Is(y.task.Step.ID, kinds.DaemonSet) {
		err = y.prepareHandover(ctx)
	}
	return y.guard.Failed(ctx, y.ref, err)
}

// blocksWrite reports whether a successor is refused as it is declared, and accepted without what it takes
// from the old object. No message is read for that. One Service is always in the way of another.
func (y *earlyDeletion) blocksWrite(ctx context.Context) (blocks bool, _ *task.Blocker) {
	for _, id := range y.task.Step.For {
		if !wiring.Is(id, kinds.Service) {
			switch fault := y.try(ctx, id, false); fault.Class {
			case kube.Denied:
			case kube.WebhookDown, kube.Transient, kube.Throttled, kube.NamespaceMissing:
				return false, y.refused(ctx, id, fault)
			default:
				continue // the successor's own step reports any other failure
			}
		}
		// A quota counts the old object too.
		if fault := y.try(ctx, id, true); fault.Class != kube.None && fault.Class != kube.NoDryRun && !fault.OverQuota {
			return false, y.refused(ctx, id, fault)
		}
		blocks = true
	}
	return blocks, nil
}

// try dry-runs a successor, as it is declared or without what it takes from other objects.
func (y *earlyDeletion) try(ctx context.Context, id manifest.ID, without bool) kube.Fault {
	body, reduced := y.Planner.Trials(y.task.Find(id, event.ActionApply))
	if without {
		body = reduced
	}
	_, err := y.Client.DryRun(ctx, kube.At(y.Planner.Item(id).Resource, id.Namespace, body.GetName()), body)
	return kube.Classify(err)
}

// refused returns the blocker of a successor that would fail even without the old object.
func (y *earlyDeletion) refused(ctx context.Context, id manifest.ID, fault kube.Fault) *task.Blocker {
	item := y.Planner.Item(id)
	fault.Message = redact.Short(item.Content(), fault.Message)
	b := y.guard.Fault(ctx, item.Ref(), fault)
	if b.Cause != nil {
		b.Cause = y.Planner.Cause(b.Cause.ID, id, y.task.Step.ID.String()+" stays, since "+id.String()+" is refused even without it: "+fault.Message, b.Cause.Fix)
		if len(fault.Fields) > 0 {
			plan.AtField(b.Cause, item, fault.Fields[0])
		}
	}
	return b
}

// blocksPods waits until the successors are ready, or a pod of theirs finds its host port in use.
func (y *earlyDeletion) blocksPods(ctx context.Context) (blocks bool, b *task.Blocker) {
	t := y.task
	for _, id := range t.Step.For {
		if t.Succeeded(id, event.ActionWait) {
			continue
		}
		pods, err := observe.Pods(ctx, y.Client, wiring.ReadWorkload(y.Planner.Item(id).Content()))
		if err != nil || slices.ContainsFunc(pods, plan.LacksHostPort) {
			return err == nil, t.Failed(err)
		}
		b = t.Waiting("the pods of " + id.String() + " may still start without deleting it")
	}
	return false, b
}
