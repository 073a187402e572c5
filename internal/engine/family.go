package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// generations bounds a walk along owner references, which may form a loop.
const generations = 8

// A family follows owner references, to tell the descendants of what a run deletes from data.
type family struct {
	client *cluster.Client
	draft  *plan.Draft
	doomed func() map[types.UID]bool
	owners memo[types.UID, owner]
	estate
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

func newFamily(client *cluster.Client, draft *plan.Draft) *family {
	return &family{client: client, draft: draft, doomed: sync.OnceValue(draft.Doomed)}
}

func (f *family) owner(ctx context.Context, namespace string, ref metav1.OwnerReference) owner {
	return f.owners.get(ref.UID, forever, func() owner {
		gvk := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind)
		r, known := served(f.draft.Snapshot.Catalog, manifest.ID{Group: gvk.Group, Kind: gvk.Kind}, gvk.Version)
		if !known {
			var err error
			if r, known, err = f.client.Lookup(ctx, gvk); !known {
				return owner{unread: err != nil}
			}
		}
		object, err := f.client.Get(ctx, kube.At(r, namespace, ref.Name))
		if object != nil && object.GetUID() == ref.UID {
			return owner{owners: object.GetOwnerReferences(), stays: f.draft.Precious(object) || plan.Container(manifest.IDOf(object))}
		}
		// The version may have been migrated away, which also reads as absent.
		_, stillServed, _ := f.client.Lookup(ctx, r.GroupVersion().WithKind(r.Kind))
		return owner{gone: err == nil && stillServed, unread: err != nil}
	})
}

// descends reports whether all of an object's owners go, so that it would too.
func (f *family) descends(ctx context.Context, namespace string, refs []metav1.OwnerReference, depth int) bool {
	for _, ref := range refs {
		if f.doomed()[ref.UID] {
			continue
		}
		if o := f.owner(ctx, namespace, ref); !o.gone && (o.stays || depth == generations || !f.descends(ctx, namespace, o.owners, depth+1)) {
			return false
		}
	}
	return len(refs) > 0
}

// unreadAncestor stands for the owners of an owner that could not be read, which may be anything.
const unreadAncestor types.UID = "?"

// ancestors returns the UIDs of an object's owners, and of theirs.
func (f *family) ancestors(ctx context.Context, namespace string, refs []metav1.OwnerReference, depth int) []types.UID {
	var uids []types.UID
	for _, ref := range refs {
		if uids = append(uids, ref.UID); depth < generations {
			o := f.owner(ctx, namespace, ref)
			if uids = append(uids, f.ancestors(ctx, namespace, o.owners, depth+1)...); o.unread {
				uids = append(uids, unreadAncestor)
			}
		}
	}
	return uids
}

// A holdingVisitor sees a page of a container's objects, sorted into data and descendants.
type holdingVisitor func(r kinds.Resource, data, descendants []*unstructured.Unstructured) error

// holding lists what a CRD or Namespace holds. Any doubt is its Failure. The visitor may be nil.
func (f *family) holding(ctx context.Context, container *unstructured.Unstructured, visit holdingVisitor) plan.Holding {
	for attempt := 1; ; attempt++ {
		// Discovery lags behind a CRD that has just been deleted or has lost a version.
		holding, err := f.survey(ctx, container, visit)
		if kube.Absent(err) && attempt < 6 && cluster.Pause(ctx, time.Duration(attempt)*100*time.Millisecond) == nil {
			continue
		}
		if err != nil {
			class := kube.Classify(err).Class
			holding.Failure, holding.Passing = err.Error(), class == kube.Transient || class == kube.Throttled
		}
		return holding
	}
}

func (f *family) survey(ctx context.Context, container *unstructured.Unstructured, visit holdingVisitor) (plan.Holding, error) {
	var holding plan.Holding
	var mu sync.Mutex
	refs, err := f.collections(ctx, container)
	var group errgroup.Group
	for _, ref := range refs {
		group.Go(func() error {
			return pagesOrSilence(ctx, f.client, ref, func(page []*unstructured.Unstructured) error {
				mu.Lock()
				defer mu.Unlock()
				data, descendants := f.sort(ctx, &holding, page)
				if visit == nil {
					return nil
				}
				return visit(ref.Resource, data, descendants)
			})
		})
	}
	err = cmp.Or(group.Wait(), err)
	slices.SortFunc(holding.Data, manifest.ID.Compare)
	return holding, err
}

func (f *family) sort(ctx context.Context, holding *plan.Holding, page []*unstructured.Unstructured) (data, descendants []*unstructured.Unstructured) {
	for _, object := range page {
		if f.doomed()[object.GetUID()] && f.draft.StillGoes(object) {
			continue
		}
		before := *holding
		f.draft.Hold(holding, object, f.descends(ctx, object.GetNamespace(), object.GetOwnerReferences(), 0))
		if len(holding.Data) > len(before.Data) {
			data = append(data, object)
		} else if holding.Descendants > before.Descendants {
			descendants = append(descendants, object)
		}
	}
	return data, descendants
}

func (f *family) collections(ctx context.Context, container *unstructured.Unstructured) ([]kube.Ref, error) {
	if wiring.Is(manifest.IDOf(container), kinds.Namespace) {
		return f.namespaced(ctx, container.GetName())
	}
	definition, err := crd.Read(container)
	if err != nil {
		return nil, err
	}
	if len(definition.Served()) == 0 {
		return nil, fmt.Errorf("it serves no version in which to list them")
	}
	return []kube.Ref{kube.In(plan.Readable(definition), "")}, nil
}

// namespaced returns every collection of a namespace. A group that does not
// answer may hold anything, unless it is one that the run removes.
func (f *family) namespaced(ctx context.Context, namespace string) ([]kube.Ref, error) {
	catalog, err := f.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var refs []kube.Ref
	for _, r := range catalog.All() {
		if r.Namespaced && storable(r) {
			refs = append(refs, kube.In(r, namespace))
		}
	}
	for gv := range catalog.Undiscovered {
		if id := wiring.IDOf(kinds.APIService, "", gv.Version+"."+gv.Group); f.draft.Record(id) == nil || f.draft.Item(id) != nil {
			err = fmt.Errorf("API %s does not answer", gv)
		}
	}
	return refs, err
}

// storable leaves out events, which are never data, and the second group under which Ingresses were once served.
func storable(r kinds.Resource) bool {
	return !r.ReadOnly && r.Group != "extensions" && (r.Kind != kinds.Event.Kind || !kinds.Builtin(r.Group))
}
