package lab

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"

	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
)

func (c *Cluster) startEtcd(ctx context.Context) error {
	etcd, err := c.launch("etcd", []string{c.binaries.etcd}, c.path("etcd"), c.path("etcd.sock"))
	if err != nil {
		return err
	}
	// The API server would wait a whole second before it dialled again.
	return etcd.await(ctx, func() error {
		_, err := os.Stat(c.path("etcd.sock"))
		return err
	})
}

// startAPIServers starts one after the other, since each sets up the same objects.
func (c *Cluster) startAPIServers(ctx context.Context) error {
	c.apiServers = nil
	for i, port := range c.servers {
		server, err := c.launch(numbered(apiServer, i), c.binaries.kubernetes[apiServer], c.apiServerFlags(i)...)
		if err != nil {
			return err
		}
		c.apiServers = append(c.apiServers, server)
		direct := rest.CopyConfig(c.Config)
		direct.Host = fmt.Sprint("https://127.0.0.1:", port)
		client, err := discovery.NewDiscoveryClientForConfig(direct)
		if err != nil {
			return err
		}
		err = server.await(ctx, func() error { return client.RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error() })
		if err != nil {
			return err
		}
	}
	return nil
}

// numbered names a file of one API server. The first has the plain name.
func numbered(name string, server int) string {
	if server == 0 {
		return name
	}
	return fmt.Sprint(name, "-", server+1)
}

func (c *Cluster) apiServerFlags(server int) []string {
	return append(c.authorizationFlags(),
		// Relative, since Kubernetes 1.21 takes the socket from the URL's host.
		"--etcd-servers=unix://"+numbered("etcd", server)+".sock",
		"--bind-address=127.0.0.1",
		"--advertise-address=127.0.0.1",
		fmt.Sprint("--secure-port=", c.servers[server]),
		"--tls-cert-file="+c.path("server.crt"),
		"--tls-private-key-file="+c.path("server.key"),
		"--client-ca-file="+c.path("ca.crt"),
		// With these, a real aggregated API learns from the API server who is asking.
		"--requestheader-client-ca-file="+c.path("front-proxy-ca.crt"),
		"--requestheader-allowed-names="+frontProxy,
		"--requestheader-username-headers=X-Remote-User",
		"--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--proxy-client-cert-file="+c.path("front-proxy.crt"),
		"--proxy-client-key-file="+c.path("front-proxy.key"),
		"--service-account-issuer=https://kubernetes.default.svc",
		"--service-account-key-file="+c.path("tokens.key"),
		"--service-account-signing-key-file="+c.path("tokens.key"),
		"--service-cluster-ip-range=198.19.0.0/16",
		// Without the proxy, the server would send packets to those addresses.
		"--egress-selector-config-file="+c.path("egress.yaml"),
		// There is no kube-proxy to turn a Service's address into a pod's.
		"--enable-aggregator-routing",
		"--kubelet-preferred-address-types=InternalIP",
		// An endpoint may not be a loopback address.
		"--endpoint-reconciler-type=none",
		// No controller runs that would lift the taint from a new node.
		"--disable-admission-plugins=TaintNodesByCondition",
		"--allow-privileged",
		"--audit-policy-file="+c.path("audit.yaml"),
		"--audit-log-path="+c.path(numbered("audit", server)+".log"),
		"--audit-log-maxsize=100000",
		"--profiling=false",
	)
}

// RestartAPIServer kills each API server and returns once new ones are ready on
// the same address. Watches break and caches are lost; etcd and the pods live on.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.restarting.Lock()
	defer c.restarting.Unlock()
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, server := range c.apiServers {
		server.Kill()
	}
	return c.startAPIServers(ctx)
}

func (c *Cluster) readVersion(context.Context) error {
	info, err := c.Client.Discovery().ServerVersion()
	if err != nil {
		return err
	}
	c.Version, err = version.ParseGeneric(info.GitVersion)
	return err
}

// freePort stays below the ports that the system hands out by itself, so that
// no connection takes this one before the server starts or while it restarts.
func freePort() (int, error) {
	for range 100 {
		port := 20000 + rand.IntN(12000)
		if listener, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port)); err == nil {
			return port, listener.Close()
		}
	}
	return 0, errors.New("found no free port on 127.0.0.1")
}
