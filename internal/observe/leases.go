package observe

import (
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// askAboutLeases finds the Leases whose holders are named like the pods that a delete removes, and all pods of those names.
func (q *lookups) askAboutLeases(ctx context.Context) {
	workloads := q.planner.WorkloadsToDelete()
	if len(workloads) == 0 {
		return
	}
	q.group.Go(func() error {
		leases, err := q.leases(ctx)
		if err != nil {
			return fmt.Errorf("cannot list the Leases that the bundle's pods may hold: %w", err)
		}
		var held []plan.HeldLease
		for _, lease := range leases {
			for _, workload := range workloads {
				if pod := q.planner.HoldingPod(lease, workload); pod != "" {
					held = append(held, plan.HeldLease{Lease: lease, Workload: workload, Pod: pod})
				}
			}
		}
		if err := q.podsNamedAsHolder(ctx, held); err != nil {
			return fmt.Errorf("cannot look for the pods that hold Leases: %w", err)
		}
		return q.answer(func(s *plan.Snapshot) { s.Leases = held })
	})
}

// leases lists all but those of nodes or, for a caller who may not, those of the bundle's namespaces.
func (q *lookups) leases(ctx context.Context) ([]*unstructured.Unstructured, error) {
	all, err := q.client.List(ctx, kube.In(kinds.Lease, metav1.NamespaceAll), kube.Filter{Fields: "metadata.namespace!=" + corev1.NamespaceNodeLease})
	if !kube.Is(err, kube.Forbidden) {
		return all, err
	}
	for _, namespace := range q.planner.LeaseScopes() {
		found, err := q.client.List(ctx, kube.In(kinds.Lease, namespace), kube.Filter{})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

// podsNamedAsHolder adds to each Lease the pods that are named like its holder. One pod may hold many.
func (q *lookups) podsNamedAsHolder(ctx context.Context, held []plan.HeldLease) (err error) {
	for i := range held {
		h := &held[i]
		if first := slices.IndexFunc(held, func(other plan.HeldLease) bool { return other.Pod == h.Pod && other.Workload == h.Workload }); first < i {
			h.SameName, h.Searched = held[first].SameName, held[first].Searched
			continue
		}
		named := kube.Named(h.Pod)
		h.SameName, err = cluster.ListAs[corev1.Pod](ctx, q.client, kube.In(kinds.Pod, metav1.NamespaceAll), named)
		if h.Searched = err == nil; kube.Is(err, kube.Forbidden) {
			h.SameName, err = cluster.ListAs[corev1.Pod](ctx, q.client, kube.In(kinds.Pod, h.Workload.Namespace), named)
		}
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return err
		}
	}
	return nil
}
