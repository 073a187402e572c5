// Package probe asks webhooks and aggregated APIs whether they answer, with dry-runs.
//
// It may import cluster, crd, kube, kinds, manifest, webhook and wiring.
package probe

import (
	"context"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/kube"
	"github.com/slipway-k8s/slipway/internal/memo"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// Successes is how many answers in a row prove something where the API
// servers are not counted. Each of them loads registrations in its own time.
const Successes = 3

// A Prober asks the API server whether endpoints answer. It is safe for concurrent use.
type Prober struct {
	client *cluster.Client
	world  *wiring.World
	home   string

	definitions memo.Map[string, *crd.Definition]

	mu         sync.Mutex
	namespaces map[string]labels.Set
}

// NewProber returns a prober that takes example objects, CRDs and its catalog
// from a world. Probes that can be in any namespace are in home. The labels of
// namespaces that are known to exist spare requests, and may be nil.
func NewProber(client *cluster.Client, world *wiring.World, home string, namespaces map[string]map[string]string) *Prober {
	p := &Prober{client: client, world: world, home: home, namespaces: map[string]labels.Set{}}
	for name := range namespaces {
		p.namespaces[name] = world.NamespaceLabels(name)
	}
	return p
}

// Definition returns the CRD of a resource, from the world or else the
// cluster. It is nil if there is none, or the caller may not read it.
func (p *Prober) Definition(ctx context.Context, r kinds.Resource) (*crd.Definition, error) {
	if definition := p.world.Definition(r.GroupKind()); definition != nil || kinds.Builtin(r.Group) {
		return definition, nil
	}
	return p.definitions.Get(r.String(), memo.Forever, func() (*crd.Definition, error) {
		object, err := p.client.Get(context.WithoutCancel(ctx), kube.At(kinds.CRD, "", r.String()))
		if kube.Is(err, kube.Forbidden, kube.Denied) {
			return nil, nil
		} else if object == nil {
			return nil, err
		}
		definition, _ := crd.Read(object)
		return definition, nil
	})
}

// Conditions returns the conditions that make an object of a resource ready.
// After an error they are not known, and no verdict on such an object holds.
func (p *Prober) Conditions(ctx context.Context, r kinds.Resource) ([]string, error) {
	definition, err := p.Definition(ctx, r)
	if definition == nil {
		return nil, err
	}
	return definition.ReadyConditions(r.Version), nil
}

// namespaceLabels returns nil for a namespace in which nothing can be created.
func (p *Prober) namespaceLabels(ctx context.Context, name string) labels.Set {
	p.mu.Lock()
	set := p.namespaces[name]
	p.mu.Unlock()
	if set != nil || name == "" {
		return set
	}
	namespace, err := p.client.Get(ctx, kube.At(kinds.Namespace, "", name))
	switch {
	case kube.Is(err, kube.Forbidden):
		set = p.world.NamespaceLabels(name)
	case !usable(namespace):
		return nil
	default:
		set = labels.Merge(p.world.NamespaceLabels(name), namespace.GetLabels())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.namespaces[name] = set
	return set
}

func usable(object *unstructured.Unstructured) bool {
	return object != nil && object.GetDeletionTimestamp() == nil
}
