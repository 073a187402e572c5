package observe

import (
	"context"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/check"
	"github.com/slipway-k8s/slipway/internal/claim"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// ObjectsForCheck is Objects for a bundle with no inventory, and a caller who may be allowed to list a kind and not to get it.
func ObjectsForCheck(ctx context.Context, client *cluster.Client, snapshot *plan.Snapshot, bundle *plan.Bundle) error {
	if err := Objects(ctx, client, snapshot, bundle, nil); err != nil {
		return err
	}
	var reads parallel
	for _, id := range slices.Collect(maps.Keys(snapshot.Unreadable)) {
		r, served := snapshot.Catalog.Preferred(id.GroupKind())
		if declared := bundle.Declared(id); declared != nil {
			r, served = snapshot.Catalog.Served(id.GroupKind(), declared.GroupVersionKind().Version)
		}
		if !served {
			continue
		}
		reads.add(func() func() {
			ctx, cancel := cluster.Within(ctx, customReadTimeout)
			defer cancel()
			live, err := client.ListOne(ctx, kube.At(r, id.Namespace, id.Name))
			return func() {
				if err == nil {
					delete(snapshot.Unreadable, id)
				}
				if live != nil {
					snapshot.Live[id] = live
				}
			}
		})
	}
	reads.run()
	return context.Cause(ctx)
}

// A parallel makes reads side by side. Each returns a function that records its answer, which run calls in the order of the reads.
type parallel struct{ reads []func() (record func()) }

func (p *parallel) add(read func() (record func())) { p.reads = append(p.reads, read) }

func (p *parallel) run() {
	records, _ := cluster.Map(p.reads, func(read func() func()) (func(), error) { return read(), nil })
	for _, record := range records {
		record()
	}
	p.reads = nil
}

// A checkReader reads what a check needs beyond the declared objects. It only gets and lists.
type checkReader struct {
	parallel
	client  *cluster.Client
	release *check.Release
	// pruned reports whether the release deletes a stored object.
	pruned func(*unstructured.Unstructured) bool
}

// ForCheck adds the stored objects' audits and the surroundings to a release. What cannot be read is noted there as unchecked.
func ForCheck(ctx context.Context, client *cluster.Client, release *check.Release) error {
	release.Listed, release.NotPruning = map[string]bool{}, map[claim.Claim]bool{}
	for owner := range release.Owners() {
		release.NotPruning[owner] = !claim.Prunes(ctx, client, owner)
	}
	r := &checkReader{client: client, release: release, pruned: release.Pruned()}
	if len(release.CRDOwners()) > 0 {
		r.droppedCRDs(ctx)
	}
	for _, b := range release.Bundles {
		for _, item := range b.Items() {
			if live, _ := b.Definitions(item); live != nil {
				r.audit(ctx, b.Planner, item)
			}
		}
	}
	for _, id := range release.MissingCRDs() {
		r.definition(ctx, kube.V1(id))
	}
	for _, namespace := range release.Namespaces() {
		r.nearby(ctx, namespace)
	}
	r.add(func() func() {
		// Without them a missing field counts as a fault, although admission might fill it in.
		mutators := Mutators(ctx, client, release.Bundles[0].Snapshot.Catalog)
		return func() { release.Mutating = append(release.Mutating, mutators...) }
	})
	if r.run(); release.BreaksService() {
		for _, resource := range []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService, kinds.CRD} {
			r.callers(ctx, resource)
		}
		r.run()
	}
	return context.Cause(ctx)
}

func (r *checkReader) note(what string, err error) {
	if err != nil {
		r.release.Unchecked = append(r.release.Unchecked, event.Gap{What: what, Why: err.Error()})
	}
}

func (r *checkReader) audit(ctx context.Context, planner *plan.Planner, item *plan.Item) {
	r.add(func() func() {
		harm, err := auditExcept(ctx, r.client, planner, item, func(o *unstructured.Unstructured) bool { return planner.Supersedes(o) || r.pruned(o) })
		return func() {
			planner.Snapshot.Audits[item.ID] = plan.Audit{Harm: harm}
			r.note("check the stored "+item.ID.Name+" against the new schema", err)
		}
	})
}

// droppedCRDs finds the CRDs that would be pruned while they have objects. Whoever may not list CRDs is taken to have none.
func (r *checkReader) droppedCRDs(ctx context.Context) {
	all, err := r.client.List(ctx, kube.In(kinds.CRD, ""), kube.Filter{MetadataOnly: true})
	if !kube.Is(err, kube.Forbidden) {
		r.note("find the CRDs that the release drops", err)
	}
	served := r.release.Bundles[0].Snapshot.Catalog.All()
	for _, dropped := range r.release.Dropped(all) {
		i := slices.IndexFunc(served, func(resource kinds.Resource) bool { return resource.String() == dropped.ID.Name })
		if i < 0 {
			continue
		}
		r.add(func() func() {
			err := r.client.Pages(ctx, kube.In(served[i], ""), kube.Filter{MetadataOnly: true}, func(page []*unstructured.Unstructured) error {
				if i := slices.IndexFunc(page, func(o *unstructured.Unstructured) bool { return !r.pruned(o) }); i >= 0 {
					dropped.Stored = page[i]
					return errEnough
				}
				return nil
			})
			return func() {
				if err != nil {
					r.release.DroppedCRDs = append(r.release.DroppedCRDs, dropped)
				}
			}
		})
	}
}

// errEnough ends a list that has shown what was looked for.
var errEnough = errors.New("enough was listed")

// definition leaves it to the check to say that a kind has no CRD.
func (r *checkReader) definition(ctx context.Context, ref kube.Ref) {
	r.add(func() func() {
		live, err := r.client.Find(ctx, ref)
		return func() {
			if r.note("read "+ref.ID().String(), err); live != nil {
				r.release.Definitions = append(r.release.Definitions, live)
			}
		}
	})
}

func (r *checkReader) nearby(ctx context.Context, namespace string) {
	r.add(func() func() {
		var all []*unstructured.Unstructured
		for _, resource := range []kinds.Resource{kinds.Service, kinds.Deployment, kinds.DaemonSet, kinds.StatefulSet} {
			found, err := r.client.List(ctx, kube.In(resource, namespace), kube.Filter{})
			if err != nil {
				return func() { r.note("check the backends of webhooks and APIServices in namespace "+namespace, err) }
			}
			all = append(all, found...)
		}
		return func() { r.release.Nearby, r.release.Listed[namespace] = append(r.release.Nearby, all...), true }
	})
}

func (r *checkReader) callers(ctx context.Context, resource kinds.Resource) {
	r.add(func() func() {
		found, err := listIf(ctx, r.client, resource, func(object *unstructured.Unstructured) bool {
			return slices.ContainsFunc(wiring.Endpoints(object), func(e wiring.Endpoint) bool { return e.Service != manifest.ID{} })
		})
		return func() {
			r.release.Callers = append(r.release.Callers, found...)
			r.note("find the "+resource.Plural+" that call a Service which the release leaves without pods", err)
		}
	})
}
