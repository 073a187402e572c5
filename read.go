package slipway

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/internal/engine"
	"github.com/slipway-k8s/slipway/internal/input"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/source"
)

// request checks a bundle and its options. The config is nil offline.
func (b Bundle) request(config *rest.Config, stateNamespace string, options ApplyOptions) (engine.Request, error) {
	b.Namespace = cmp.Or(b.Namespace, metav1.NamespaceDefault)
	request, err := newRequest(b.Name, plan.Upgrade, options)
	if err := cmp.Or(err, checkLabel("namespace", b.Namespace)); err != nil {
		return request, err
	}
	if len(b.Sources) == 0 || slices.ContainsFunc(b.Sources, func(s source.Source) bool { return s == nil }) {
		return request, invalid("the bundle has no source, or a nil one", "")
	}
	pipes := &source.Pipes{}
	request.Read = func(ctx context.Context, revision int) (*input.Input, error) {
		return input.Read(ctx, b.Sources, source.Target{Bundle: b.Name, Namespace: b.Namespace, StateNamespace: stateNamespace, Config: config, Revision: revision, Pipes: pipes})
	}
	return request, nil
}
