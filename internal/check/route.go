package check

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A gap is where the way from the API server to a pod ends.
type gap int

const (
	noGap gap = iota
	noService
	noServicePort
	noSelector
	noWorkload
	noReplicas
	noNamedPort
	// noContainerPort proves nothing by itself, since a container need not list the ports that it listens on.
	noContainerPort
)

// A route is the way from an endpoint through its Service to pods, as far as it leads.
type route struct {
	wiring.Endpoint
	gap      gap
	selector map[string]string
	target   intstr.IntOrString
	backends []*wiring.Workload
}

// follow finds the route of an endpoint through the Service of one world to the workloads of another.
func follow(e wiring.Endpoint, services, workloads *wiring.World) route {
	r, service := route{Endpoint: e}, services.Object(e.Service)
	if service == nil {
		r.gap = noService
		return r
	}
	spec := specOf(service)
	port := slices.IndexFunc(spec.Ports, func(p corev1.ServicePort) bool { return p.Port == e.Port })
	if r.selector, r.backends = spec.Selector, workloads.Behind(service); port >= 0 {
		if r.target = spec.Ports[port].TargetPort; r.target == (intstr.IntOrString{}) {
			r.target = intstr.FromInt32(e.Port)
		}
	}
	running := slices.DeleteFunc(slices.Clone(r.backends), func(w *wiring.Workload) bool {
		replicas, set, _ := unstructured.NestedInt64(workloads.Object(w.ID).Object, "spec", "replicas")
		return set && replicas == 0
	})
	switch {
	case spec.Type == corev1.ServiceTypeExternalName:
	case port < 0:
		r.gap = noServicePort
	case len(spec.Selector) == 0:
		r.gap = noSelector
	case len(r.backends) == 0:
		r.gap = noWorkload
	case len(running) == 0:
		r.gap = noReplicas
	case slices.ContainsFunc(running, r.reaches):
	case r.target.Type == intstr.String:
		r.gap = noNamedPort
	case slices.ContainsFunc(running, func(w *wiring.Workload) bool { return len(containerPorts(w)) > 0 }):
		r.gap = noContainerPort
	}
	return r
}

func (r route) reaches(w *wiring.Workload) bool {
	return slices.ContainsFunc(containerPorts(w), func(p corev1.ContainerPort) bool {
		return r.target == intstr.FromInt32(p.ContainerPort) || r.target == intstr.FromString(p.Name)
	})
}

func containerPorts(w *wiring.Workload) (ports []corev1.ContainerPort) {
	for _, container := range w.Containers() {
		ports = append(ports, container.Ports...)
	}
	return ports
}

// specOf reads as much of a Service as fits its type. The checks of fields report the rest.
func specOf(service *object) (spec corev1.ServiceSpec) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(manifest.Field[map[string]any](service.Object, "spec"), &spec)
	return spec
}

// mayWork is true for a route that is whole, or that may go on where the manifests do not show.
func (r route) mayWork() bool {
	return r.gap == noGap || r.gap == noSelector || r.gap == noContainerPort
}

// sameAs reports whether two routes end at the same place for the same reason.
func (r route) sameAs(other route) bool {
	return r.gap == other.gap && r.Service == other.Service && (r.gap != noWorkload || maps.Equal(r.selector, other.selector))
}

// explain says why a route ends, and how to fix it.
func (r route) explain() (why, fix string) {
	switch r.gap {
	case noServicePort:
		return fmt.Sprintf("%s has no port %d", r.Service, r.Port), "give the Service that port, or change the port that is called"
	case noSelector:
		return r.Service.String() + " loses its selector", "restore the selector"
	case noWorkload:
		return r.Service.String() + " selects the pods of no workload", "make the Service's selector and the labels of the pod template agree"
	case noReplicas:
		return fmt.Sprintf("%s, behind %s, has 0 replicas", r.backends[0].ID, r.Service), "keep at least one replica, or remove what calls it in the same release"
	}
	return fmt.Sprintf("%s has the targetPort %s, which the pods of %s do not have", r.Service, r.target.String(), r.backends[0].ID), "make the Service's targetPort and the container's port agree"
}
