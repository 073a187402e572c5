package cluster

import (
	"context"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/flowcontrol"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"

	"github.com/slipway-k8s/slipway/internal/kube"
)

// errWatchFailed stands for every failure towards the reflector, which would retry some without a word.
var errWatchFailed = errors.New("the watch broke off")

// watchHandlers are told what a reflector does, one at a time.
type watchHandlers struct {
	// list returns the version to watch from.
	list    func(context.Context) (string, error)
	opened  func()
	changed func(object any, deleted bool)
	// lost says that changes go unseen until after the next list.
	lost func(error)
}

// listAndWatch runs client-go's reflector on a collection until ctx ends.
func (c *Client) listAndWatch(ctx context.Context, ref kube.Ref, filter kube.Filter, on watchHandlers) {
	ctx = klog.NewContext(ctx, klog.Logger{})
	// The reflector opens a watch again at once, also where a proxy cuts every one short.
	reopening := flowcontrol.NewTokenBucketRateLimiter(1, 10)
	backoff := wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 10, Cap: 3 * time.Second}.DelayWithReset(clock.RealClock{}, time.Minute)
	forbidden := wait.Backoff{Duration: time.Second, Factor: 2, Steps: 10, Cap: 30 * time.Second}
	for {
		failure := errWatchFailed
		source := listThenWatch{&cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
				version, err := on.list(ctx)
				if err != nil {
					failure = err
					return nil, errWatchFailed
				}
				return &metav1.List{ListMeta: metav1.ListMeta{ResourceVersion: version}}, nil
			},
			WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
				_ = reopening.Wait(ctx) // if ctx has ended, the watch fails
				w, err := c.watch(ctx, ref, filter, options, func(err error) { failure = err })
				if err != nil {
					failure = err
					return nil, errWatchFailed
				}
				on.opened()
				return w, nil
			},
		}}
		_ = cache.NewNamedReflector(ref.Plural, source, nil, eventStore(on.changed), 0).ListAndWatchWithContext(ctx)
		if ctx.Err() != nil {
			return
		}
		on.lost(failure)
		pause := max(backoff(), askedDelay(failure))
		if kube.Is(failure, kube.Forbidden) {
			pause = forbidden.Step()
		}
		if Pause(ctx, pause) != nil {
			return
		}
	}
}

// listThenWatch keeps the reflector from asking for a streaming list, which older servers refuse.
type listThenWatch struct{ *cache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }

// An eventStore is a reflector's store that keeps nothing, and passes each event on.
type eventStore func(object any, deleted bool)

func (s eventStore) Add(object any) error      { s(object, false); return nil }
func (s eventStore) Update(object any) error   { s(object, false); return nil }
func (s eventStore) Delete(object any) error   { s(object, true); return nil }
func (eventStore) Replace([]any, string) error { return nil }
func (eventStore) Resync() error               { return nil }
