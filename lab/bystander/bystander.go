// Package bystander is the other client of a cluster: it lists and writes at a
// steady rate while a tool works, and reports what failed. It imports nothing of the lab.
package bystander

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

const (
	// FieldManager owns what a bystander writes. It never forces.
	FieldManager = "bystander"
	// Rate is the number of requests in a second, over all targets. Every second one is a write.
	Rate = 50
	// Objects is how many objects of each target are written in turn, named bystander-0 and up.
	Objects = 10

	// requestTimeout is longer than a webhook's, so that the server's error is the one reported.
	requestTimeout = 35 * time.Second
)

// Bystander is a running client.
type Bystander struct {
	client   dynamic.Interface
	targets  []Target
	stop     context.CancelFunc
	requests sync.WaitGroup
	// writing keeps the writes of one object apart, so that it is known which was the last.
	writing [][Objects]sync.Mutex

	mu     sync.Mutex
	report Report
}

// Start sends requests until Stop is called or ctx ends. A slow answer does not
// hold up the next request, as it would not with many clients.
func Start(ctx context.Context, config *rest.Config, targets ...Target) (*Bystander, error) {
	if len(targets) == 0 {
		return nil, errors.New("a bystander needs a target")
	}
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout, config.UserAgent = -1, requestTimeout, FieldManager
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	b := &Bystander{client: client, targets: targets, writing: make([][Objects]sync.Mutex, len(targets))}
	b.report.Written = map[Key]*unstructured.Unstructured{}
	ticking, stop := context.WithCancel(ctx)
	b.stop = stop
	b.requests.Go(func() { b.run(ctx, ticking.Done()) })
	return b, nil
}

// Stop waits for the requests in flight. It may be called again.
func (b *Bystander) Stop() Report {
	b.stop()
	b.requests.Wait()
	return b.report
}

// Requests counts those that have ended, so that a test can let traffic run for a while.
func (b *Bystander) Requests() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.report.Requests
}

func (b *Bystander) run(ctx context.Context, stop <-chan struct{}) {
	ticker := time.NewTicker(time.Second / Rate)
	defer ticker.Stop()
	for n := 0; ; n++ {
		target, round := n/2%len(b.targets), n/2/len(b.targets)
		if n%2 == 0 {
			b.requests.Go(func() { b.write(ctx, stop, target, round) })
		} else {
			b.requests.Go(func() { b.list(ctx, b.targets[target]) })
		}
		select {
		case <-ticker.C:
		case <-stop:
			return
		}
	}
}

func (b *Bystander) list(ctx context.Context, t Target) {
	_, err := b.client.Resource(t.Resource).Namespace(t.Namespace).List(ctx, metav1.ListOptions{})
	b.record("list "+t.Resource.Resource, err)
}

func (b *Bystander) write(ctx context.Context, stop <-chan struct{}, target, round int) {
	lock := &b.writing[target][round%Objects]
	lock.Lock()
	defer lock.Unlock()
	select {
	case <-stop:
		return // Behind slow webhooks, the writes that have queued up could take minutes.
	default:
	}
	t, name := b.targets[target], fmt.Sprint("bystander-", round%Objects)
	object := t.Object(name, int64(round+1))
	_, err := b.client.Resource(t.Resource).Namespace(t.Namespace).Apply(ctx, name, object, metav1.ApplyOptions{FieldManager: FieldManager})
	b.record("apply "+t.Resource.Resource+"/"+name, err)
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.report.Written[Key{t.Resource.GroupResource(), t.Namespace, name}] = object
	}
}

func (b *Bystander) record(request string, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.report.Requests++
	if err != nil {
		b.report.Failures = append(b.report.Failures, Failure{Time: time.Now(), Request: request, Err: err})
	}
}
