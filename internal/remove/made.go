package remove

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/observe"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// The steps in this file delete what the bundle's workloads made. Each deletes its
// object only as it was last read, and a lack of rights does not fail the run.

// Replace deletes a StatefulSet's pod if it is still stuck on an old revision.
func (r *Remover) Replace(ctx context.Context, t *task.Task) *event.Cause {
	ref, guard := kube.V1(t.Step.ID), r.Writer.Guard(t)
	t.Result.Change = event.Delete
	return t.Until(ctx, func() *task.Blocker {
		set, err := r.Client.Get(ctx, kube.V1(t.Step.For[0]))
		if set == nil {
			return t.Failed(err)
		}
		pod, err := cluster.GetAs[corev1.Pod](ctx, r.Client, ref)
		if pod == nil || pod.UID != t.Step.UID || pod.DeletionTimestamp != nil {
			return keepIfForbidden(ctx, t, guard, err)
		}
		switch plan.JudgePod(*pod, set, time.Now()) {
		case plan.PodStays:
			keep(t, "not-stuck", "is ready or on the new revision")
			return nil
		case plan.PodUndecided:
			return t.Waiting("it may still be starting")
		}
		return keepIfForbidden(ctx, t, guard, r.Client.DeleteUnchanged(ctx, ref, pod))
	})
}

// Unlock deletes a Lease once the pod that held it is gone, unless someone else has taken it.
func (r *Remover) Unlock(ctx context.Context, t *task.Task) *event.Cause {
	ref, guard, began := kube.V1(t.Step.ID), r.Writer.Guard(t), time.Now()
	t.Result.Change = event.Delete
	return t.Until(ctx, func() *task.Blocker {
		lease, err := r.Client.Get(ctx, ref)
		if lease == nil {
			return keepIfForbidden(ctx, t, guard, err)
		}
		name, own := r.Planner.StillHeld(t.Step, lease)
		if !own || lease.GetUID() != t.Step.UID || r.Planner.Leaves(lease) {
			keep(t, event.IDNotOwned, "has been taken by someone else")
			return nil
		}
		var pod *corev1.Pod
		if name != "" {
			pod, err = cluster.GetAs[corev1.Pod](ctx, r.Client, kube.At(kinds.Pod, t.Step.For[0].Namespace, name))
		}
		switch {
		case err != nil && !kube.Is(err, kube.Forbidden):
			return t.Failed(err)
		case pod == nil || observe.Spent(*pod):
			return keepIfForbidden(ctx, t, guard, r.Client.DeleteUnchanged(ctx, ref, lease))
		case pod.DeletionTimestamp == nil && time.Since(began) > task.CachePatience:
			keep(t, event.IDInUse, "is held by pod "+name+", which still runs")
			return nil
		}
		return t.Waiting("pod " + name + ", which holds it, is still there")
	})
}

func keep(t *task.Task, id, predicate string) {
	t.Result = plan.Result{Change: event.Keep, Kept: t.Cause(id, t.Step.ID.String()+" "+predicate, "")}
}

func keepIfForbidden(ctx context.Context, t *task.Task, guard *write.Guard, err error) *task.Blocker {
	if !kube.Is(err, kube.Forbidden, kube.Denied) {
		return guard.Failed(ctx, kube.V1(t.Step.ID), err)
	}
	keep(t, event.IDForbidden, "could not be deleted: "+err.Error())
	t.Result.Kept.Fix = "ask someone with that permission to delete it"
	return nil
}
