package observe

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A Visitor sees a page of a container's objects, sorted into data and descendants.
type Visitor func(r kinds.Resource, data, descendants []*unstructured.Unstructured) error

// Impact lists what a CRD or Namespace holds. Any doubt is its Failure. The visitor may be nil.
func (o *Owners) Impact(ctx context.Context, container *unstructured.Unstructured, visit Visitor) plan.Impact {
	for attempt := 1; ; attempt++ {
		// Discovery lags behind a CRD that has just been deleted or has lost a version.
		impact, err := o.listContents(ctx, container, visit)
		if kube.Absent(err) && attempt < 6 && cluster.Pause(ctx, time.Duration(attempt)*100*time.Millisecond) == nil {
			continue
		}
		if err != nil {
			impact.Failure, impact.Passing = err.Error(), kube.Is(err, kube.Transient, kube.Throttled)
		}
		return impact
	}
}

func (o *Owners) listContents(ctx context.Context, container *unstructured.Unstructured, visit Visitor) (plan.Impact, error) {
	var impact plan.Impact
	var mu sync.Mutex
	refs, err := o.collections(ctx, container)
	var group errgroup.Group
	for _, ref := range refs {
		group.Go(func() error {
			return pages(ctx, o.client, ref, func(page []*unstructured.Unstructured) error {
				mu.Lock()
				defer mu.Unlock()
				data, descendants := o.sort(ctx, &impact, page)
				if visit == nil {
					return nil
				}
				return visit(ref.Resource, data, descendants)
			})
		})
	}
	err = cmp.Or(group.Wait(), err)
	slices.SortFunc(impact.Data, manifest.ID.Compare)
	return impact, err
}

func (o *Owners) sort(ctx context.Context, impact *plan.Impact, page []*unstructured.Unstructured) (data, descendants []*unstructured.Unstructured) {
	for _, object := range page {
		if o.toDelete()[object.GetUID()] && o.planner.StillGoes(object) || o.planner.GoesWithOthers(manifest.IDOf(object), object.GetUID(), object) {
			continue
		}
		before := *impact
		o.planner.AddToImpact(impact, object, o.descends(ctx, object.GetNamespace(), object.GetOwnerReferences(), 0))
		if len(impact.Data) > len(before.Data) {
			data = append(data, object)
		} else if impact.Descendants > before.Descendants {
			descendants = append(descendants, object)
		}
	}
	return data, descendants
}

func (o *Owners) collections(ctx context.Context, container *unstructured.Unstructured) ([]kube.Ref, error) {
	if wiring.Is(manifest.IDOf(container), kinds.Namespace) {
		return o.namespaced(ctx, container.GetName())
	}
	definition, err := crd.Read(container)
	if err != nil {
		return nil, err
	}
	if len(definition.Served()) == 0 {
		return nil, fmt.Errorf("it serves no version in which to list them")
	}
	return []kube.Ref{kube.In(definition.Readable(), "")}, nil
}

// namespaced returns every collection of a namespace. A group that does not
// answer may hold anything, unless it is one that the run removes.
func (o *Owners) namespaced(ctx context.Context, namespace string) ([]kube.Ref, error) {
	catalog, err := o.client.Discover(ctx)
	if err != nil {
		return nil, err
	}
	var refs []kube.Ref
	for _, r := range catalog.All() {
		if r.Namespaced && Storable(r) {
			refs = append(refs, kube.In(r, namespace))
		}
	}
	for gv := range catalog.Undiscovered {
		if id := wiring.IDOf(kinds.APIService, "", gv.Version+"."+gv.Group); o.planner.Record(id) == nil || o.planner.Item(id) != nil {
			err = fmt.Errorf("API %s does not respond", gv)
		}
	}
	return refs, err
}

// Storable leaves out events, which are never data, and the second group under which Ingresses were once served.
func Storable(r kinds.Resource) bool {
	return !r.ReadOnly && r.Group != "extensions" && (r.Kind != kinds.Event.Kind || !kinds.Builtin(r.Group))
}
