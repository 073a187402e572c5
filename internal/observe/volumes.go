package observe

import (
	"context"
	"fmt"
	"slices"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// askAboutVolumes finds the volume claims that the run's deletions may touch, with their owners.
func (q *lookups) askAboutVolumes(ctx context.Context) {
	owners := NewOwners(q.client, q.planner)
	for _, namespace := range q.planner.VolumeScopes() {
		q.group.Go(func() error {
			claims, sets, unknown, err := owners.volumes(ctx, namespace)
			if err != nil {
				return fmt.Errorf("cannot list the volume claims that a deletion may touch: %w", err)
			}
			return q.answer(func(s *plan.Snapshot) { s.Volumes.Add(namespace, claims, sets, unknown) })
		})
	}
}

// volumes returns the claims and StatefulSets of a namespace, and why they or their owners are not all known.
func (o *Owners) volumes(ctx context.Context, namespace string) (claims, sets []plan.Dependent, unknown string, err error) {
	if claims, err = o.list(ctx, kube.In(kinds.VolumeClaim, namespace)); len(claims) > 0 {
		sets, err = o.list(ctx, kube.In(kinds.StatefulSet, namespace))
	}
	if fault := kube.Classify(err); fault.Class == kube.Forbidden {
		return claims, nil, fault.Message, nil
	}
	for _, d := range slices.Concat(claims, sets) {
		if slices.Contains(d.Ancestors, UnreadAncestor) {
			unknown = "an owner of " + d.Object.GetName() + " cannot be read"
		}
	}
	return claims, sets, unknown, err
}

func (o *Owners) list(ctx context.Context, collection kube.Ref) ([]plan.Dependent, error) {
	objects, err := o.client.List(ctx, collection, kube.Filter{})
	if err != nil {
		return nil, err
	}
	return o.WithAncestors(ctx, objects), nil
}
