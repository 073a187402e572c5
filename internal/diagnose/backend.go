package diagnose

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// A backend is what stands behind an endpoint's Service.
type backend struct {
	live    *object
	service *corev1.Service
	// selector is the Service's, or "" if it has none.
	selector string
	// port is nil if the Service lacks the endpoint's.
	port *corev1.ServicePort
	// counted is true when its addresses are known.
	counted bool
	// ready counts the ready addresses, and listening those of them that have the port.
	ready, listening int
	// podPort is the port that a call arrives at.
	podPort int32
}

// backend is zero for a URL, and for a Service that is absent or cannot be read.
func (s *Snapshot) backend(e wiring.Endpoint) backend {
	if e.URL != "" || e.Service.Name == "" {
		return backend{}
	}
	live, _ := s.get(e.Service)
	endpointSlices, counted := s.list(kinds.EndpointSlice, e.Service.Namespace, discoveryv1.LabelServiceName+"="+e.Service.Name)
	if live == nil {
		return backend{}
	}
	b := backend{live: live, service: as[corev1.Service](live)}
	b.selector = labels.Set(b.service.Spec.Selector).String()
	b.counted = counted && b.service.Spec.Type != corev1.ServiceTypeExternalName && !e.CallsAPIServer()
	if at := slices.IndexFunc(b.service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Port == e.Port && overTCP(p) }); at >= 0 {
		b.port = &b.service.Spec.Ports[at]
		b.podPort = b.port.TargetPort.IntVal
	}
	for _, o := range endpointSlices {
		b.count(as[discoveryv1.EndpointSlice](o))
	}
	return b
}

func overTCP(p corev1.ServicePort) bool {
	return cmp.Or(p.Protocol, corev1.ProtocolTCP) == corev1.ProtocolTCP
}

func (b *backend) count(slice *discoveryv1.EndpointSlice) {
	// A dual-stack Service lists each pod once for each family.
	if families := b.service.Spec.IPFamilies; len(families) > 1 && string(slice.AddressType) == string(families[1]) {
		return
	}
	ready := len(filter(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return ptr.Deref(e.Conditions.Ready, true) }))
	b.ready += ready
	for _, port := range slice.Ports {
		if b.port != nil && ptr.Deref(port.Name, "") == b.port.Name && port.Port != nil {
			b.listening, b.podPort = b.listening+ready, *port.Port
		}
	}
}

// serves gives a backend that cannot be counted the benefit of the doubt.
func (b backend) serves() bool { return !b.counted || b.listening > 0 }

// behind returns the workloads that a Service selects.
func (s *Snapshot) behind(b backend) (workloads []*object, known bool) {
	if b.service == nil {
		return nil, false
	}
	all, known := s.workloads(b.service.Namespace)
	return filter(all, func(o *object) bool { return wiring.Selects(b.live, wiring.ReadWorkload(o)) }), known
}

// podsBehind returns the pods that a Service selects.
func (s *Snapshot) podsBehind(b backend) []*corev1.Pod {
	if b.selector == "" {
		return nil
	}
	pods, _ := s.list(kinds.Pod, b.service.Namespace, b.selector)
	return livePods(pods)
}

func portMissing(s *Snapshot, c call) *Finding {
	b := s.backend(c.Endpoint)
	switch {
	case b.service == nil || b.service.Spec.Type == corev1.ServiceTypeExternalName:
		return nil
	case b.port == nil:
		var ports []int32
		for _, port := range b.service.Spec.Ports {
			if overTCP(port) {
				ports = append(ports, port.Port)
			}
		}
		return c.about(PortMissing, "%s has no port %d", c.Service, c.Port).because("its ports: "+few(ports)).at(event.PartService).
			fix("correct the port in %s, or add it to the Service", c.Owner)
	case b.port.TargetPort.Type == intstr.String && b.counted && b.listening == 0:
		pods := s.podsBehind(b)
		named := func(p corev1.ContainerPort) bool { return p.Name == b.port.TargetPort.StrVal }
		if len(pods) > 0 && !slices.ContainsFunc(portsOf(pods), named) {
			return c.about(PortMissing, "%s has targetPort %s, but its pods have no port of that name", c.Service, b.port.TargetPort.StrVal).
				at(event.PartService).fix("correct the Service's targetPort, or name the port in the pod template")
		}
	}
	return nil
}

func portsOf(pods []*corev1.Pod) (ports []corev1.ContainerPort) {
	for _, pod := range pods {
		for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
			ports = append(ports, container.Ports...)
		}
	}
	return ports
}

// noBackend says why a Service has no ready address.
func noBackend(s *Snapshot, c call) *Finding {
	b := s.backend(c.Endpoint)
	if b.serves() {
		return nil
	}
	workloads, known := s.behind(b)
	pods := s.podsBehind(b)
	f := among(s, workloads, workloadDown)
	if f == nil && len(workloads) == 0 {
		f = among(s, pods, func(s *Snapshot, pod *corev1.Pod) *Finding {
			return podTrouble(s, unreadyPod{pod, podID(pod)})
		})
	}
	switch {
	case f != nil:
	case known && len(workloads)+len(pods) == 0:
		f = nothingSelected(s, c, b)
	case s.NoRunActive:
		f = c.about(NoEndpoints, "%s has no ready pod", c.Service).because(fmt.Sprintf("pods that its selector matches: %d", len(pods))).
			fix("wait if the pods have only just started, or see why they are not ready with").run(describeSelected(c.Service.Namespace, b.selector))
	}
	return f.at(event.PartPods)
}

func nothingSelected(s *Snapshot, c call, b backend) *Finding {
	if b.selector == "" {
		return c.about(NoEndpoints, "%s has no selector and no endpoints", c.Service).
			fix("add a selector, or create an EndpointSlice for it")
	}
	// In a run, the workload may be about to be written or replaced.
	if s.NoRunActive {
		if f := backendGone(s, c); f != nil {
			return f
		}
	}
	return c.about(NoEndpoints, "the selector of %s matches no pod and no workload", c.Service).because("its selector: " + b.selector).
		autoFix(Restore{c.Service}).fix("apply the add-on again, or make the selector match its pods' labels")
}
