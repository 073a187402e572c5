package observe

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// Users lists pods and Jobs under the objects that they need.
type Users map[manifest.ID][]manifest.ID

// askAboutUsers finds the pods and Jobs that will still need an object once the run has rolled out.
func (q *lookups) askAboutUsers(ctx context.Context) {
	owners := NewOwners(q.client, q.planner)
	for _, namespace := range q.planner.UserScopes() {
		q.group.Go(func() error {
			users, err := owners.users(ctx, namespace, func(user *unstructured.Unstructured, id manifest.ID) bool {
				return q.planner.RollsOver(owners.dependent(ctx, user), id)
			})
			if err != nil {
				return fmt.Errorf("cannot list the pods and Jobs in %s: %w", namespace, err)
			}
			return q.answer(func(s *plan.Snapshot) {
				for id, names := range users {
					s.Impacts[id] = plan.Impact{Users: names}
				}
			})
		})
	}
}

// users leaves out those that go with the run, or are replaced in it. A caller who may not list them sees none.
func (o *Owners) users(ctx context.Context, namespace string, replaced func(*unstructured.Unstructured, manifest.ID) bool) (Users, error) {
	users := Users{}
	for _, resource := range []kinds.Resource{kinds.Job, kinds.Pod} {
		err := o.client.Pages(ctx, kube.In(resource, namespace), kube.Filter{}, func(page []*unstructured.Unstructured) error {
			for _, user := range page {
				for _, id := range o.planner.StillNeeds(user) {
					if !o.toDelete()[user.GetUID()] && !o.planner.GoesWithOthers(manifest.IDOf(user), user.GetUID(), nil) && !o.descends(ctx, namespace, user.GetOwnerReferences(), 0) && !replaced(user, id) {
						users[id] = append(users[id], manifest.IDOf(user))
					}
				}
			}
			return nil
		})
		if err != nil && !kube.Is(err, kube.Forbidden) {
			return nil, err
		}
	}
	return users, nil
}

// Users returns the pods and Jobs of a namespace that need objects which are about to be deleted.
func (o *Owners) Users(ctx context.Context, namespace string) (Users, error) {
	return o.users(ctx, namespace, func(*unstructured.Unstructured, manifest.ID) bool { return false })
}
