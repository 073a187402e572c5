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
