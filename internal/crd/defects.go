package crd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A Defect is a reason for the API server to refuse a CRD.
type Defect struct {
	Path, Text string
	// Rule marks a defect of a CEL rule, and Costly one that is only its cost.
	Rule, Costly bool
}

// A review collects the defects of one CRD. The server's function for the whole of a CRD would link
// gRPC and a tracing exporter into every program that uses Slipway, so this calls its parts.
type review struct {
	// env is nil if rules are not to be compiled.
	env     func() *environment.EnvSet
	defects []Defect
}

// Defects says why the API server would refuse to create a CRD. It compiles CEL rules in the
// environment that env returns, unless env is nil. Of a v1beta1 CRD it checks only names and versions.
func Defects(u *unstructured.Unstructured, env func() *environment.EnvSet) []Defect {
	d, err := read(u)
	if err != nil {
		return []Defect{{Path: "spec", Text: err.Error()}}
	}
	r := &review{env: env}
	r.names(u, d)
	if u.GetAPIVersion() != apiV1 {
		return r.defects
	}
	r.approval(u, d)
	if manifest.Field[bool](u.Object, "spec", "preserveUnknownFields") {
		r.add(field.NewPath("spec", "preserveUnknownFields"), "must be false; use x-kubernetes-preserve-unknown-fields in the schema instead")
	}
	for i, v := range d.Versions {
		detail := d.details[v.Name]
		if detail.schema == nil || !slices.ContainsFunc(d.Versions[:i], func(earlier Version) bool { return d.details[earlier.Name].equal(detail) }) {
			r.schema(field.NewPath("spec", "versions").Index(i).Child("schema", "openAPIV3Schema"), detail.schema)
		}
	}
	return r.defects
}

func (r *review) add(path *field.Path, text string) {
	r.defects = append(r.defects, Defect{Path: path.String(), Text: text})
}

func (r *review) addErrors(errs field.ErrorList) {
	for _, err := range errs {
		r.defects = append(r.defects, Defect{Path: err.Field, Text: cmp.Or(strings.TrimPrefix(strings.TrimSpace(err.Detail), "in body "), err.Type.String())})
	}
}

func (r *review) names(u *unstructured.Unstructured, d *Definition) {
	spec := field.NewPath("spec")
	if want := d.Plural + "." + d.Group; d.Name != want {
		r.add(field.NewPath("metadata", "name"), "must be "+want+", which is spec.names.plural and spec.group")
	}
	if !strings.Contains(d.Group, ".") {
		r.add(spec.Child("group"), "must be a domain with at least one dot")
	}
	label := func(path *field.Path, name string) {
		if name != "" && len(validation.IsDNS1035Label(name)) > 0 {
			r.add(path, "must be lower-case letters, digits and '-', start with a letter, and have at most 63 characters")
		}
	}
	label(spec.Child("names", "plural"), d.Plural)
	label(spec.Child("names", "singular"), manifest.Field[string](u.Object, "spec", "names", "singular"))
	for i, v := range d.Versions {
		label(spec.Child("versions").Index(i).Child("name"), v.Name)
	}
}

func (r *review) approval(u *unstructured.Unstructured, d *Definition) {
	state, reason := apihelpers.GetAPIApprovalState(u.GetAnnotations())
	if apihelpers.IsProtectedCommunityGroup(d.Group) && state != apihelpers.APIApproved && state != apihelpers.APIApprovalBypassed {
		r.add(field.NewPath("metadata", "annotations").Key(apiextensionsv1.KubeAPIApprovedAnnotation), reason)
	}
}

// schema goes in the server's order, in which each check relies on the one before.
func (r *review) schema(path *field.Path, schema object) {
	if schema == nil {
		r.add(path, "is required")
		return
	}
	decoded, err := decodeSchema(schema)
	if err != nil {
		return // a keyword has a value of the wrong type, which is not this package's to find
	}
	shape, err := structural.NewStructural(decoded)
	if err != nil {
		r.add(path, err.Error())
		return
	}
	before := len(r.defects)
	r.addErrors(structural.ValidateStructural(path, shape))
	if visit(rootNode(path, shape), r.keywords); len(r.defects) > before {
		return
	}
	if r.env != nil {
		r.rules(path, shape)
	}
	// A default is also held to the rules, so a rule that does not compile would be reported twice.
	if len(r.defects) == before {
		errs, err := defaulting.ValidateDefaults(context.Background(), path, shape, true, true)
		if r.addErrors(errs); err != nil {
			r.add(path, err.Error())
		}
	}
}

