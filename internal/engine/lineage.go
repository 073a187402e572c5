package engine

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
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A lineage deletes objects with their descendants, but spares the data among
// those. Taking an owner reference off would not do, since a controller puts it
// back; so such an object is deleted alone, and its other children one by one.
type lineage struct {
	*task
	// recorded puts those children in the inventory first, for a run that is killed in between.
	recorded bool

	mu   sync.Mutex
	left []kin
}

// A kin is a child that has to be deleted by itself.
type kin struct {
	ref kube.Ref
	uid types.UID
}

// remove asks for an object's deletion. Its children may be left to finish.
func (l *lineage) remove(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) error {
	spares, err := l.protect(ctx, live)
	if err != nil {
		return err
	}
	policy, children := metav1.DeletePropagationBackground, []kin(nil)
	if spares {
		policy = metav1.DeletePropagationOrphan
		if children, err = l.cutLoose(ctx, ref, live); err != nil {
			return err
		}
	}
	issued, err := l.issued(ctx, live)
	if err != nil {
		return err
	}
	// They are noted first, since a delete that fails may have landed.
	l.mu.Lock()
	l.left = append(append(l.left, children...), issued...)
	l.mu.Unlock()
	return l.client.Delete(ctx, ref, live.GetUID(), policy)
}

// finish deletes the children, and returns an obstacle until the custom resources among them are gone.
func (l *lineage) finish(ctx context.Context) *obstacle {
	for len(l.left) > 0 {
		next := l.left[0]
		child, err := l.client.Get(ctx, next.ref)
		present := child != nil && child.GetUID() == next.uid
		if present && child.GetDeletionTimestamp() == nil {
			err = l.remove(ctx, next.ref, child)
		} else if present && !kinds.Builtin(next.ref.Group) {
			return l.lingering(next.ref)
		}
		if err != nil {
			return l.hindrance(err)
		}
		if l.left = l.left[1:]; present && !kinds.Builtin(next.ref.Group) {
			l.left = append(l.left, next)
		}
	}
	return nil
}

// protect backs up the data that may go with an object, and reports whether any has to stay.
func (l *lineage) protect(ctx context.Context, live *unstructured.Unstructured) (spares bool, _ error) {
	refs, complete, err := l.valuablesOf(ctx, live)
	if err != nil {
		return false, err
	}
	for _, ref := range refs {
		object, err := l.client.Get(ctx, ref)
		if err != nil {
			return false, err
		}
		if object == nil || object.GetDeletionTimestamp() != nil {
			continue
		}
		fate, err := l.settle(ctx, object)
		if err != nil {
			return false, err
		}
		spares = spares || fate == plan.Kept
	}
	return spares || !complete && plan.ActedOn(manifest.IDOf(live)), nil
}

// propagation returns the policy with which to delete an object that is recreated, so that no data goes with it.
func (t *task) propagation(ctx context.Context, live *unstructured.Unstructured) (metav1.DeletionPropagation, error) {
	if spares, err := (&lineage{task: t}).protect(ctx, live); spares || err != nil {
		return metav1.DeletePropagationOrphan, err
	}
	return metav1.DeletePropagationBackground, nil
}

// settle decides a descendant's fate, and backs it up or notes that it stays.
func (l *lineage) settle(ctx context.Context, object *unstructured.Unstructured) (plan.Fate, error) {
	id := manifest.IDOf(object)
	own := l.plan.Record(id) != nil || l.plan.Item(id) != nil
	var holding plan.Holding
	if plan.Container(id) && !own {
		holding = l.family().holding(ctx, object, nil)
	}
	fate := l.plan.FateOfDescendant(object, holding)
	switch {
	case fate == plan.BackedUp:
		return fate, l.backUp(ctx, object)
	case fate == plan.Kept && !own:
		l.family().spare(id)
	}
	return fate, nil
}

// cutLoose prepares the deletion of an object alone, and returns the children that are to follow it.
func (l *lineage) cutLoose(ctx context.Context, ref kube.Ref, live *unstructured.Unstructured) ([]kin, error) {
	index := l.children.get(ref.Namespace, findingAge, func() reply[dependents] { return replyOf(l.indexChildren(ctx, ref.Namespace)) })
	if index.err != nil {
		return nil, index.err
	}
	var children, plain []kin
	for _, childRef := range index.value[live.GetUID()] {
		child, err := l.client.Get(ctx, childRef)
		if child == nil || len(child.GetOwnerReferences()) != 1 || child.GetOwnerReferences()[0].UID != live.GetUID() {
			if err != nil {
				return nil, err
			}
			continue
		}
		fate, err := l.settle(ctx, child)
		if err != nil {
			return nil, err
		}
		if fate.Goes() {
			children = append(children, kin{childRef, child.GetUID()})
		}
		// The next run may lack this one's flags, and deletes an orphan unasked.
		if fate == plan.Deleted && l.recorded && !plan.Container(childRef.ID()) {
			plain = append(plain, kin{childRef, child.GetUID()})
		}
	}
	if err := l.recordOrphans(ctx, plain); err != nil || !wiring.Is(ref.ID(), kinds.CRD) {
		return children, err
	}
	// The API server ignores the propagation policy of a CRD's deletion.
	_, err := l.client.Edit(ctx, ref, edit(addOrphanFinalizer))
	return children, err
}

func addOrphanFinalizer(object *unstructured.Unstructured) bool {
	if slices.Contains(object.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return false
	}
	object.SetFinalizers(append(object.GetFinalizers(), metav1.FinalizerOrphanDependents))
	return true
}

// issued returns the TLS Secret that a certificate is issued into, backed up, if that goes as well.
func (l *lineage) issued(ctx context.Context, certificate *unstructured.Unstructured) ([]kin, error) {
	id, issues := wiring.Issues(certificate)
	if !issues {
		return nil, nil
	}
	ref := kube.At(kinds.Secret, id.Namespace, id.Name)
	secret, err := l.client.Get(ctx, ref)
	if kube.Is(err, kube.Forbidden) && !l.Options.DeleteTLSSecrets {
		return nil, nil
	}
	if secret == nil || !plan.IsTLS(secret) {
		return nil, err
	}
	if fate, err := l.settle(ctx, secret); err != nil || fate != plan.BackedUp || !l.Options.DeleteTLSSecrets {
		return nil, err
	}
	return []kin{{ref, secret.GetUID()}}, nil
}
