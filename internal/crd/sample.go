package crd

import (
	"cmp"
	"maps"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	"k8s.io/apimachinery/pkg/runtime"
)

type props = apiextensions.JSONSchemaProps

const (
	// maxSampleSize bounds what a schema's minimum lengths can make a sample allocate.
	maxSampleSize = 1024
	// maxAdditions bounds the search for optional fields that a rule asks for.
	maxAdditions = 300
)

// Sample returns a small object, without metadata, that the version's schema
// accepts. Where rules or patterns defeat it, it returns the nearest that it found.
//
// It has every spec and template if valid ones can be built, even where the schema asks for none. A
// defaulting webhook in Go would add ones whose required fields are empty, and so invalid.
func (d *Definition) Sample(version string) map[string]any {
	header := object{"apiVersion": d.Resource(version).GroupVersion().String(), "kind": d.Kind}
	p := d.parsed(version)
	if p == nil {
		return header
	}
	if sample, valid := sampleOf(p, header, "spec", "template"); valid {
		return sample
	}
	sample, _ := sampleOf(p, header)
	return sample
}

func sampleOf(schema *parsed, header object, wanted ...string) (_ object, valid bool) {
	s := &sampler{schema: schema, budget: maxSampleSize, wanted: wanted}
	s.root = s.object(schema.props, 0)
	maps.Copy(s.root, header)
	s.root["metadata"] = object{"name": "sample"}
	valid = s.addOptional()
	delete(s.root, "metadata")
	return s.root, valid
}

type sampler struct {
	schema *parsed
	root   object
	// wanted names optional objects that are set all the same, at any depth.
	wanted []string
	// sites are the objects inside root, to which addOptional can add fields.
	sites []site
	// budget is how many more list items and map entries may be made.
	budget int
}

type site struct {
	value  object
	schema *props
}

// value returns a value for p. Different nth give different values where the
// schema allows, for lists whose items must be distinct.
func (s *sampler) value(p *props, nth int) any {
	p = withFirstChoices(p)
	switch {
	case p.Default != nil && nth == 0:
		return runtime.DeepCopyJSONValue(*p.Default)
	case len(p.Enum) > 0:
		return runtime.DeepCopyJSONValue(p.Enum[nth%len(p.Enum)])
	case p.Type == "string":
		return sampleString(p, nth)
	case p.Type == "integer", p.Type == "number", p.XIntOrString:
		return sampleNumber(p, nth)
	case p.Type == "boolean":
		return nth%2 == 1
	case p.Type == "array":
		return s.list(p)
	}
	return s.object(p, nth)
}

func (s *sampler) list(p *props) []any {
	list, item := []any{}, &props{}
	if p.Items != nil && p.Items.Schema != nil {
		item = p.Items.Schema
	}
	for ; p.MinItems != nil && int64(len(list)) < *p.MinItems && s.budget > 0; s.budget-- {
		list = append(list, s.value(item, len(list)))
	}
	return list
}

func (s *sampler) object(p *props, nth int) object {
	p = withFirstChoices(p)
	o := object{}
	s.sites = append(s.sites, site{o, p})
	for _, name := range p.Required {
		o[name] = s.value(property(p, name), nth)
	}
	for _, name := range s.wanted {
		if field, declared := p.Properties[name]; declared && field.Type == "object" && o[name] == nil {
			o[name] = s.value(&field, nth)
		}
	}
	if p.XEmbeddedResource {
		o["apiVersion"], o["kind"] = "v1", "ConfigMap"
	}
	spare := slices.Sorted(maps.Keys(p.Properties))
	for i := 0; p.MinProperties != nil && int64(len(o)) < *p.MinProperties && s.budget > 0; i, s.budget = i+1, s.budget-1 {
		name := word(i)
		if i < len(spare) {
			name = spare[i]
		}
		if _, set := o[name]; !set {
			o[name] = s.value(property(p, name), nth)
		}
	}
	return o
}

func property(p *props, name string) *props {
	if named, ok := p.Properties[name]; ok {
		return &named
	}
	if p.AdditionalProperties != nil && p.AdditionalProperties.Schema != nil {
		return p.AdditionalProperties.Schema
	}
	return &props{}
}

// addOptional adds optional fields for as long as that leaves fewer violations, which
// satisfies rules of the kind "one of these must be set". It reports whether none is left.
func (s *sampler) addOptional() bool {
	faults, tries := s.faults(), 0
	for i := 0; i < len(s.sites) && faults > 0; i++ {
		at := s.sites[i]
		for _, name := range slices.Sorted(maps.Keys(at.schema.Properties)) {
			if _, set := at.value[name]; set || faults == 0 || tries == maxAdditions {
				continue
			}
			tries++
			sites := len(s.sites)
			at.value[name] = s.value(property(at.schema, name), 0)
			if now := s.faults(); now < faults {
				faults = now
			} else {
				delete(at.value, name)
				s.sites = s.sites[:sites]
			}
		}
	}
	return faults == 0
}

// faults weighs a violation that keeps the rules from running above any number of broken rules.
func (s *sampler) faults() int {
	admitted, _ := s.schema.admit(s.root)
	weight := 0
	for _, v := range s.schema.validate(admitted, nil) {
		if weight++; !v.Rule {
			weight += maxSampleSize
		}
	}
	return weight
}

// withFirstChoices folds every allOf, and the first branch of oneOf and anyOf, into p.
func withFirstChoices(p *props) *props {
	branches := slices.Concat(p.AllOf, p.OneOf[:min(1, len(p.OneOf))], p.AnyOf[:min(1, len(p.AnyOf))])
	if len(branches) == 0 {
		return p
	}
	folded := *p
	folded.AllOf, folded.OneOf, folded.AnyOf = nil, nil, nil
	for _, branch := range branches {
		narrow(&folded, withFirstChoices(&branch))
	}
	return &folded
}

// narrow adds by's constraints to p, without changing anything that p points to.
func narrow(p, by *props) {
	p.Type, p.Format, p.Pattern = cmp.Or(p.Type, by.Type), cmp.Or(by.Format, p.Format), cmp.Or(by.Pattern, p.Pattern)
	p.Minimum, p.Maximum = cmp.Or(by.Minimum, p.Minimum), cmp.Or(by.Maximum, p.Maximum)
	p.MinLength, p.MaxLength = cmp.Or(by.MinLength, p.MinLength), cmp.Or(by.MaxLength, p.MaxLength)
	p.MinItems, p.MinProperties = cmp.Or(by.MinItems, p.MinItems), cmp.Or(by.MinProperties, p.MinProperties)
	p.Required = slices.Concat(p.Required, by.Required)
	if len(by.Enum) > 0 {
		p.Enum, p.Default = by.Enum, nil
	}
	properties := map[string]props{}
	maps.Copy(properties, p.Properties)
	for name, constraint := range by.Properties {
		own := properties[name]
		narrow(&own, withFirstChoices(&constraint))
		properties[name] = own
	}
	p.Properties = properties
}
