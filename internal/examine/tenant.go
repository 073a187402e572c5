package examine

import (
	"context"

	"github.com/slipway-k8s/slipway/internal/diagnose"
	"github.com/slipway-k8s/slipway/internal/kube"
)

// narrowTo turns to one namespace if the caller may not list the cluster's webhooks.
// One gap then stands for all that lies outside it.
func (x *examiner) narrowTo(ctx context.Context, namespace string) {
	_, err := x.answer(ctx, diagnose.Registered{})
	if namespace == "" || !kube.Is(err, kube.Forbidden) {
		return
	}
	x.survey.tenant = namespace
	clear(x.survey.gaps)
	x.survey.note("check the whole cluster, so only namespace "+namespace+" was checked", err)
}

// outOfScope reports whether a tenant was refused something that lies outside their namespace.
func (s *survey) outOfScope(question diagnose.Question, err error) bool {
	if s == nil || s.tenant == "" || !kube.Is(err, kube.Forbidden) {
		return false
	}
	switch q := question.(type) {
	case diagnose.Get:
		return q.Ref.Namespace != s.tenant
	case diagnose.List:
		return q.Ref.Namespace != s.tenant
	case diagnose.Log:
		return q.Pod.Namespace != s.tenant
	}
	return true
}
