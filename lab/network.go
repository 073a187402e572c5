package lab

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/slipway-k8s/slipway/lab/internal/egress"
	"github.com/slipway-k8s/slipway/lab/internal/serve"
	"github.com/slipway-k8s/slipway/lab/pki"
)

const egressConfig = `apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
  - name: controlplane
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %[1]q}}}
`

// Action is what a firewall does with a connection.
type Action int

const (
	// Drop lets it hang, as a private GKE cluster's firewall does.
	Drop Action = iota
	// Refuse fails it at once.
	Refuse
	// AnswerAsKubelet hands it to the node, which presents its own certificate, as on Fargate.
	AnswerAsKubelet
)

// Rule selects connections from the API server to pods. An empty field matches all.
type Rule struct {
	Namespace string
	PodPrefix string // such as the name of a Deployment
	Port      int    // the pod's, not the Service's
	Action    Action
}

// Firewall enforces rule, on open connections too, until lift is called.
func (c *Cluster) Firewall(rule Rule) (lift func()) {
	enforced := egress.Rule{Namespace: rule.Namespace, PodPrefix: rule.PodPrefix, Port: rule.Port, Drop: rule.Action == Drop}
	if rule.Action == AnswerAsKubelet {
		enforced.DivertTo = c.kubeletPort
	}
	return c.network.Enforce(enforced)
}

func (c *Cluster) startProxy(context.Context) error {
	listener, err := net.Listen("unix", c.path("egress.sock"))
	if err != nil {
		return err
	}
	go c.network.Serve(c.life, listener)
	return c.writeFile("egress.yaml", fmt.Appendf(nil, egressConfig, listener.Addr().String()))
}

// host serves handler at an address that the API server can reach, for the
// cluster's whole life. It returns the port on loopback.
func (c *Cluster) host(name, ip string, port int, handler http.Handler) (int, error) {
	cert, err := c.ca.IssueTLS(pki.Subject{Name: name, Hosts: []string{name, ip}})
	if err != nil {
		return 0, err
	}
	server, err := serve.Start(handler, serve.Always(cert), io.Discard)
	if err != nil {
		return 0, err
	}
	context.AfterFunc(c.life, server.Close)
	c.network.Attach(ip, "", "").Route(port, server.Port)
	return server.Port, nil
}
