// Package validate finds what the API server would refuse in objects, without asking it. Built-in
// kinds are checked against client-go's types, and custom resources by the server's own validator.
// What a new CRD would do to objects that are already stored is for crd.Audit to say.
//
// It is pure, and may import event, kinds, manifest, crd and wiring.
package validate

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/slipway-k8s/slipway/internal/crd"
	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/wiring"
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

// A validator is what the checks of one call share.
type validator struct {
	Options
	definitions map[schema.GroupKind]*crd.Definition
	mutators    []mutator
}

// Objects checks objects on all cores, and does not change them.
func Objects(objects []*manifest.Object, options Options) Result {
	v := &validator{Options: options, definitions: map[schema.GroupKind]*crd.Definition{}}
	for _, other := range options.Others {
		v.learn(other)
	}
	for _, object := range objects {
		v.learn(&object.Unstructured)
	}
	problems, checked := make([][]Problem, len(objects)), make([]bool, len(objects))
	manifest.InParallel(len(objects), func(i int) { problems[i], checked[i] = v.object(objects[i]) })
	result := Result{Problems: slices.Concat(problems...)}
	for i, object := range objects {
		if !checked[i] {
			result.Unchecked = append(result.Unchecked, object)
		}
	}
	return result
}

// learn notes what an object means for others.
func (v *validator) learn(u *unstructured.Unstructured) {
	switch id := manifest.IDOf(u); {
	case wiring.Is(id, kinds.CRD):
		if d, err := crd.Read(u); err == nil {
			v.definitions[d.GroupKind()] = d
		}
	case Mutates(id):
		v.mutators = append(v.mutators, mutatorsOf(u)...)
	}
}

// object returns an object's problems, and whether its schema is known.
func (v *validator) object(o *manifest.Object) (problems []Problem, checked bool) {
	var live *unstructured.Unstructured
	if v.Live != nil {
		if live = v.Live(o.ID()); live != nil && live.GetAPIVersion() != o.GetAPIVersion() {
			live = nil
		}
	}
	if problems, checked = v.check(&o.Unstructured, live); len(problems) == 0 {
		return nil, checked
	}
	if live != nil {
		problems = v.asUpdate(problems, &o.Unstructured, live)
	}
	v.doubtRepairable(problems, o)
	return locate(problems, o), checked
}

// check takes an object as it stands. The stored one, which may be nil, only serves rules that use oldSelf.
func (v *validator) check(u, stored *unstructured.Unstructured) (problems []Problem, checked bool) {
	gvk := u.GroupVersionKind()
	if d := v.definitions[gvk.GroupKind()]; d != nil {
		problems, checked = customResource(u, stored, d)
		return slices.Concat(problems, v.foreignMetadata(u, true)), checked
	}
	if builtinTypes()[gvk] != nil || kinds.Builtin(gvk.Group) {
		return v.builtin(u)
	}
	return slices.Concat(v.mistypedKind(gvk), v.foreignMetadata(u, false)), false
}

// builtin checks an object of one of Kubernetes' own groups.
func (v *validator) builtin(u *unstructured.Unstructured) (problems []Problem, checked bool) {
	gvk := u.GroupVersionKind()
	problems = metadata(u, slices.Contains(domainNamed, gvk.Kind))
	unserved, isUnserved := Unserved(gvk, v.Version)
	if isUnserved {
		problems = append(problems, unserved)
	}
	goType := builtinTypes()[gvk]
	if goType == nil {
		return problems, isUnserved && unserved.Fault()
	}
	problems = slices.Concat(problems, v.doubtIfDropped(v.doubtIfNewer(checkType(u.Object, goType, ""))), TooOld(u, v.Version))
	switch {
	case slices.ContainsFunc(problems, func(p Problem) bool { return p.ID == WrongType }):
		// What follows reads the object's fields, and would take one of the wrong type for missing.
	case gvk.GroupKind() == kinds.CRD.GroupKind():
		problems = append(problems, v.doubtIfNewer(v.definition(u))...)
	case gvk.Group == kinds.Validating.Group:
		problems = append(problems, v.doubtIfNewer(v.expressions(u))...)
	}
	return problems, true
}

// maxLocated keeps a huge object from taking quadratic time, as each line is found by a scan. Further problems get the object's line.
const maxLocated = 200

// locate gives problems their object and their lines, and sorts them by those.
func locate(problems []Problem, o *manifest.Object) []Problem {
	object := o.ID().Object()
	object.File, object.Line = o.Origin.File, o.Origin.Line
	slices.SortFunc(problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Predicate, b.Predicate))
	})
	problems = slices.Compact(problems)
	for i := range problems {
		if problems[i].Object, problems[i].Origin = object, o.Origin; i < maxLocated {
			problems[i].Origin = o.Locate(problems[i].Path)
		}
	}
	slices.SortStableFunc(problems, func(a, b Problem) int { return cmp.Compare(a.Origin.Line, b.Origin.Line) })
	return problems
}
