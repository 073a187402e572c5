package cluster

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Review asks the authorizers whether a ServiceAccount, which need not exist,
// may use the verb on ref. The server stores nothing.
func (c *Client) Review(ctx context.Context, account manifest.ID, verb string, ref kube.Ref) (authorizationv1.SubjectAccessReviewStatus, error) {
	reviews := kinds.Resource{Group: authorizationv1.GroupName, Version: "v1", Plural: "subjectaccessreviews"}
	user, groups := kube.AccountUser(account)
	review := authorizationv1.SubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: reviews.GroupVersion().String(), Kind: "SubjectAccessReview"},
		Spec: authorizationv1.SubjectAccessReviewSpec{User: user, Groups: groups, ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: ref.Group, Resource: ref.Plural, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
		}},
	}
	reply, err := c.Create(ctx, kube.In(reviews, ""), review)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, &review)
	}
	return review.Status, err
}
