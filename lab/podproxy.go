package lab

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/slipway-k8s/slipway/lab/internal/egress"
	"github.com/slipway-k8s/slipway/lab/internal/sandbox"
)

const podProxySocket = "pods.sock"

// startPodProxy serves the HTTP proxy that stands in for a cluster's DNS and kube-proxy:
// on a Unix socket for programs in a network of their own, and on loopback for the others.
func (c *Cluster) startPodProxy(context.Context) error {
	server := &http.Server{Handler: egress.Forward(c.dialFromPod)}
	context.AfterFunc(c.life, func() { _ = server.Close() })
	for network, address := range map[string]string{"unix": c.path(podProxySocket), "tcp": "127.0.0.1:0"} {
		listener, err := net.Listen(network, address)
		if err != nil {
			return err
		}
		if network == "tcp" {
			c.podProxy = "http://" + listener.Addr().String()
		}
		go func() { _ = server.Serve(listener) }() // It ends with the cluster.
	}
	return nil
}

// dialFromPod connects to the API server, to a Service by name, or to a pod, the node or an exposed port by address.
func (c *Cluster) dialFromPod(ctx context.Context, address string) (net.Conn, error) {
	if address == sandbox.APIServer+":443" {
		return egress.Loopback(c.port).Dial(0)
	}
	if _, err := netip.ParseAddrPort(address); err != nil {
		if address, err = c.endpointOf(ctx, address); err != nil {
			return nil, err
		}
	}
	return c.network.Dial(address)
}

// endpointOf turns NAME.NAMESPACE:PORT, with or without .svc or .svc.cluster.local, into the address of a ready pod.
func (c *Cluster) endpointOf(ctx context.Context, address string) (string, error) {
	host, port, _ := strings.Cut(address, ":")
	host = strings.TrimSuffix(strings.TrimSuffix(strings.TrimSuffix(host, "."), ".cluster.local"), ".svc")
	name, namespace, _ := strings.Cut(host, ".")
	service, err := c.Client.CoreV1().Services(namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return "", fmt.Errorf("lookup %s: no such host", host)
	}
	at := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return strconv.Itoa(int(p.Port)) == port })
	found, err := c.Client.DiscoveryV1().EndpointSlices(namespace).List(ctx, metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + name})
	if err != nil {
		return "", err
	}
	for _, slice := range found.Items {
		ready := slices.IndexFunc(slice.Endpoints, func(e discoveryv1.Endpoint) bool { return e.Conditions.Ready == nil || *e.Conditions.Ready })
		for _, target := range slice.Ports {
			if at >= 0 && ready >= 0 && *target.Name == service.Spec.Ports[at].Name {
				return fmt.Sprint(slice.Endpoints[ready].Addresses[0], ":", *target.Port), nil
			}
		}
	}
	return "", errors.New("connect: connection refused")
}
