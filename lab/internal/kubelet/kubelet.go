// Package kubelet stands in for a node's kubelet. It runs a Go function or a
// local process for each container, and reports statuses, events and logs in a
// kubelet's words. It knows no image by name, and imports container, egress and notify.
package kubelet

import (
	"context"
	"errors"
	"net/netip"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/record"

	"github.com/slipway-k8s/slipway/lab/internal/container"
	"github.com/slipway-k8s/slipway/lab/internal/egress"
	"github.com/slipway-k8s/slipway/lab/internal/notify"
)

// Options are what a Kubelet needs of its cluster.
type Options struct {
	Config  *rest.Config
	Dir     string // for volumes
	Network *egress.Network
	Program container.Program
	Delay   func(*corev1.Pod) time.Duration // plays the image pull
}

// Kubelet runs the pods that are bound to its node.
type Kubelet struct {
	Options
	client     kubernetes.Interface
	events     record.EventRecorder
	secrets    listers.SecretLister
	configMaps listers.ConfigMapLister
	// sources fires when any Secret or ConfigMap changes.
	sources notify.Signal
	running sync.WaitGroup
	booted  time.Time

	mu     sync.Mutex
	pods   map[types.UID]*pod
	lastIP netip.Addr
}

// Start returns a kubelet that works until ctx ends. It gets pods once Register has been called.
func Start(ctx context.Context, opts Options) (*Kubelet, error) {
	client, err := kubernetes.NewForConfig(opts.Config)
	if err != nil {
		return nil, err
	}
	k := &Kubelet{Options: opts, client: client, booted: time.Now(), pods: map[types.UID]*pod{}, lastIP: netip.MustParseAddr("198.18.1.0")}
	k.events = newRecorder(ctx, client)
	return k, k.watch(ctx)
}

// Wait returns once the context given to Start has ended and all programs have returned.
func (k *Kubelet) Wait() { k.running.Wait() }

func (k *Kubelet) watch(ctx context.Context) error {
	factory := informers.NewSharedInformerFactory(k.client, 0)
	core := factory.Core().V1()
	k.secrets, k.configMaps = core.Secrets().Lister(), core.ConfigMaps().Lister()
	_, secretsErr := core.Secrets().Informer().AddEventHandler(&k.sources)
	_, configMapsErr := core.ConfigMaps().Informer().AddEventHandler(&k.sources)
	_, podsErr := core.Pods().Informer().AddEventHandler(cache.ResourceEventHandlerFuncs{
		AddFunc:    func(object any) { k.observe(ctx, object.(*corev1.Pod)) },
		DeleteFunc: k.forget,
		UpdateFunc: func(before, after any) {
			// After a broken watch, a pod and its namesake successor arrive as one update.
			if before.(*corev1.Pod).UID != after.(*corev1.Pod).UID {
				k.forget(before)
			}
			k.observe(ctx, after.(*corev1.Pod))
		},
	})
	factory.StartWithContext(ctx)
	k.running.Go(func() {
		<-ctx.Done()
		factory.Shutdown()
	})
	return errors.Join(secretsErr, configMapsErr, podsErr)
}

func (k *Kubelet) observe(ctx context.Context, object *corev1.Pod) {
	if object.Spec.NodeName != NodeName {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	p, known := k.pods[object.UID]
	if !known {
		k.lastIP = k.lastIP.Next()
		p = newPod(ctx, k, object, k.lastIP.String())
		k.pods[object.UID] = p
		k.running.Go(p.run)
	}
	if object.DeletionTimestamp != nil {
		p.terminate(time.Duration(*object.DeletionGracePeriodSeconds) * time.Second)
	}
}

func (k *Kubelet) forget(object any) {
	if tombstone, ok := object.(cache.DeletedFinalStateUnknown); ok {
		object = tombstone.Obj
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	uid := object.(*corev1.Pod).UID
	if p, known := k.pods[uid]; known {
		p.abandon()
		delete(k.pods, uid)
	}
}
