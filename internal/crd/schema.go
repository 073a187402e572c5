package crd

import (
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	"k8s.io/apimachinery/pkg/runtime"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A parsed schema treats objects as the API server does, with the server's own code.
type parsed struct {
	props *apiextensions.JSONSchemaProps
	// shape is nil for a v1beta1 schema that has no structural form.
	shape        *structural.Structural
	keepsUnknown bool
	values       validation.SchemaValidator
	// rules compiles the CEL rules, the costliest part, on the first call.
	rules func() *cel.Validator
}

func parse(schema object, keepsUnknown bool) (*parsed, error) {
	props, err := decodeSchema(schema)
	if err != nil {
		return nil, err
	}
	p := &parsed{props: props, keepsUnknown: keepsUnknown}
	if p.values, _, err = validation.NewSchemaValidator(props); err != nil {
		return nil, err
	}
	if p.shape, err = structural.NewStructural(props); err != nil && !keepsUnknown {
		return nil, err
	}
	if !keepsUnknown {
		p.shape = p.shape.DeepCopy()
		if err := defaulting.PruneDefaults(p.shape); err != nil {
			return nil, err
		}
	}
	p.rules = sync.OnceValue(func() *cel.Validator {
		if p.shape == nil {
			return nil
		}
		return cel.NewValidator(markRules(p.shape), true, celconfig.PerCallLimit)
	})
	return p, nil
}

// admit returns a copy of o as the API server would keep it, pruned and with
// defaults, and the paths that were pruned.
func (p *parsed) admit(o object) (admitted object, pruned []string) {
	admitted = runtime.DeepCopyJSON(o)
	if !p.keepsUnknown {
		pruned = pruning.PruneWithOptions(admitted, p.shape, true, structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true})
		defaulting.PruneNonNullableNullsWithoutDefaults(admitted, p.shape)
	}
	defaulting.Default(admitted, p.shape)
	return admitted, pruned
}

// child returns the schema of an object's field, or nil, and whether the field
// is a map's key rather than a name that the schema gives.
func child(s *structural.Structural, name string) (_ *structural.Structural, isKey bool) {
	if s == nil {
		return nil, false
	}
	if property, ok := s.Properties[name]; ok {
		return &property, false
	}
	if s.AdditionalProperties != nil {
		return s.AdditionalProperties.Structural, true
	}
	return nil, false
}

// Rejected returns the paths of the object's fields that the version's schema
// would reject or prune, in order. A required field that is missing is not among them.
func (d *Definition) Rejected(version string, object map[string]any) []string {
	p := d.parsed(version)
	if p == nil {
		return nil
	}
	admitted, paths := p.admit(object)
	admitted["apiVersion"], admitted["kind"] = d.Resource(version).GroupVersion().String(), d.Kind
	for _, v := range p.validate(admitted, nil) {
		if v.Path != "" && !v.Missing() {
			paths = append(paths, v.Path)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Nulls returns the paths of the object's null fields that the server would store as null.
func (d *Definition) Nulls(version string, object map[string]any) []string {
	return manifest.DropNulls(d.AsStored(version, object), func(string) bool { return true })
}