var schemaTypes = []string{"array", "boolean", "integer", "number", "object", "string"}

// keywords finds what a structural schema may still not say.
func (r *review) keywords(n node) {
	if n.Type != "" && !slices.Contains(schemaTypes, n.Type) {
		r.add(n.path.Child("type"), "must be one of "+strings.Join(schemaTypes, ", "))
	}
	if n.ValueValidation != nil && n.ValueValidation.UniqueItems {
		r.add(n.path.Child("uniqueItems"), "must not be true; use x-kubernetes-list-type: set instead")
	}
	if more := n.AdditionalProperties; more != nil && len(n.Properties) > 0 && (!more.Bool || more.Structural != nil) {
		r.add(n.path.Child("additionalProperties"), "must not be used together with properties")
	}
	switch path := n.path.Child("x-kubernetes-list-type"); {
	case n.XListType == nil:
	case n.Type != "array":
		r.add(path, "is only for type: array")
	case !slices.Contains([]string{"atomic", "set", "map"}, *n.XListType):
		r.add(path, "must be one of atomic, set, map")
	case *n.XListType == "map" && n.Items != nil:
		r.listKeys(n)
	}
}

func (r *review) listKeys(n node) {
	path := n.path.Child("x-kubernetes-list-map-keys")
	if len(n.XListMapKeys) == 0 {
		r.add(path, "is required with x-kubernetes-list-type: map")
	}
	for _, key := range n.XListMapKeys {
		property, known := n.Items.Properties[key]
		required := n.Items.ValueValidation != nil && slices.Contains(n.Items.ValueValidation.Required, key)
		if !known {
			r.add(path, fmt.Sprintf("names %s, which is no property of the items", key))
		} else if !required && property.Default.Object == nil {
			r.add(path, fmt.Sprintf("names %s, which must then be required or have a default", key))
		}
	}
}

// A node is one schema within a version's.
type node struct {
	*structural.Structural
	path *field.Path
	root bool
	// occurs is how many values it can describe in one object, if bounded.
	occurs  float64
	bounded bool
	// unkeyed is true inside a list whose items cannot be matched with their earlier selves.
	unkeyed bool
}

func rootNode(path *field.Path, s *structural.Structural) node {
	return node{Structural: s, path: path, root: true, occurs: 1, bounded: true}
}

// visit calls see for a node and for all below it, in a stable order.
func visit(n node, see func(node)) {
	see(n)
	for _, name := range slices.Sorted(maps.Keys(n.Properties)) {
		visit(n.below(new(n.Properties[name]), n.path.Child("properties").Key(name)), see)
	}
	if n.Items != nil {
		visit(n.below(n.Items, n.path.Child("items")), see)
	}
	if n.AdditionalProperties != nil && n.AdditionalProperties.Structural != nil {
		visit(n.below(n.AdditionalProperties.Structural, n.path.Child("additionalProperties")), see)
	}
}

func (n node) below(s *structural.Structural, path *field.Path) node {
	next := node{Structural: s, path: path, occurs: n.occurs, bounded: n.bounded, unkeyed: n.unkeyed}
	limits, most := cmp.Or(n.ValueValidation, &structural.ValueValidation{}), new(int64(1))
	if n.Type == "array" {
		most, next.unkeyed = limits.MaxItems, n.unkeyed || n.XListType == nil || *n.XListType != "map"
	} else if n.AdditionalProperties != nil {
		most = limits.MaxProperties
	}
	if next.bounded = next.bounded && most != nil; next.bounded {
		next.occurs *= float64(max(*most, 0))
	}
	return next
}
