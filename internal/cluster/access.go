package cluster

import (
	"context"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// May reports whether the caller may use the verb on ref.
func (c *Client) May(ctx context.Context, verb string, ref kube.Ref) (bool, error) {
	reviews := kinds.Resource{Group: authorizationv1.GroupName, Version: "v1", Plural: "selfsubjectaccessreviews"}
	reply, err := c.Create(ctx, kube.In(reviews, ""), authorizationv1.SelfSubjectAccessReview{
		TypeMeta: metav1.TypeMeta{APIVersion: reviews.GroupVersion().String(), Kind: "SelfSubjectAccessReview"},
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: verb, Group: ref.Group, Resource: ref.Plural, Subresource: ref.Subresource,
			Namespace: ref.Namespace, Name: ref.Name,
		}},
	})
	if err != nil {
		return false, err
	}
	allowed, _, err := unstructured.NestedBool(reply.Object, "status", "allowed")
	return allowed, err
}
