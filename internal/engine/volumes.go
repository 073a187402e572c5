package engine

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// askAboutVolumes finds the volume claims that the run's deletions may touch, with their owners.
func (q *inquiry) askAboutVolumes(ctx context.Context) {
	family := newFamily(q.client, q.draft)
	for _, namespace := range q.draft.VolumeScopes() {
		q.group.Go(func() error {
			claims, sets, unknown, err := family.volumes(ctx, namespace)
			if err != nil {
				return fmt.Errorf("cannot list the volume claims that a deletion may touch: %w", err)
			}
			return q.answer(func(s *plan.Snapshot) { s.Volumes.Add(namespace, claims, sets, unknown) })
		})
	}
}

// volumes returns the claims and StatefulSets of a namespace, and why they or their owners are not all known.
func (f *family) volumes(ctx context.Context, namespace string) (claims, sets []plan.Dependent, unknown string, err error) {
	if claims, err = f.withAncestors(ctx, kube.In(kinds.VolumeClaim, namespace)); len(claims) > 0 {
		sets, err = f.withAncestors(ctx, kube.In(kinds.StatefulSet, namespace))
	}
	if fault := kube.Classify(err); fault.Class == kube.Forbidden {
		return claims, nil, fault.Message, nil
	}
	for _, d := range slices.Concat(claims, sets) {
		if slices.Contains(d.Ancestors, unreadAncestor) {
			unknown = "an owner of " + d.Object.GetName() + " cannot be read"
		}
	}
	return claims, sets, unknown, err
}

func (f *family) withAncestors(ctx context.Context, collection kube.Ref) ([]plan.Dependent, error) {
	objects, err := f.client.List(ctx, collection, kube.Filter{})
	if err != nil {
		return nil, err
	}
	dependents := make([]plan.Dependent, len(objects))
	var group errgroup.Group
	group.SetLimit(cluster.InFlight)
	for i, object := range objects {
		group.Go(func() error { dependents[i] = f.dependent(ctx, object); return nil })
	}
	return dependents, group.Wait()
}

func (f *family) dependent(ctx context.Context, object *unstructured.Unstructured) plan.Dependent {
	return plan.Dependent{Object: object, Ancestors: f.ancestors(ctx, object.GetNamespace(), object.GetOwnerReferences(), 0)}
}
