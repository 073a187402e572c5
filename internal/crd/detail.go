package crd

import (
	"regexp"
	"slices"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// A detail holds what only some runs need to know about one version.
type detail struct {
	// schema is the version's openAPIV3Schema, or nil.
	schema object
	// keepsUnknown is spec.preserveUnknownFields, which switches pruning off.
	keepsUnknown bool
	columnPaths  []string
	hasStatus    bool
	// parse returns the parsed schema, which is made on the first call.
	parse func() (*parsed, error)
}

// newDetail reads one entry of spec.versions. In v1beta1 the schema and the
// columns may stand at the top of the spec instead, for all versions.
func newDetail(spec, entry object, beta bool) *detail {
	d := &detail{
		schema:       manifest.Field[object](entry, "schema", "openAPIV3Schema"),
		keepsUnknown: manifest.Field[bool](spec, "preserveUnknownFields"),
	}
	d.hasStatus = manifest.Field[object](entry, "subresources", "status") != nil || manifest.Field[object](spec, "subresources", "status") != nil
	columns, pathKey := manifest.Items[object](entry, "additionalPrinterColumns"), "jsonPath"
	if beta {
		pathKey = "JSONPath"
		d.keepsUnknown = d.keepsUnknown || spec["preserveUnknownFields"] == nil
		if d.schema == nil {
			d.schema = manifest.Field[object](spec, "validation", "openAPIV3Schema")
		}
		if columns == nil {
			columns = manifest.Items[object](spec, "additionalPrinterColumns")
		}
	}
	for _, column := range columns {
		d.columnPaths = append(d.columnPaths, manifest.Field[string](column, pathKey))
	}
	d.parse = sync.OnceValues(func() (*parsed, error) { return parse(d.schema, d.keepsUnknown) })
	return d
}

// parsed returns a version's schema, or nil if there is none that the API server would take.
func (d *Definition) parsed(version string) *parsed {
	if detail := d.details[version]; detail != nil {
		if p, err := detail.parse(); err == nil {
			return p
		}
	}
	return nil
}

// shape returns the structural form of a version's schema, or nil.
func (d *Definition) shape(version string) *structural.Structural {
	if p := d.parsed(version); p != nil {
		return p.shape
	}
	return nil
}

// HasStatus reports whether a version has the status subresource.
func (d *Definition) HasStatus(version string) bool {
	return d.details[version] != nil && d.details[version].hasStatus
}

// conditionStatus matches a JSONPath that selects the status of one of the
// object's own conditions. A column that shows only a reason or a message does
// not say that the condition is always set.
var conditionStatus = regexp.MustCompile(`^\.status\.conditions\[\?\(\s*@\.type\s*==\s*\\?["'](\w+)\\?["']\s*\)\]\.status$`)

// readyConditions are those that every working object has True.
// Accepted and Programmed are left out: a Gateway has them only once a
// controller and a load balancer from outside its bundle have acted.
var readyConditions = []string{"Ready", "Available", "Reconciled", "Established", "Healthy", "Succeeded", "Synced"}

// ReadyConditions returns the types of the conditions that must be True for an
// object to be ready: those that a printer column selects and that mean readiness.
func (d *Definition) ReadyConditions(version string) []string {
	detail := d.details[version]
	if detail == nil {
		return nil
	}
	var types []string
	for _, path := range detail.columnPaths {
		if m := conditionStatus.FindStringSubmatch(path); m != nil && slices.Contains(readyConditions, m[1]) && !slices.Contains(types, m[1]) {
			types = append(types, m[1])
		}
	}
	return types
}
