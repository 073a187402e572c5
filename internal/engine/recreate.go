package engine

import (
	"context"
	"maps"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// remove deletes the object that is to be recreated, once its successor is known to be valid.
func (w *write) remove(ctx context.Context) *obstacle {
	if planned := w.plan.Snapshot.Live[w.step.ID]; w.step.Change != event.Recreate || planned.GetUID() != w.live.GetUID() {
		return fatal(w.because("changed-meanwhile", w.item.ID.String()+" changed while the run was under way, and would now have to be recreated", "run the same command again"))
	}
	if cause := w.plan.ForbidsRecreate(w.item, w.live); cause != nil {
		return fatal(cause)
	}
	if o := w.trySuccessor(ctx); o != nil {
		return o
	}
	if w.plan.LostInRecreate(w.item, w.live) != "" || w.backup != nil && wiring.Is(w.item.ID, kinds.Secret) {
		if err := w.save(w.live); err != nil {
			return w.backupFailed(err)
		}
	}
	policy, err := w.propagation(ctx, w.live)
	if err != nil {
		return w.hindrance(ctx, w.ref, err)
	}
	if _, hasChildren := plan.ChildResource(w.item.ID); hasChildren {
		policy = metav1.DeletePropagationOrphan
	}
	if err := w.client.Delete(ctx, w.ref, w.live.GetUID(), policy); err != nil {
		return w.hindrance(ctx, w.ref, err)
	}
	// What has no finalizer is gone by now, and is missed for as short a time as can be.
	w.stale = policy == metav1.DeletePropagationOrphan || len(w.live.GetFinalizers()) > 0 || wiring.Is(w.item.ID, kinds.Pod)
	if w.deleted, w.live = w.live, nil; w.stale {
		return again
	}
	return nil
}

// trySuccessor returns an obstacle if the successor would be refused once its predecessor has gone.
func (w *write) trySuccessor(ctx context.Context) *obstacle {
	cause, _, err := successorRefusal(ctx, w.client, w.plan.Draft, w.item, w.live)
	if err != nil {
		return w.task.hindrance(err)
	} else if cause != nil {
		return &obstacle{cause: cause, patience: momentPatience}
	}
	trial, ref := w.plan.Trial(w.item, w.live), w.ref
	ref.Name = trial.GetName()
	_, err = w.client.DryRun(ctx, ref, trial)
	switch fault := kube.Classify(err); {
	case fault.OverQuota:
		return nil // the trial counts beside its predecessor, and the quotas have been checked
	case fault.Class == kube.NoDryRun, fault.Class == kube.Forbidden && !escalates(fault):
		return nil // a role may allow only the real name
	case fault.Class == kube.WebhookDown:
		return w.hindrance(ctx, ref, err)
	}
	return w.task.hindrance(err)
}

// successorRefusal reads what may be in the way of a successor, as far as the caller may.
func successorRefusal(ctx context.Context, client *cluster.Client, draft *plan.Draft, item *plan.Item, live *unstructured.Unstructured) (*event.Cause, manifest.ID, error) {
	var collections []kube.Ref
	if item.ID.Namespace != "" {
		collections = append(collections, kube.In(kinds.ResourceQuota, item.ID.Namespace))
	}
	if len(plan.NewAllocations(item, live)) > 0 {
		collections = append(collections, kube.In(kinds.Service, item.ID.Namespace), kube.In(kinds.Service, metav1.NamespaceAll))
	}
	var others []*unstructured.Unstructured
	for _, collection := range collections {
		found, err := client.List(ctx, collection, kube.Filter{})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return nil, manifest.ID{}, err
		}
		others = append(others, found...)
	}
	cause, culprit := draft.RefusesSuccessor(item, live, others)
	return cause, culprit, nil
}

// successorRefused gives a quota a moment to count the deletion, and then ends the step, since the object is missing meanwhile.
func (w *write) successorRefused(o *obstacle) *obstacle {
	if w.refused.IsZero() {
		w.refused = time.Now()
	}
	o.patience, o.poll, o.final = forever, 100*time.Millisecond, time.Since(w.refused) > quotaPatience
	return o
}

// putBack creates the old object again after its successor has failed, and adds to the cause how that went.
func (w *write) putBack(ctx context.Context, failure *event.Cause) *event.Cause {
	cause, old := *failure, plan.PutBack(w.deleted)
	if old == nil {
		return failure
	}
	err := lastly(ctx, func(ctx context.Context) error {
		for {
			created, err := w.client.Create(ctx, w.ref, old.Object)
			if err == nil {
				// The create has made every field its own.
				_, err = w.client.Merge(ctx, w.ref, cluster.Patch{"metadata": map[string]any{"uid": created.GetUID(), "managedFields": w.deleted.GetManagedFields()}})
			}
			if fault := kube.Classify(err); !fault.OverQuota && fault.Class != kube.Exists || cluster.Pause(ctx, longestPause) != nil {
				return err
			}
		}
	})
	if err != nil {
		cause.Message += "; the old " + w.item.ID.String() + " was deleted, and could not be put back: " + err.Error()
	} else {
		cause.Message += "; the old " + w.item.ID.String() + " was deleted, and has been put back"
	}
	return &cause
}

// reselect replaces a Service's selector whole. Kubernetes 1.21 merges it key by
// key, so one that another manager wrote would stay, and match none of the new pods.
func (w *write) reselect(ctx context.Context) error {
	if !wiring.Is(w.item.ID, kinds.Service) || w.version.AtLeast(version.MajorMinor(1, 22)) {
		return nil
	}
	declared, _, _ := unstructured.NestedMap(w.item.Unstructured.Object, "spec", "selector")
	live, _, _ := unstructured.NestedMap(w.live.Object, "spec", "selector")
	selector := maps.Clone(declared)
	for key := range live {
		if len(declared) > 0 && declared[key] == nil {
			selector[key] = nil
		}
	}
	if len(selector) == len(declared) {
		return nil
	}
	return w.changed(w.client.Merge(ctx, w.ref, cluster.Patch{"spec": map[string]any{"selector": selector}}))
}

// escalates finds the refusal to grant rights that the caller does not hold.
func escalates(fault kube.Fault) bool {
	return fault.Class == kube.Forbidden && strings.Contains(fault.Message, "attempting to grant RBAC permissions")
}

func (t *task) backupFailed(err error) *obstacle {
	return fatal(t.because("backup", t.step.ID.String()+" stays, since its backup failed: "+err.Error(), "pass --backup with a file on a disk that has room"))
}
