// Package kinds knows which kinds of object a cluster serves, and where.
//
// It is pure, and imports no other package of Slipway.
package kinds

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// A Resource is one kind in one version.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	// ReadOnly marks resources whose objects cannot be listed and deleted, such
	// as reviews and metrics. They store nothing.
	ReadOnly bool
}

// GroupKind returns the resource's group and kind.
func (r Resource) GroupKind() schema.GroupKind { return schema.GroupKind{Group: r.Group, Kind: r.Kind} }

// GroupVersion returns the resource's group and version.
func (r Resource) GroupVersion() schema.GroupVersion {
	return schema.GroupVersion{Group: r.Group, Version: r.Version}
}

// String returns the name that kubectl and RBAC use, such as "deployments.apps".
func (r Resource) String() string {
	return schema.GroupResource{Group: r.Group, Resource: r.Plural}.String()
}

// A Catalog lists resources. The zero value is empty.
type Catalog struct {
	versions map[schema.GroupKind][]Resource
	// Undiscovered holds the group versions that are registered but did not
	// answer. Their kinds are unknown, which is not the same as absent.
	Undiscovered map[schema.GroupVersion]bool
}

// Add lists a resource. The first version added for a kind is the preferred one.
func (c *Catalog) Add(r Resource) {
	if c.versions == nil {
		c.versions = map[schema.GroupKind][]Resource{}
	}
	if _, ok := c.Find(r.GroupVersion().WithKind(r.Kind)); !ok {
		c.versions[r.GroupKind()] = append(slices.Clip(c.versions[r.GroupKind()]), r)
	}
}

// Clone returns a catalog that can be added to without changing c.
func (c *Catalog) Clone() *Catalog {
	return &Catalog{versions: maps.Clone(c.versions), Undiscovered: c.Undiscovered}
}

// Find returns the resource of a kind in one version.
func (c *Catalog) Find(gvk schema.GroupVersionKind) (Resource, bool) {
	for _, r := range c.versions[gvk.GroupKind()] {
		if r.Version == gvk.Version {
			return r, true
		}
	}
	return Resource{}, false
}

// Preferred returns the resource of a kind in its preferred version.
func (c *Catalog) Preferred(gk schema.GroupKind) (Resource, bool) {
	if versions := c.versions[gk]; len(versions) > 0 {
		return versions[0], true
	}
	return Resource{}, false
}

// Versions returns every version of a kind, the preferred one first.
func (c *Catalog) Versions(gk schema.GroupKind) []Resource { return c.versions[gk] }

// All returns the preferred version of every kind, by group and kind.
func (c *Catalog) All() []Resource {
	all := make([]Resource, 0, len(c.versions))
	for _, versions := range c.versions {
		all = append(all, versions[0])
	}
	slices.SortFunc(all, func(a, b Resource) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Kind, b.Kind))
	})
	return all
}

// Silent reports whether a version of the group is registered but did not answer.
func (c *Catalog) Silent(group string) bool {
	for gv := range c.Undiscovered {
		if gv.Group == group {
			return true
		}
	}
	return false
}

// Served returns the resource through which a kind can be read: in a version, if that is served.
func (c *Catalog) Served(gk schema.GroupKind, version string) (Resource, bool) {
	if r, ok := c.Find(gk.WithVersion(version)); ok {
		return r, true
	}
	return c.Preferred(gk)
}
