package engine

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
)

// usersByID lists pods and Jobs under the objects that they need.
type usersByID map[manifest.ID][]manifest.ID

// askAboutUsers finds the pods and Jobs that will still need an object once the run has rolled out.
func (q *inquiry) askAboutUsers(ctx context.Context) {
	family := newFamily(q.client, q.draft)
	for _, namespace := range q.draft.UserScopes() {
		q.group.Go(func() error {
			users, err := family.users(ctx, namespace, func(user *unstructured.Unstructured, id manifest.ID) bool {
				return q.draft.RollsOver(family.dependent(ctx, user), id)
			})
			if err != nil {
				return fmt.Errorf("cannot list the pods and Jobs in %s: %w", namespace, err)
			}
			return q.answer(func(s *plan.Snapshot) {
				for id, names := range users {
					s.Holdings[id] = plan.Holding{Users: names}
				}
			})
		})
	}
}

// usersNow returns the pods and Jobs that need an object which is about to be deleted.
func (r *run) usersNow(ctx context.Context, id manifest.ID) ([]manifest.ID, error) {
	found := r.users.get(id.Namespace, findingAge, func() reply[usersByID] {
		return replyOf(r.family().users(ctx, id.Namespace, func(*unstructured.Unstructured, manifest.ID) bool { return false }))
	})
	return found.value[id], found.err
}

// users leaves out those that go with the run, or are replaced in it. A caller who may not list them sees none.
func (f *family) users(ctx context.Context, namespace string, replaced func(*unstructured.Unstructured, manifest.ID) bool) (usersByID, error) {
	users := usersByID{}
	for _, resource := range []kinds.Resource{kinds.Job, kinds.Pod} {
		err := f.client.Pages(ctx, kube.In(resource, namespace), kube.Filter{}, func(page []*unstructured.Unstructured) error {
			for _, user := range page {
				for _, id := range f.draft.StillNeeds(user) {
					if !f.doomed()[user.GetUID()] && !f.descends(ctx, namespace, user.GetOwnerReferences(), 0) && !replaced(user, id) {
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
