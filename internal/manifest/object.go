// Package manifest turns bytes into objects that know their file and line.
//
// It is pure: it reads no file, reaches no cluster, and of Slipway imports only
// advice and event.
package manifest

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/slipway-k8s/slipway/internal/event"
)

// An Object is one declared Kubernetes object.
type Object struct {
	unstructured.Unstructured
	Origin Origin
	// Source is the name of the source that yielded it, or "".
	Source string
	// Release is the name of the release whose chart rendered it, or "".
	Release string
	// Generated holds the keys of a Secret or a ConfigMap whose values its source made up.
	Generated []string

	place place
}

// Clone returns a deep copy that still knows where its fields were declared.
func (o *Object) Clone() *Object {
	clone := *o
	clone.Object = runtime.DeepCopyJSON(o.Object)
	return &clone
}

// Template returns the file of a chart that `helm template` rendered the object from, or "".
func (o *Object) Template() string {
	if o.place.document == nil {
		return ""
	}
	return o.place.document.template
}

// ID returns the object's identity.
func (o *Object) ID() ID { return IDOf(&o.Unstructured) }

// An ID names an object in every version that serves it.
type ID struct {
	// Group is its API group, which is empty for the core group.
	Group string `json:"group,omitempty"`
	// Kind is its kind, such as "Deployment".
	Kind string `json:"kind"`
	// Namespace is empty for a cluster-scoped object.
	Namespace string `json:"namespace,omitempty"`
	// Name is its metadata.name.
	Name string `json:"name"`
}

// IDOf returns the identity of u.
func IDOf(u *unstructured.Unstructured) ID {
	version, err := schema.ParseGroupVersion(StringAt(u.Object, "apiVersion"))
	metadata := MapAt(u.Object, "metadata")
	id := ID{Namespace: StringAt(metadata, "namespace"), Name: StringAt(metadata, "name")}
	if err == nil {
		id.Group, id.Kind = version.Group, StringAt(u.Object, "kind")
	}
	return id
}

// IDFrom returns the identity of an object that a message names.
func IDFrom(o event.Object) ID {
	return ID{Group: o.Group, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// Object returns the object as a message names it.
func (id ID) Object() event.Object {
	return event.Object{Group: id.Group, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name}
}

// GroupKind returns the group and kind of the object.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// String returns "Kind/name", or "Kind namespace/name" for a namespaced object.
func (id ID) String() string { return id.Object().String() }

// Compare orders identities by kind, group, namespace and name.
func (id ID) Compare(other ID) int {
	return cmp.Or(
		strings.Compare(id.Kind, other.Kind), strings.Compare(id.Group, other.Group),
		strings.Compare(id.Namespace, other.Namespace), strings.Compare(id.Name, other.Name))
}

// An Origin is a place in the user's input. Line counts from 1, and is 0 when unknown.
type Origin struct {
	// File is the path or URL of the input, or "stdin".
	File string `json:"file"`
	// Line is the line in that file.
	Line int `json:"line,omitempty"`
}

// String returns "file:line".
func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return o.File + ":" + strconv.Itoa(o.Line)
}
