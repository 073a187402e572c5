// Package lab runs a real Kubernetes control plane on loopback, with no
// containers and no root, for Slipway's demo, tests and benchmarks.
//
// etcd, the API server, the controller manager, the scheduler and cert-manager's
// controllers are the real code. The kubelet is a stand-in, and so is the program
// behind every image that is not among [Options.Programs]; docs/lab.md says what each one does.
//
// [Start] returns a [Cluster]. A test gives the tool under test a [User] of its
// own and reads what it did from [Cluster.Requests]. It breaks the cluster with
// [Cluster.Firewall] and [Cluster.RestartAPIServer], and measures the harm to
// others with package bystander. Packages testaddon and certchart supply things
// to install.
//
// # Writing a test
//
// Tests that need a cluster are in lab/e2e, which can import Slipway's internal packages.
// There, shared(t) returns a cluster for tests that keep to their own namespaces and API groups, and
// fresh(t, options) starts one that ends with the test. A start takes seconds of CPU time, so share
// where you can. Put the long form of a test behind -sweep.
//
//	cluster := shared(t)
//	addon := testaddon.Options{Name: "example", Release: 2}.Complete()
//	err := cluster.Apply(ctx, addon.Manifest()) // plain client calls, no Slipway
//	err = cluster.AwaitRollout(ctx, addon.Namespace)
//	lift := cluster.Firewall(lab.Rule{Namespace: addon.Namespace, Action: lab.Drop})
//
// To get a particular situation, use:
//
//   - a node that joins late: [Options.NoNode], then [Cluster.JoinNode]
//   - slow pods: [Options.PodDelay] or [Cluster.SetPodDelay], with [FixedDelay] or [SeededDelay]
//   - pods and Jobs that fail: [UnpullableImage], [CrashingImage], [HangingImage]
//   - a firewall, or the kubelet on a webhook's port: [Cluster.Firewall] with [Drop], [Refuse] or [AnswerAsKubelet]
//   - two API servers, one of them behind: [Options.Balance] and [Options.Lag]
//   - a user whom the server throttles: [Cluster.Throttle]
//   - a platform that manages kube-system: [Options.ManagedKubeSystem], with a [User] in the group [Admins]
//   - the agent in a pod, to call or to kill: [Cluster.Agent]
//   - a real Git server, which can go down: package gitserver
//   - expired, misnamed or foreign certificates: package pki, with testaddon.Options.Keys
//   - a network that fails at random: package faulty. The tests that use it take -seeds N and -first-seed N.
//     A seed fixes the draws but not the timing, so a failure may take several runs to repeat.
//
// # Real programs
//
// [Options.Programs] puts a static binary behind an image. Each container gets its own user, mount and
// network namespaces, so it runs with its manifest's arguments, paths and ports, under its ServiceAccount.
// The containers of one pod do not share a network. HTTP and TCP readiness probes are run, without their initial delay.
//
// # The stand-in for any other image
//
//   - It listens on the container's declared ports, or on all if there are none. It allows every admission
//     request, converts by changing apiVersion, and serves discovery for any aggregated API.
//   - It serves a mounted certificate (tls.crt, cert or serverCert.pem, with its key) and follows changes to it.
//   - With none, it signs its own, fills an empty Secret that it mounts, and writes its CA into each webhook or
//     APIService that points at its Services and has no injection annotation. If it has a port with "webhook"
//     in its name, the pod is not ready until that is done.
//   - When it is stopped, it responds with "Connection: close" for two seconds, so a rolling restart drops no request.
//   - A Job or init container succeeds at once, or after N seconds if its command is "sleep N". An init container
//     creates the Secrets that its pod's environment needs, if its role allows.
//
// It does none of an add-on's own work, so Prometheus objects never become ready, and Kyverno registers no webhooks.
//
// # The network
//
// Pod and Service addresses come from 198.18.0.0/15 and are only names. The API server calls webhooks, aggregated
// APIs and the node through a proxy on a Unix socket, which leads to ports on 127.0.0.1 and refuses any other address.
// Pods reach the API server, Services and each other only through the proxy in HTTP_PROXY and HTTPS_PROXY.
package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/slipway-k8s/slipway/lab/internal/agent"
	"github.com/slipway-k8s/slipway/lab/internal/egress"
	"github.com/slipway-k8s/slipway/lab/internal/kubelet"
	"github.com/slipway-k8s/slipway/lab/internal/process"
	"github.com/slipway-k8s/slipway/lab/pki"
)

