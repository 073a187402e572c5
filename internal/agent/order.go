package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/plan"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// An orderCache holds the needs between the bundles, and works them out again when their wiring has changed.
type orderCache struct {
	mu      sync.Mutex
	members []member
	order   plan.Order
	links   links
}

// links holds, for each bundle, the names of those that it serves an API with. It does not change.
type links map[string]map[string]bool

// with returns the links and some more.
func (l links) with(pairs [][2]string) links {
	all := links{}
	for name, others := range l {
		all[name] = maps.Clone(others)
	}
	for _, pair := range pairs {
		for i, name := range pair {
			if all[name] == nil {
				all[name] = map[string]bool{}
			}
			all[name][pair[1-i]] = true
		}
	}
	return all
}

// A member is a bundle with the outline of its objects at one time.
type member struct {
	*bundle
	outline []byte
}

// order returns what the bundles need of each other as they have been read so far.
func (t *leader) order() plan.Order {
	order, _ := t.betweenBundles()
	return order
}

// links keeps those of earlier sources, since a release that drops a webhook still has to be upgraded in step.
func (t *leader) links() links {
	_, all := t.betweenBundles()
	return all
}

func (t *leader) betweenBundles() (plan.Order, links) {
	c := &t.orderCache
	c.mu.Lock()
	defer c.mu.Unlock()
	members := t.members()
	if len(members) < 2 {
		return nil, nil
	}
	if !slices.EqualFunc(members, c.members, func(a, b member) bool { return a.bundle == b.bundle && bytes.Equal(a.outline, b.outline) }) {
		platform := platformOf(members, t.StateNamespace)
		c.order, c.links = platform.Order(), c.links.with(platform.Linked())
	}
	c.members = members
	return c.order, c.links
}

// members lists tenants last, since an object that two bundles declare counts as the first one's.
func (t *leader) members() (members []member) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, b := range t.bundles {
		m := member{bundle: b}
		if !b.Suspend {
			m.outline = b.outline
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b member) int {
		return cmp.Or(oneIf(a.Account() != "")-oneIf(b.Account() != ""), cmp.Compare(a.Name, b.Name))
	})
	return members
}

func platformOf(members []member, stateNamespace string) *plan.Platform {
	objects, defined := make([][]*manifest.Object, len(members)), &kinds.Catalog{}
	for i, m := range members {
		objects[i] = objectsOf(m.outline)
		for _, r := range plan.Defined(objects[i]) {
			defined.Add(r)
		}
	}
	planners := make([]*plan.Planner, len(members))
	for i, m := range members {
		target := plan.Target{Name: m.Name, Namespace: m.Namespace, StateNamespace: stateNamespace, Defined: defined}
		placed, err := plan.NewBundle(target, objects[i], nil)
		if err != nil { // its own run reports that
			placed = &plan.Bundle{Target: target}
		}
		options := plan.Options{ApplyOptions: m.ApplyOptions(), Operation: plan.Install, DependsOn: m.DependsOn}
		planners[i] = plan.NewPlanner(placed, state.Bundle{}, plan.NewSnapshot(time.Now(), nil, nil), options)
	}
	return plan.NewPlatform(planners...)
}

// outlineOf returns objects as JSON, without the data and the schemas, which are large and say nothing of their wiring. It changes them.
func outlineOf(objects []*manifest.Object) []byte {
	contents := make([]map[string]any, len(objects))
	for i, object := range objects {
		content := object.Object
		switch id := object.ID(); {
		case wiring.Is(id, kinds.ConfigMap):
			delete(content, "data")
			delete(content, "binaryData")
		case wiring.Is(id, kinds.Secret):
			blankValues(manifest.MapAt(content, "data"))
			blankValues(manifest.MapAt(content, "stringData"))
		case wiring.Is(id, kinds.CRD):
			for _, version := range manifest.Maps(content, "spec", "versions") {
				version["schema"] = map[string]any{"openAPIV3Schema": map[string]any{"type": "object"}}
			}
		}
		contents[i] = content
	}
	outline, _ := json.Marshal(contents) // they came from JSON
	return outline
}

// blankValues keeps of a Secret's values only whether they are empty.
func blankValues(values map[string]any) {
	for key, value := range values {
		if value != "" {
			values[key] = "AA=="
		}
	}
}

func objectsOf(outline []byte) []*manifest.Object {
	var contents []unstructured.Unstructured
	_ = json.Unmarshal(outline, &contents) // a bundle that has not been read has none
	objects := make([]*manifest.Object, len(contents))
	for i, content := range contents {
		objects[i] = &manifest.Object{Unstructured: content}
	}
	return objects
}
