package cluster

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// May reports whether the caller may use the verb on ref.
func (c *Client) May(ctx context.Context, verb string, ref kube.Ref) (bool, error) {
	spec := authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: attributes(verb, ref)}
	status, err := c.review(ctx, "SelfSubjectAccessReview", spec)
	return status.Allowed, err
}

// Review asks the authorizers whether a ServiceAccount, which need not exist,
// may use the verb on ref. The server stores nothing.
func (c *Client) Review(ctx context.Context, account manifest.ID, verb string, ref kube.Ref) (authorizationv1.SubjectAccessReviewStatus, error) {
	user, groups := kube.AccountUser(account)
	return c.review(ctx, "SubjectAccessReview", authorizationv1.SubjectAccessReviewSpec{User: user, Groups: groups, ResourceAttributes: attributes(verb, ref)})
}

func (c *Client) review(ctx context.Context, kind string, spec any) (authorizationv1.SubjectAccessReviewStatus, error) {
	reviews := kinds.Resource{Group: authorizationv1.GroupName, Version: "v1", Plural: strings.ToLower(kind) + "s"}
	var review authorizationv1.SubjectAccessReview // both kinds have the same status
	reply, err := c.Create(ctx, kube.In(reviews, ""), map[string]any{"apiVersion": reviews.GroupVersion().String(), "kind": kind, "spec": spec})
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructured(reply.Object, &review)
	}
	return review.Status, err
}

func attributes(verb string, ref kube.Ref) *authorizationv1.ResourceAttributes {
	return &authorizationv1.ResourceAttributes{
		Verb: verb, Group: ref.Group, Resource: ref.Plural, Subresource: ref.Subresource, Namespace: ref.Namespace, Name: ref.Name,
	}
}