// startTimeout bounds a start once the binaries exist. It is generous, for loaded machines.
const startTimeout = 3 * time.Minute

// Options shape a cluster. The zero value is a healthy one whose pods start at once.
type Options struct {
	// BinDir holds kube-apiserver, kube-controller-manager and kube-scheduler. If
	// it is empty they come from $SLIPWAY_LAB_BIN, else from the PATH, else from
	// Kubernetes' Go module.
	BinDir string
	// NoNode leaves the cluster without a node until JoinNode is called.
	NoNode bool
	// PodDelay is how long each pod takes to start.
	PodDelay PodDelay
	// ManagedKubeSystem adds an authorizer that refuses writes in kube-system, as
	// GKE Autopilot's does. It spares roles and bindings, Kubernetes' own
	// components and the cluster's Admin.
	ManagedKubeSystem bool
	// Balance, unless it is NoBalancer, runs two API servers behind one address.
	Balance Balance
	// Lag is how late the second of them learns of each change in etcd.
	Lag time.Duration
	// OneCore gives each program of the control plane one core. Where several clusters
	// share a machine, threads that look for work on other cores only waste its time.
	OneCore bool
	// Slipway is the program behind any image named slipway. If it is empty, the
	// checkout is built when the first such pod starts.
	Slipway string
	// Programs are the real programs behind some images, in place of stand-ins. They need Linux.
	Programs []Program
	// Progress is told when a binary has to be built. The default is standard error.
	Progress io.Writer
}

// Cluster is a running lab. Its methods are safe for concurrent use.
type Cluster struct {
	// Config and Kubeconfig are for Admin, whom no authorizer is asked about.
	Config     *rest.Config
	Kubeconfig string
	// Client and Dynamic use Config.
	Client  kubernetes.Interface
	Dynamic dynamic.Interface
	// Version is the API server's.
	Version *version.Version

	options  Options
	binaries binaries
	group    *process.Group
	ca       pki.CA
	port     int
	// servers are the ports of the API servers. A single one has the cluster's own.
	servers []int
	network egress.Network
	kubelet *kubelet.Kubelet
	agents  *agent.Runner
	// kubeletPort is where the node's API listens on loopback.
	kubeletPort int
	// podProxy is the URL on loopback of the HTTP proxy that pods use.
	podProxy string

	life context.Context
	end  context.CancelFunc

	restarting sync.Mutex
	apiServers []*component

	// mapper is what Apply knows of the server's kinds, or nil.
	mapper atomic.Pointer[meta.RESTMapper]

	delayMu  sync.Mutex
	podDelay PodDelay
}

// Start builds what is missing, starts a cluster and returns once it can run
// pods. The context bounds only the start: the cluster runs until Stop is called
// or this process ends.
func Start(ctx context.Context, options Options) (*Cluster, error) {
	binaries, err := findBinaries(ctx, options)
	if err != nil {
		return nil, err
	}
	group, err := process.NewGroup("slipway-lab-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{options: options, binaries: binaries, group: group, podDelay: options.PodDelay}
	// client-go would log each broken watch to the test's output.
	c.life, c.end = context.WithCancel(logr.NewContext(context.Background(), logr.Discard()))
	if err := c.start(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("starting the lab: %w", err), c.Stop())
	}
	return c, nil
}

// Build makes sure that the binaries for options exist, so that a later Start takes only seconds.
func Build(ctx context.Context, options Options) error {
	_, err := findBinaries(ctx, options)
	return err
}

func (c *Cluster) start(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for _, step := range []func(context.Context) error{
		c.makeCredentials, c.startEtcd, c.startProxy, c.startPodProxy, c.startAuthorizer, c.configureAudit, c.startBalancer,
		c.startAPIServers, c.readVersion, c.bindAdmins, c.announceSecondServer, c.startNode, c.startControllers,
	} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Stop ends every process of the cluster and removes its files. It may be called again.
func (c *Cluster) Stop() error {
	c.end()
	if c.kubelet != nil {
		c.kubelet.Wait()
	}
	return c.group.Close()
}

// Dir is the cluster's temporary folder. It holds a log for each program of the control plane.
func (c *Cluster) Dir() string { return c.group.Dir }

func (c *Cluster) path(name string) string { return filepath.Join(c.Dir(), name) }

func (c *Cluster) writeFile(name string, content []byte) error {
	return os.WriteFile(c.path(name), content, 0o600)
}
