package observe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// lookups fetch what a planner needs beyond the bundle's own objects. An
// unchanged bundle needs nothing.
type lookups struct {
	client  *cluster.Client
	planner *plan.Planner
	group   errgroup.Group
	// mu guards answers, which change the snapshot once nobody reads it.
	mu      sync.Mutex
	answers []func(*plan.Snapshot)
}

// A Subject is a planner, with the client that reads the cluster for it.
type Subject struct {
	Client  *cluster.Client
	Planner *plan.Planner
}

// ForPlan adds to the snapshots of a platform's planners all else that their plans depend on.
// If asked for other add-ons' webhooks, so that the plans can name them, it also reads the CRDs of new objects.
func ForPlan(ctx context.Context, webhooks bool, subjects ...Subject) error {
	// What counts as scaled depends on the CRDs, what goes on the volumes and then on the pods, and what a container holds on what goes.
	for _, ask := range []func(*lookups){
		func(q *lookups) { q.askAboutDefinitions(ctx, webhooks); q.askAboutDefaults(ctx) },
		func(q *lookups) { q.askAboutItems(ctx, true); q.askAboutVolumes(ctx) },
		func(q *lookups) { q.askAboutUsers(ctx); q.askAboutWhatWorkloadsMade(ctx) },
		func(q *lookups) { q.askAboutRemovals(ctx, webhooks); q.askAboutLeases(ctx) },
	} {
		if err := lookUp(ctx, ask, subjects...); err != nil {
			return err
		}
	}
	return nil
}

// lookUp changes no snapshot until all have their answers, since one planner may look at another's.
func lookUp(ctx context.Context, ask func(*lookups), subjects ...Subject) (err error) {
	all := make([]*lookups, len(subjects))
	for i, s := range subjects {
		all[i] = &lookups{client: s.Client, planner: s.Planner}
		all[i].group.SetLimit(cluster.InFlight)
		ask(all[i])
	}
	for _, q := range all {
		err = cmp.Or(err, q.group.Wait())
	}
	if err != nil {
		return err
	}
	for _, q := range all {
		snapshot := q.planner.Snapshot
		for _, answer := range q.answers {
			answer(snapshot)
		}
		slices.SortFunc(snapshot.Others, func(a, b *unstructured.Unstructured) int { return manifest.IDOf(a).Compare(manifest.IDOf(b)) })
	}
	return context.Cause(ctx)
}

// askAboutDefinitions reads the CRDs that say where the bundle's objects have their replicas, as far as the caller may.
func (q *lookups) askAboutDefinitions(ctx context.Context, review bool) {
	for _, id := range q.planner.OutsideDefinitions(review) {
		q.group.Go(func() error {
			definition, err := q.client.Get(ctx, kube.V1(id))
			if err != nil && !kube.Is(err, kube.Forbidden) {
				return fmt.Errorf("cannot read %s: %w", id, err)
			}
			return q.answer(func(s *plan.Snapshot) { s.Definitions[id] = definition })
		})
	}
}

// askAboutItems asks what tells drift from scaling and, if there are to be writes, what they need.
func (q *lookups) askAboutItems(ctx context.Context, writing bool) {
	rescaled := map[string]bool{}
	for _, item := range q.planner.Items() {
		live := q.planner.Live(item.ID)
		if q.planner.Rescaled(item) && !rescaled[item.ID.Namespace] {
			rescaled[item.ID.Namespace] = true
			q.group.Go(func() error { return q.autoscalers(ctx, item.ID.Namespace) })
		}
		if _, ok := plan.ChildResource(item.ID); ok && writing && !q.planner.AppliedAsDeclared(item, live) && q.planner.Immutable(item, live) != "" {
			q.group.Go(func() error { return q.children(ctx, live) })
		}
		if current, _ := q.planner.Definitions(item); current != nil && writing {
			q.group.Go(func() error { return q.audit(ctx, item) })
		}
	}
}

func (q *lookups) askAboutRemovals(ctx context.Context, webhooks bool) {
	var registrations []kinds.Resource
	switch {
	case len(q.planner.ServicesToDelete()) > 0:
		registrations = []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService, kinds.CRD}
	case q.planner.RemovesOperator():
		registrations = []kinds.Resource{kinds.Mutating, kinds.Validating, kinds.APIService}
	case webhooks:
		registrations = []kinds.Resource{kinds.Mutating, kinds.Validating}
	}
	for _, r := range registrations {
		q.group.Go(func() error { return q.others(ctx, r) })
	}
	if !q.planner.Removes() {
		return
	}
	owners := NewOwners(q.client, q.planner)
	for _, record := range q.planner.Stale() {
		if live := q.planner.Snapshot.Live[record.ID]; live != nil && plan.Container(record.ID) {
			q.group.Go(func() error {
				impact := owners.Impact(ctx, live, nil)
				return q.answer(func(s *plan.Snapshot) { s.Impacts[record.ID] = impact })
			})
		}
	}
}

func (q *lookups) answer(answer func(*plan.Snapshot)) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.answers = append(q.answers, answer)
	return nil
}

func (q *lookups) autoscalers(ctx context.Context, namespace string) error {
	autoscalers, err := q.client.List(ctx, kube.In(kinds.Autoscaler, namespace), kube.Filter{})
	if err != nil && !kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("cannot list the autoscalers in %s: %w", namespace, err)
	}
	return q.answer(func(s *plan.Snapshot) { maps.Copy(s.Autoscaled, plan.ScaleTargets(autoscalers)) })
}

func (q *lookups) children(ctx context.Context, live *unstructured.Unstructured) error {
	id := manifest.IDOf(live)
	resource, _ := plan.ChildResource(id)
	filter := PodFilter(wiring.ReadWorkload(live))
	filter.MetadataOnly = true
	children, err := q.client.List(ctx, kube.In(resource, id.Namespace), filter)
	if err != nil {
		return fmt.Errorf("cannot list the %s of %s: %w", resource.Plural, id, err)
	}
	children = slices.DeleteFunc(children, func(child *unstructured.Unstructured) bool { return !metav1.IsControlledBy(child, live) })
	return q.answer(func(s *plan.Snapshot) { s.Children[id] = children })
}

func (q *lookups) others(ctx context.Context, r kinds.Resource) error {
	found, err := listIf(ctx, q.client, r, func(object *unstructured.Unstructured) bool {
		id := manifest.IDOf(object)
		return q.planner.Item(id) == nil && q.planner.Record(id) == nil && len(wiring.Endpoints(object)) > 0
	})
	// A tenant's workloads can register nothing that the tenant cannot list.
	if err != nil && !kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("cannot list %s: %w", r, err)
	}
	return q.answer(func(s *plan.Snapshot) { s.Others = append(s.Others, found...) })
}
