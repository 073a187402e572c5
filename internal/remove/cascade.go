package remove

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/task"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A cascade deletes objects with their descendants, but spares the data among
// those. Taking an owner reference off would not do, since a controller puts it
// back; so such an owner is deleted alone, and its other children one by one.
type cascade struct {
	*Remover
	task *task.Task
	// recorded puts those children in the inventory first, for a run that is killed in between.
	recorded bool
	// pace, if set, has the children of the step's own object deleted one by one, and is asked before each.
	pace func(ctx context.Context, child *unstructured.Unstructured) (goes bool, _ *task.Blocker)

	mu   sync.Mutex
	left []child
}

// A child is an object that has to be deleted by itself.
type child struct {
	ref kube.Ref
	uid types.UID
}

// delete asks for an object's deletion. Its children may be left for finish.
func (c *cascade) delete(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) error {
	spares, err := c.protect(ctx, c.task, live)
	if err != nil {
		return err
	}
	policy, children := metav1.DeletePropagationBackground, []child(nil)
	if spares || c.pace != nil && ref.ID() == c.task.Step.ID {
		policy = metav1.DeletePropagationOrphan
		if children, err = c.orphan(ctx, ref, live); err != nil {
			return err
		}
	}
	issued, err := c.issued(ctx, live)
	if err != nil {
		return err
	}
	// They are noted first, since a delete that fails may have landed.
	c.mu.Lock()
	c.left = append(append(c.left, children...), issued...)
	c.mu.Unlock()
	if wiring.Is(ref.ID(), kinds.CRD) && !spares {
		return c.Client.DeleteUnchanged(ctx, ref, live) // another bundle may be joining its users
	}
	return c.Client.Delete(ctx, ref, live.GetUID(), policy)
}

// finish deletes the children, and returns a blocker until the custom resources among them are gone.
func (c *cascade) finish(ctx context.Context) *task.Blocker {
	for len(c.left) > 0 {
		next := c.left[0]
		live, err := c.Client.Get(ctx, next.ref)
		present, custom := live != nil && live.GetUID() == next.uid, !kinds.Builtin(next.ref.Group)
		if present && c.pace != nil {
			var b *task.Blocker
			if present, b = c.pace(ctx, live); b != nil {
				return b
			}
		}
		if present && live.GetDeletionTimestamp() == nil {
			err = c.delete(ctx, next.ref, live)
		} else if present && custom {
			return terminating(c.task, next.ref)
		}
		if err != nil {
			return c.task.Failed(err)
		}
		if c.left = c.left[1:]; present && custom {
			c.left = append(c.left, next)
		}
	}
	return nil
}

// protect backs up the data that may go with an object, and reports whether any has to stay.
func (r *Remover) protect(ctx context.Context, t *task.Task, live *unstructured.Unstructured) (spares bool, _ error) {
	refs, complete, err := r.dataOwnedBy(ctx, t, live)
	if err != nil {
		return false, err
	}
	for _, ref := range refs {
		object, err := r.Client.Get(ctx, ref)
		if err != nil {
			return false, err
		} else if object == nil || object.GetDeletionTimestamp() != nil {
			continue
		}
		fate, err := r.judge(ctx, object)
		if err != nil {
			return false, err
		}
		spares = spares || fate == plan.Kept
	}
	return spares || !complete && plan.ActedOn(manifest.IDOf(live)), nil
}

// judge returns a descendant's fate, and backs it up or notes that it stays.
func (r *Remover) judge(ctx context.Context, object *unstructured.Unstructured) (plan.Fate, error) {
	id := manifest.IDOf(object)
	own := r.Planner.Record(id) != nil || r.Planner.Item(id) != nil
	var impact plan.Impact
	if plan.Container(id) && !own {
		impact = r.Owners.Impact(ctx, object, nil)
	}
	fate := r.Planner.FateOfDescendant(object, impact)
	if fate == plan.BackedUp {
		return fate, r.backUp(ctx, object)
	} else if fate == plan.Kept && !own {
		r.spared.Store(id, true)
	}
	return fate, nil
}

// orphan prepares the deletion of an object alone, and returns the children that are to follow it.
func (c *cascade) orphan(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) (children []child, _ error) {
	index, err := c.children.Get(ref.Namespace, listAge, func() (dependents, error) { return c.indexChildren(ctx, ref.Namespace) })
	if err != nil {
		return nil, err
	}
	var records []state.Record
	for _, at := range index[live.GetUID()] {
		object, err := c.Client.Get(ctx, at)
		if err != nil {
			return nil, err
		} else if object == nil || len(object.GetOwnerReferences()) != 1 || object.GetOwnerReferences()[0].UID != live.GetUID() {
			continue
		}
		fate, err := c.judge(ctx, object)
		if err != nil {
			return nil, err
		} else if fate.Goes() {
			children = append(children, child{at, object.GetUID()})
		}
		// The next run may lack this one's flags, and deletes an orphan unasked.
		if fate == plan.Deleted && c.recorded && !plan.Container(at.ID()) {
			records = append(records, state.Record{ID: at.ID(), UID: object.GetUID(), Orphan: true})
		}
	}
	if err := c.RecordOrphans(ctx, records); err != nil || !wiring.Is(ref.ID(), kinds.CRD) {
		return children, err
	}
	// The API server ignores the propagation policy of a CRD's deletion.
	return children, c.Writer.Change(ctx, ref, func(definition *unstructured.Unstructured) bool {
		finalizers := definition.GetFinalizers()
		definition.SetFinalizers(append(finalizers, metav1.FinalizerOrphanDependents))
		return !slices.Contains(finalizers, metav1.FinalizerOrphanDependents)
	})
}

// issued returns the TLS Secret that a certificate is issued into, backed up, if that goes as well.
func (r *Remover) issued(ctx context.Context, certificate *unstructured.Unstructured) ([]child, error) {
	id, issues := wiring.Issues(certificate)
	if !issues {
		return nil, nil
	}
	ref, wanted := kube.V1(id), r.Planner.Options.DeleteTLSSecrets
	secret, err := r.Client.Get(ctx, ref)
	if kube.Is(err, kube.Forbidden) && !wanted {
		return nil, nil
	} else if secret == nil || !plan.IsTLS(secret) {
		return nil, err
	}
	if fate, err := r.judge(ctx, secret); err != nil || fate != plan.BackedUp || !wanted {
		return nil, err
	}
	return []child{{ref, secret.GetUID()}}, nil
}
