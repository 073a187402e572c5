package kube

import (
	"cmp"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/slipway-k8s/slipway/internal/kinds"
)

// ServiceProxy returns the address at which the API server passes requests on to a conversion webhook's Service.
func ServiceProxy(service *apiextensionsv1.ServiceReference) Ref {
	port := *cmp.Or(service.Port, new(int32(443)))
	return At(kinds.Service, service.Namespace, fmt.Sprintf("https:%s:%d", service.Name, port)).Sub("proxy")
}
