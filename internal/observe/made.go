package observe

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// askAboutWhatWorkloadsMade reads the claims and pods that have to follow a StatefulSet's change, and the pods that a delete removes.
func (q *lookups) askAboutWhatWorkloadsMade(ctx context.Context) {
	for _, namespace := range q.planner.ClaimScopes() {
		q.group.Go(func() error { return q.claims(ctx, namespace) })
	}
	for _, item := range q.planner.Items() {
		if q.planner.MayHaveStuckPods(item) {
			q.group.Go(func() error { return q.pods(ctx, item.ID, item.Content()) })
		}
	}
	for _, id := range q.planner.WorkloadsToDelete() {
		q.group.Go(func() error { return q.pods(ctx, id, q.planner.Bundle.Declared(id)) })
	}
}

// pods includes those that a killed recreate left without an owner. The declared workload may be nil.
func (q *lookups) pods(ctx context.Context, id manifest.ID, declared *unstructured.Unstructured) error {
	workload := wiring.ReadWorkload(cmp.Or(q.planner.Snapshot.Live[id], declared))
	if workload == nil {
		return nil
	}
	pods, err := cluster.ListAs[corev1.Pod](ctx, q.client, kube.In(kinds.Pod, id.Namespace), PodFilter(workload))
	if err != nil && !kube.Is(err, kube.Forbidden) {
		return fmt.Errorf("cannot list the pods of %s: %w", id, err)
	}
	pods = slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		record := q.planner.Record(wiring.IDOf(kinds.Pod, pod.Namespace, pod.Name))
		return !belongs(&pod, id) && (record == nil || !record.Orphan || record.UID != pod.UID)
	})
	return q.answer(func(s *plan.Snapshot) { s.Pods[id] = pods })
}

// claims reads those of a namespace and their classes, as far as the caller may.
func (q *lookups) claims(ctx context.Context, namespace string) error {
	claims, err := q.client.List(ctx, kube.In(kinds.VolumeClaim, namespace), kube.Filter{})
	if kube.Is(err, kube.Forbidden) {
		return nil
	} else if err != nil {
		return fmt.Errorf("cannot list the volume claims in %s: %w", namespace, err)
	}
	classes, asked := map[manifest.ID]*unstructured.Unstructured{}, map[manifest.ID]bool{}
	for _, claim := range claims {
		id := plan.ClassOf(claim)
		if id.Name == "" || asked[id] {
			continue
		}
		asked[id] = true
		if class, err := q.client.Get(ctx, kube.V1(id)); err == nil {
			classes[id] = class
		} else if !kube.Is(err, kube.Forbidden) {
			return fmt.Errorf("cannot read %s: %w", id, err)
		}
	}
	return q.answer(func(s *plan.Snapshot) { s.Claims[namespace] = claims; maps.Copy(s.Classes, classes) })
}
