// Package egress is the only way out of the API server and of pods: HTTP proxies
// that turn the addresses of pods into local sockets, and refuse all others. It
// imports only notify.
package egress

import (
	"fmt"
	"net"
	"sync"

	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// AnyPort stands for every port of a host that has no listener of its own.
const AnyPort = 0

// Network knows which addresses exist and what stands between them and the API
// server. The zero value has no hosts.
type Network struct {
	mu           sync.Mutex
	hosts        map[string]*Host
	rules        []*Rule
	tunnels      map[net.Conn]destination
	rulesChanged notify.Signal
}

// Host is a pod or a node: an address that is only a name.
type Host struct {
	network        *Network
	ip             string
	namespace, pod string
	listeners      map[int]Dialer
}

type destination struct {
	host *Host
	port int
}

// Attach adds a host. Namespace and pod are empty for a host that is not a pod.
func (n *Network) Attach(ip, namespace, pod string) *Host {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.hosts == nil {
		n.hosts, n.tunnels = map[string]*Host{}, map[net.Conn]destination{}
	}
	host := &Host{network: n, ip: ip, namespace: namespace, pod: pod, listeners: map[int]Dialer{}}
	n.hosts[ip] = host
	return host
}

// Detach removes the host.
func (h *Host) Detach() {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	delete(h.network.hosts, h.ip)
}

// A Dialer connects to what listens on a port of a host.
type Dialer interface {
	Dial(port int) (net.Conn, error)
}

// Loopback is a port on 127.0.0.1, as a Dialer that leads there whichever port is asked for.
type Loopback int

// Dial connects to the port.
func (l Loopback) Dial(int) (net.Conn, error) {
	return net.Dial("tcp", fmt.Sprint("127.0.0.1:", int(l)))
}

// Route sends connections for port to localPort on 127.0.0.1, until remove is called.
func (h *Host) Route(port, localPort int) (remove func()) {
	return h.RouteTo(port, Loopback(localPort))
}

// RouteTo hands connections for port to a dialer, until remove is called.
func (h *Host) RouteTo(port int, dialer Dialer) (remove func()) {
	h.network.mu.Lock()
	defer h.network.mu.Unlock()
	h.listeners[port] = dialer
	return func() {
		h.network.mu.Lock()
		defer h.network.mu.Unlock()
		if h.listeners[port] == dialer {
			delete(h.listeners, port)
		}
	}
}

func (h *Host) listener(port int) Dialer {
	if local, ok := h.listeners[port]; ok {
		return local
	}
	return h.listeners[AnyPort]
}
