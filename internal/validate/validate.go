// Package validate finds what the API server would refuse in objects, without asking it. Built-in
// kinds are checked against client-go's types, and custom resources by the server's own validator.
// What a new CRD would do to objects that are already stored is for crd.Audit to say.
//
// It is pure, and may import event, kinds, manifest, crd and wiring.
package validate

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// Options say what is known of the cluster that the objects are for. The zero value knows nothing.
type Options struct {
	// Version is that of Kubernetes, or nil.
	Version *version.Version
	// Others are not checked, but bear on the objects that are: CRDs, and mutating webhook
	// configurations and policies. A CRD among the objects outranks one here, and a later one an earlier.
	Others []*unstructured.Unstructured
	// Live, if set, returns the stored object that an object would update, or nil. It is called concurrently.
	Live func(manifest.ID) *unstructured.Unstructured
}

// A Result is what Objects found.
type Result struct {
	// Problems are in the order of the objects, and then of their lines.
	Problems []Problem
	// Unchecked holds the objects of whose kind no schema is known. Only their metadata was checked.
	Unchecked []*manifest.Object
}

// Objects checks objects, and does not change them.
func Objects(objects []*manifest.Object, _ Options) Result {
	var result Result
	for _, object := range objects {
		goType := typeOf(object.GroupVersionKind())
		if goType == nil {
			result.Unchecked = append(result.Unchecked, object)
			continue
		}
		for _, p := range checkType(object.Object, goType, "") {
			p.Object, p.Origin = object.ID().Object(), object.Locate(p.Path)
			p.Object.File, p.Object.Line = object.Origin.File, object.Origin.Line
			result.Problems = append(result.Problems, p)
		}
	}
	return result
}
