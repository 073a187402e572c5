package engine

import (
	"context"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// A purge empties a CRD: of the bundle's descendants, and if the CRD itself
// goes, of all the rest after a backup.
type purge struct {
	passage
	lineage lineage
	// victims are the objects that were there at first, once found is true. A
	// controller may make others for as long as it runs.
	victims map[types.UID]bool
	found   bool
}

func (t *task) newPurge() *purge {
	return &purge{passage: passage{task: t}, lineage: lineage{task: t}, victims: map[types.UID]bool{}}
}

// purge runs while the CRD's controller and webhooks still do.
func (t *task) purge(ctx context.Context) *event.Cause {
	p := t.newPurge()
	return t.until(ctx, func() *obstacle {
		if o := t.backUpFirst(ctx); o != nil {
			return o
		}
		return p.attempt(ctx)
	})
}

func (p *purge) attempt(ctx context.Context) *obstacle {
	definition, err := p.client.Get(ctx, p.registration())
	if definition == nil {
		return p.task.hindrance(err)
	}
	var left []kube.Ref
	var failure *obstacle
	holding := p.family().holding(ctx, definition, func(r kinds.Resource, data, descendants []*unstructured.Unstructured) error {
		victims, err := p.choose(definition, data, descendants)
		if err != nil {
			failure = p.backupFailed(err)
			return err
		}
		for _, object := range victims {
			left = append(left, kube.At(r, object.GetNamespace(), object.GetName()))
		}
		err = p.deleteAll(ctx, r, victims)
		failure = p.hindrance(ctx, kube.In(r, ""), err)
		return err
	})
	switch {
	case failure != nil:
		return failure
	case holding.Failure != "":
		return p.unlisted(holding)
	}
	p.found = true
	if o := p.lineage.finish(ctx); o != nil || len(left) == 0 {
		return o
	}
	o := p.lingering(left[0])
	o.waiting = strconv.Itoa(len(left)) + " of its objects are terminating"
	return o
}

// choose returns the victims on a page, and sees to their backup.
func (p *purge) choose(definition *unstructured.Unstructured, data, descendants []*unstructured.Unstructured) ([]*unstructured.Unstructured, error) {
	if !p.found {
		chosen := descendants
		if len(data) > 0 && p.takesData(definition) {
			if err := p.save(append([]*unstructured.Unstructured{plan.Standalone(definition)}, data...)...); err != nil {
				return nil, err
			}
			chosen = slices.Concat(descendants, data)
		}
		for _, object := range chosen {
			p.victims[object.GetUID()] = true
		}
	}
	return slices.DeleteFunc(slices.Concat(descendants, data), func(object *unstructured.Unstructured) bool { return !p.victims[object.GetUID()] }), nil
}

// takesData asks again, since the CRD may have changed hands after the plan was made.
func (p *purge) takesData(definition *unstructured.Unstructured) bool {
	deletion := p.plan.Step(p.step.ID, event.ActionDelete)
	fate, _ := p.plan.Fate(deletion.Record, definition, plan.Holding{})
	return p.Options.DeleteData && deletion.Change == event.Delete && fate.Goes()
}

func (p *purge) deleteAll(ctx context.Context, r kinds.Resource, objects []*unstructured.Unstructured) error {
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for _, object := range objects {
		if object.GetDeletionTimestamp() == nil {
			group.Go(func() error {
				return p.lineage.remove(ctx, kube.At(r, object.GetNamespace(), object.GetName()), object)
			})
		}
	}
	return group.Wait()
}
