// Package kube holds the terms of the Kubernetes API that need no connection:
// the addresses of objects, and the classes of the API server's errors.
//
// It may import kinds and manifest.
package kube

import (
	"net/url"
	"path"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Ref is the address of an object or, without a name, of a collection.
type Ref struct {
	kinds.Resource
	Namespace, Name, Subresource string
}

// At returns the address of one object.
func At(resource kinds.Resource, namespace, name string) Ref {
	if !resource.Namespaced {
		namespace = ""
	}
	return Ref{Resource: resource, Namespace: namespace, Name: name}
}

// In returns the address of a collection. An empty namespace means all of them.
func In(resource kinds.Resource, namespace string) Ref { return At(resource, namespace, "") }

// Sub returns the address of a subresource of r.
func (r Ref) Sub(subresource string) Ref {
	r.Subresource = subresource
	return r
}

// ID returns the identity of the object at r.
func (r Ref) ID() manifest.ID {
	return manifest.ID{Group: r.Group, Kind: r.Kind, Namespace: r.Namespace, Name: r.Name}
}

// Path returns the path of a request for r.
func (r Ref) Path() string {
	root := GroupPath(r.Group, r.Version)
	if r.Namespace != "" {
		root = path.Join(root, "namespaces", r.Namespace)
	}
	return path.Join(root, r.Plural, r.Name, r.Subresource)
}

// GroupPath returns the path at which a group version lists its resources.
func GroupPath(group, version string) string {
	if group == "" {
		return path.Join("/api", version)
	}
	return path.Join("/apis", group, version)
}

// A Filter narrows a list.
type Filter struct {
	Labels, Fields string
	// MetadataOnly leaves out everything but the objects' metadata.
	MetadataOnly bool
}

// Named returns the filter for the objects of one name.
func Named(name string) Filter {
	return Filter{Fields: fields.OneTermEqualSelector("metadata.name", name).String()}
}

// Query returns the selectors as the parameters of a request.
func (f Filter) Query() url.Values {
	query := url.Values{}
	if f.Labels != "" {
		query.Set("labelSelector", f.Labels)
	}
	if f.Fields != "" {
		query.Set("fieldSelector", f.Fields)
	}
	return query
}

// AccountUser returns the name and the groups under which a ServiceAccount makes requests.
func AccountUser(account manifest.ID) (name string, groups []string) {
	return "system:serviceaccount:" + account.Namespace + ":" + account.Name,
		[]string{"system:serviceaccounts", "system:serviceaccounts:" + account.Namespace, "system:authenticated"}
}

// Manager is the field manager of everything that a bundle declares.
const Manager = "slipway"

// V1 returns where an object of a built-in kind is that every server has in v1, such as a CRD.
func V1(id manifest.ID) Ref {
	return At(kinds.Guess(id.GroupKind().WithVersion("v1")), id.Namespace, id.Name)
}

// Guess returns where an object is, going by the usual plural of its kind.
func Guess(object *unstructured.Unstructured) Ref {
	return At(kinds.Guess(object.GroupVersionKind()), object.GetNamespace(), object.GetName())
}
