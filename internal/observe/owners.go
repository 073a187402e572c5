package observe

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// maxDepth bounds a walk along owner references, which may form a loop.
const maxDepth = 8

// UnreadAncestor stands for the owners of an owner that could not be read, which may be anything.
const UnreadAncestor types.UID = "?"

// Owners follows owner references, to tell the descendants of what a run deletes from data.
type Owners struct {
	client   *cluster.Client
	planner  *plan.Planner
	toDelete func() map[types.UID]bool
	known    memo.Map[types.UID, owner]
}

// An owner is the far end of an owner reference.
type owner struct {
	// gone is true only if it is known not to exist.
	gone bool
	// unread is true if the request for it failed.
	unread bool
	// stays is true if it is saved from the garbage collector, and with it what it owns.
	stays  bool
	owners []metav1.OwnerReference
}

// NewOwners returns owners that go by what a planner would delete.
func NewOwners(client *cluster.Client, planner *plan.Planner) *Owners {
	return &Owners{client: client, planner: planner, toDelete: sync.OnceValue(planner.UIDsToDelete)}
}

// owner remembers an answer for the whole run, and a failure only if it is for lack of rights.
func (o *Owners) owner(ctx context.Context, namespace string, ref metav1.OwnerReference) owner {
	found, _ := o.known.Get(ref.UID, memo.Forever, func() (owner, error) {
		found, err := o.read(ctx, namespace, ref)
		if found.unread = err != nil; kube.Is(err, kube.Forbidden) {
			return found, nil
		}
		return found, err
	})
	return found
}

func (o *Owners) read(ctx context.Context, namespace string, ref metav1.OwnerReference) (_ owner, err error) {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	r, known := o.planner.Snapshot.Catalog.Served(gvk.GroupKind(), gvk.Version)
	if !known {
		if r, known, err = o.client.Lookup(ctx, gvk); !known {
			return owner{}, err
		}
	}
	object, err := o.client.Get(ctx, kube.At(r, namespace, ref.Name))
	if err != nil {
		return owner{}, err
	} else if object != nil && object.GetUID() == ref.UID {
		return owner{owners: object.GetOwnerReferences(), stays: o.planner.IsData(object) || plan.Container(manifest.IDOf(object))}, nil
	}
	// The version may have been migrated away, which also reads as absent.
	_, stillServed, _ := o.client.Lookup(ctx, r.GroupVersion().WithKind(r.Kind))
	return owner{gone: stillServed}, nil
}

// descends reports whether all of an object's owners go, so that it would too.
func (o *Owners) descends(ctx context.Context, namespace string, refs []metav1.OwnerReference, depth int) bool {
	for _, ref := range refs {
		if o.toDelete()[ref.UID] || o.planner.GoesWithOthers(o.idOf(namespace, ref), ref.UID, nil) {
			continue
		}
		if up := o.owner(ctx, namespace, ref); !up.gone && (up.stays || depth == maxDepth || !o.descends(ctx, namespace, up.owners, depth+1)) {
			return false
		}
	}
	return len(refs) > 0
}

func (o *Owners) idOf(namespace string, ref metav1.OwnerReference) manifest.ID {
	gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
	return plan.Scoped(manifest.ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: namespace, Name: ref.Name}, o.planner.Snapshot.Catalog)
}

// WithAncestors returns each object with the UIDs of its owners, and of theirs.
func (o *Owners) WithAncestors(ctx context.Context, objects []*unstructured.Unstructured) []plan.Dependent {
	dependents, _ := cluster.Map(objects, func(object *unstructured.Unstructured) (plan.Dependent, error) { return o.dependent(ctx, object), nil })
	return dependents
}

func (o *Owners) dependent(ctx context.Context, object *unstructured.Unstructured) plan.Dependent {
	return plan.Dependent{Object: object, Ancestors: o.ancestors(ctx, object.GetNamespace(), object.GetOwnerReferences(), 0)}
}

func (o *Owners) ancestors(ctx context.Context, namespace string, refs []metav1.OwnerReference, depth int) []types.UID {
	var uids []types.UID
	for _, ref := range refs {
		if uids = append(uids, ref.UID); depth < maxDepth {
			up := o.owner(ctx, namespace, ref)
			if uids = append(uids, o.ancestors(ctx, namespace, up.owners, depth+1)...); up.unread {
				uids = append(uids, UnreadAncestor)
			}
		}
	}
	return uids
}
