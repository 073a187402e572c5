package plan

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An Exclusive is something that only one object may be able to have at a time.
type Exclusive struct {
	// What names it in messages, such as "node port 30080".
	What string
	// value tells apart those that messages do not spell out, since it may come from a Secret.
	value string
}

const (
	hostName        = "a host name"
	balancerAddress = "a load balancer address"
	// anyHost stands for the host of an Ingress rule that names none.
	anyHost = "*"
)

var (
	globalDefault = Exclusive{What: "the globalDefault setting"}
	// hostFields are the names under which Ingresses, routes and gateways list their hosts.
	hostFields = []string{"host", "hosts", "hostname", "hostnames", "fqdn"}
)

// exclusives returns what an object holds or, if it is declared, asks for.
func exclusives(object *unstructured.Unstructured) (held []Exclusive) {
	switch id := manifest.IDOf(object); {
	case wiring.Is(id, kinds.Service):
		for _, what := range allocations(object) {
			held = append(held, Exclusive{What: what})
		}
		for _, address := range balancerAddresses(object) {
			held = append(held, Exclusive{balancerAddress, address})
		}
	case wiring.RunsPods(id):
		held = hostPorts(wiring.ReadWorkload(object))
	case ActedOn(id):
		for _, host := range hostsIn(object.Object["spec"]) {
			held = append(held, Exclusive{hostName, host})
		}
		if len(hostlessRules(object)) > 0 {
			held = append(held, Exclusive{hostName, anyHost})
		}
	case object.Object["globalDefault"] == true:
		held = append(held, globalDefault)
	}
	return held
}

func nodePort(number any) string { return fmt.Sprint("node port ", number) }

// allocations returns what a Service holds or asks for that the API server gives to no other, such as "node port 30080".
func allocations(service *unstructured.Unstructured) (held []string) {
	spec := child(service.Object, "spec")
	for _, address := range append(texts(spec["clusterIPs"]), text(spec, "clusterIP")) {
		if address != "" && address != "None" {
			held = append(held, "address "+address)
		}
	}
	ports := []any{spec["healthCheckNodePort"]}
	for _, port := range manifest.Items[map[string]any](spec, "ports") {
		ports = append(ports, port["nodePort"])
	}
	for _, number := range ports {
		if number != nil && number != int64(0) {
			held = append(held, nodePort(number))
		}
	}
	return held
}

// balancerAddresses returns the addresses that a LoadBalancer Service has, or asks for in its spec or in any annotation.
func balancerAddresses(service *unstructured.Unstructured) (addresses []string) {
	if text(service.Object, "spec", "type") != loadBalancer {
		return nil
	}
	places := []any{at(service.Object, "spec", "loadBalancerIP"), at(service.Object, "status", "loadBalancer"), at(service.Object, "metadata", "annotations")}
	for word := range strings.SplitSeq(strings.Join(texts(places), ","), ",") {
		if address, err := netip.ParseAddr(strings.TrimSpace(word)); err == nil {
			addresses = appendNew(addresses, address.String())
		}
	}
	return addresses
}

func hostPorts(workload *wiring.Workload) (held []Exclusive) {
	if workload.Finishes() {
		return nil
	}
	for _, container := range workload.Containers() {
		for _, port := range container.Ports {
			if workload.Pod.HostNetwork {
				port.HostPort = port.ContainerPort
			}
			if port.HostPort != 0 {
				held = append(held, Exclusive{What: fmt.Sprintf("host port %d/%s", port.HostPort, cmp.Or(port.Protocol, corev1.ProtocolTCP))})
			}
		}
	}
	return held
}

func hostsIn(value any) (hosts []string) {
	renameHosts(value, false, func(host string) string { hosts = appendNew(hosts, host); return host })
	return hosts
}

// renameHosts passes each host name inside a value to rename. It changes the value only where that returns another.
func renameHosts(value any, isHost bool, rename func(string) string) (renamed string, changed bool) {
	switch value := value.(type) {
	case string:
		if isHost && value != "" {
			renamed = rename(value)
			return renamed, renamed != value
		}
	case map[string]any:
		for key, field := range value {
			if renamed, changed := renameHosts(field, slices.Contains(hostFields, key), rename); changed {
				value[key] = renamed
			}
		}
	case []any:
		for i, item := range value {
			if renamed, changed := renameHosts(item, isHost, rename); changed {
				value[i] = renamed
			}
		}
	}
	return "", false
}

func hostlessRules(object *unstructured.Unstructured) []map[string]any {
	if object.GetKind() != "Ingress" {
		return nil
	}
	rules := manifest.Items[map[string]any](object.Object, "spec", "rules")
	return slices.DeleteFunc(rules, func(rule map[string]any) bool { return rule == nil || text(rule, "host") != "" })
}

// giveUp changes an object so that it asks for none of the exclusives, and is otherwise as acceptable as it was.
func giveUp(object *unstructured.Unstructured, taken []Exclusive) {
	spec := child(object.Object, "spec")
	if slices.Contains(taken, globalDefault) {
		delete(object.Object, "globalDefault")
	}
	if wiring.Is(manifest.IDOf(object), kinds.Service) {
		giveUpAllocations(spec, taken)
		return
	}
	renameHosts(spec, false, func(host string) string {
		if !slices.Contains(taken, Exclusive{hostName, host}) {
			return host
		} else if domain, wildcard := strings.CutPrefix(host, "*."); wildcard {
			return "*.rehearsal." + domain
		} else if _, domain, found := strings.Cut(host, "."); found && strings.Contains(domain, ".") {
			return "rehearsal-" + host
		}
		return "rehearsal." + host
	})
	for _, rule := range hostlessRules(object) {
		if slices.Contains(taken, Exclusive{hostName, anyHost}) {
			rule["host"] = "rehearsal.invalid"
		}
	}
}

func giveUpAllocations(spec map[string]any, taken []Exclusive) {
	isTaken := func(what string) bool { return slices.Contains(taken, Exclusive{What: what}) }
	if isTaken(nodePort(spec["healthCheckNodePort"])) {
		delete(spec, "healthCheckNodePort")
	}
	for _, port := range manifest.Items[map[string]any](spec, "ports") {
		if isTaken(nodePort(port["nodePort"])) {
			delete(port, "nodePort")
		}
	}
	if slices.ContainsFunc(append(texts(spec["clusterIPs"]), text(spec, "clusterIP")), func(address string) bool { return isTaken("address " + address) }) {
		delete(spec, "clusterIP")
		delete(spec, "clusterIPs")
	}
	if slices.Contains(taken, Exclusive{balancerAddress, text(spec, "loadBalancerIP")}) {
		delete(spec, "loadBalancerIP")
	}
}
