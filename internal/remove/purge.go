package remove

import (
	"context"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/write"
)

// A purge empties a CRD: of the bundle's descendants, and if the CRD itself
// goes, of all the rest after a backup.
type purge struct {
	*Remover
	task    *task.Task
	guard   *write.Guard
	cascade *cascade
	// targets are the objects that were there at first, once found is true. A
	// controller may make others for as long as it runs.
	targets map[types.UID]bool
	found   bool
}

func (r *Remover) newPurge(t *task.Task) *purge {
	return &purge{Remover: r, task: t, guard: r.Writer.Guard(t), cascade: &cascade{Remover: r, task: t}, targets: map[types.UID]bool{}}
}

// Purge empties a CRD, while its controller and webhooks still run.
func (r *Remover) Purge(ctx context.Context, t *task.Task) *event.Cause {
	p := r.newPurge(t)
	return t.Until(ctx, func() *task.Blocker {
		if b := r.backUpFirst(ctx, t); b != nil {
			return b
		}
		return p.attempt(ctx)
	})
}

func (p *purge) attempt(ctx context.Context) *task.Blocker {
	definition, err := p.Client.Get(ctx, kube.V1(p.task.Step.ID))
	if definition == nil {
		return p.task.Failed(err)
	}
	var left []kube.Ref
	var failure *task.Blocker
	impact := p.Owners.Impact(ctx, definition, func(r kinds.Resource, data, descendants []*unstructured.Unstructured) error {
		targets, err := p.choose(definition, data, descendants)
		if err != nil {
			failure = write.BackupFailed(p.task, err)
			return err
		}
		for _, object := range targets {
			left = append(left, kube.At(r, object.GetNamespace(), object.GetName()))
		}
		err = p.deleteAll(ctx, r, targets)
		failure = p.guard.Failed(ctx, kube.In(r, ""), err)
		return err
	})
	switch {
	case failure != nil:
		return failure
	case impact.Failure != "":
		return unlisted(p.task, impact)
	}
	p.found = true
	if b := p.cascade.finish(ctx); b != nil || len(left) == 0 {
		return b
	}
	b := terminating(p.task, left[0])
	b.Waiting = strconv.Itoa(len(left)) + " of its objects are terminating"
	return b
}

// choose returns the targets on a page, and sees to their backup.
func (p *purge) choose(definition *unstructured.Unstructured, data, descendants []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if !p.found {
		chosen := descendants
		if len(data) > 0 && p.takesData(definition) {
			if err := p.Writer.Backup.Save(append([]*unstructured.Unstructured{plan.Standalone(definition)}, data...)...); err != nil {
				return nil, err
			}
			chosen = slices.Concat(descendants, data)
		}
		for _, object := range chosen {
			p.targets[object.GetUID()] = true
		}
	}
	return slices.DeleteFunc(slices.Concat(descendants, data), func(object *unstructured.Unstructured) bool { return !p.targets[object.GetUID()] }), nil
}

// takesData asks again, since the CRD may have changed hands after the plan was made.
func (p *purge) takesData(definition *unstructured.Unstructured) bool {
	step := p.task.Find(p.task.Step.ID, event.ActionDelete)
	fate, _ := p.Planner.RecheckFate(step, step.Record, definition, plan.Impact{})
	return p.Planner.Options.DeleteData && step.Change == event.Delete && fate.Goes()
}

func (p *purge) deleteAll(ctx context.Context, r kinds.Resource, objects []*unstructured.Unstructured) error {
	return cluster.Each(objects, func(object *unstructured.Unstructured) error {
		if object.GetDeletionTimestamp() != nil {
			return nil
		}
		return p.cascade.delete(ctx, kube.At(r, object.GetNamespace(), object.GetName()), object)
	})
}
