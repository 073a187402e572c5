package agent

import (
	"context"
	"fmt"
	"hash/fnv"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

var everything = kinds.Resource{Group: "*", Plural: "*"}

// watches follows the metadata of the objects that bear a bundle's label, with
// one watch for each kind however many bundles use it. A ServiceAccount has its own.
type watches struct {
	ctx context.Context
	// everywhere is true if the agent may watch all namespaces at once.
	everywhere bool
	notify     func(bundle string)

	mu   sync.Mutex
	open map[scope]*watch
}

// A scope is a collection, as someone sees it.
type scope struct {
	account    string
	collection kube.Ref
}

func (ws *watches) scopeOf(account string, ref kube.Ref) scope {
	if account == "" && ws.everywhere {
		ref.Namespace = ""
	}
	return scope{account, kube.In(ref.Resource, ref.Namespace)}
}

// hold returns the watch of a scope, and keeps it open for a cache until that releases it.
func (ws *watches) hold(s scope, user *objectCache) *watch {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[s]
	if w == nil {
		ctx, stop := context.WithCancel(ws.ctx)
		w = &watch{stop: stop, notify: ws.notify, users: map[*objectCache]bool{}}
		ws.open[s] = w
		go user.client.Track(ctx, s.collection, kube.Filter{Labels: manifest.BundleLabel}, w)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.users[user] = true
	return w
}

func (ws *watches) release(s scope, user *objectCache) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	w := ws.open[s]
	w.mu.Lock()
	defer w.mu.Unlock()
	if delete(w.users, user); len(w.users) == 0 {
		w.stop()
		delete(ws.open, s)
	}
}

// A watch holds the last metadata of each object in a scope.
type watch struct {
	stop   context.CancelFunc
	notify func(bundle string)

	mu    sync.Mutex
	users map[*objectCache]bool
	// objects is nil while changes go unseen, which err and lost then explain and date.
	objects map[types.NamespacedName]observed
	version string
	err     error
	lost    time.Time
}

// observed is what is kept of an object's metadata. The zero value is an object that is not there.
type observed struct {
	version, bundle string
	// shape stays the same when only the status changes. It is 0 for a kind that cannot tell.
	shape uint64
}

func observedOf(m cluster.Metadata) observed {
	s := observed{version: m.ResourceVersion, bundle: m.Labels[manifest.BundleLabel]}
	if m.Generation > 0 {
		sum := fnv.New64a()
		fmt.Fprintf(sum, "%s %d %t %q %q", m.UID, m.Generation, m.DeletionTimestamp == nil, m.Labels, m.Annotations)
		s.shape = sum.Sum64()
	}
	return s
}

func (w *watch) Listed(objects []cluster.Metadata, version string) {
	table := make(map[types.NamespacedName]observed, len(objects))
	for _, m := range objects {
		table[types.NamespacedName{Namespace: m.Namespace, Name: m.Name}] = observedOf(m)
	}
	w.update(func() { w.objects, w.version, w.err = table, version, nil })
}

// Lost leaves a kind that is not served as it was listed: empty.
func (w *watch) Lost(err error) {
	w.update(func() {
		if w.version == "" && kube.Absent(err) {
			return
		}
		if w.err == nil {
			w.lost = time.Now()
		}
		w.objects, w.err = nil, err
	})
}

func (w *watch) update(change func()) {
	w.mu.Lock()
	change()
	var users []string
	for user := range w.users {
		users = append(users, user.bundle)
	}
	w.mu.Unlock()
	for _, bundle := range users {
		w.notify(bundle)
	}
}

func (w *watch) Changed(m cluster.Metadata, deleted bool) {
	key, now := types.NamespacedName{Namespace: m.Namespace, Name: m.Name}, observedOf(m)
	w.mu.Lock()
	before := w.objects[key]
	if w.objects[key], w.version = now, m.ResourceVersion; deleted {
		delete(w.objects, key)
	}
	w.mu.Unlock()
	if w.notify(now.bundle); before.bundle != now.bundle {
		w.notify(before.bundle)
	}
	if m.Annotations[manifest.UsersAnnotation] != "" {
		w.update(func() {}) // the other users of a shared CRD hear of it too
	}
}

// look returns an object's metadata, and false unless the watch has got as far as a version.
func (w *watch) look(ref kube.Ref, version string) (observed, bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.objects[types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}], w.objects != nil && !older(w.version, version)
}

// older is false where versions are not numbers, as an aggregated API's need not be.
func older(a, b string) bool {
	order, err := resourceversion.CompareResourceVersion(a, b)
	return err == nil && order < 0
}

// failure returns why the watch has not worked for a while, or nil.
func (w *watch) failure() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !kube.Is(w.err, kube.Forbidden) && time.Since(w.lost) < time.Minute {
		return nil
	}
	return w.err
}
