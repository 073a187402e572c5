package examine

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/webhook"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

type object = unstructured.Unstructured

func (x *examiner) get(ctx context.Context, ref kube.Ref) (*object, error) {
	if o, listed := x.survey.lookup(ref); listed {
		return o, nil
	}
	// A name from an annotation can be anything, and would become part of a path.
	if !wiring.ValidName(ref.Name) || ref.Namespaced && !wiring.ValidName(ref.Namespace) {
		return nil, nil
	}
	o, err := x.getObject(ctx, ref)
	if o != nil && ref.Resource == kinds.Secret {
		return withoutSecrets(o), nil
	}
	return o, err
}

// list is as careful as get: the API server does not check the namespace of a webhook's Service.
func (x *examiner) list(ctx context.Context, q diagnose.List) ([]*object, error) {
	if q.Ref.Namespace != "" && !wiring.ValidName(q.Ref.Namespace) {
		return nil, nil
	}
	return x.client.List(ctx, q.Ref, q.Filter)
}

// listAll returns what it could list of several collections, and the first error.
func (x *examiner) listAll(ctx context.Context, refs ...kube.Ref) ([]*object, error) {
	lists, errs := make([][]*object, len(refs)), make([]error, len(refs))
	each(refs, func(i int, ref kube.Ref) { lists[i], errs[i] = answerAs[[]*object](ctx, x, diagnose.List{Ref: ref}) })
	return slices.Concat(lists...), cmp.Or(errs...)
}

func (x *examiner) rights(ctx context.Context, namespace string) (*wiring.World, error) {
	refs := []kube.Ref{kube.In(kinds.ClusterRole, ""), kube.In(kinds.ClusterRoleBinding, "")}
	if namespace != "" {
		refs = append(refs, kube.In(kinds.Role, namespace), kube.In(kinds.RoleBinding, namespace))
	}
	rbac, err := x.listAll(ctx, refs...)
	if err != nil {
		return nil, err
	}
	return diagnose.Accounts(rbac), nil
}

func (x *examiner) registered(ctx context.Context) ([]wiring.Endpoint, error) {
	configurations, err := x.listAll(ctx, kube.In(kinds.Mutating, ""), kube.In(kinds.Validating, ""))
	var endpoints []wiring.Endpoint
	for _, configuration := range configurations {
		endpoints = append(endpoints, webhook.Endpoints(configuration)...)
	}
	return endpoints, err
}

// managedVersions reads only metadata, a page at a time, and keeps only counts.
func (x *examiner) managedVersions(ctx context.Context, ref kube.Ref) (map[string]diagnose.VersionUse, error) {
	x.scans <- struct{}{}
	defer func() { <-x.scans }()
	uses := map[string]diagnose.VersionUse{}
	err := x.client.Pages(ctx, ref, kube.Filter{MetadataOnly: true}, func(page []*object) error {
		for _, o := range page {
			diagnose.CountVersions(uses, o)
		}
		return nil
	})
	if kube.Absent(err) {
		return nil, nil // the CRD has just been deleted or changed
	}
	return uses, err
}
