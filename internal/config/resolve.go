package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/event"
	"github.com/slipway-k8s/slipway/internal/manifest"
	"github.com/slipway-k8s/slipway/internal/variables"
)

// A resolver reads a file's bundles as one environment has them.
type resolver struct {
	*decoder
	bundles   []*yaml.Node
	variables map[string]Variable
	// declared names the variables of the file and of all its environments.
	declared []string
	// afterRendering is true for a file that has substitute and no environments. Its values may be written for that pass alone.
	afterRendering bool
}

// A scope is what the decoder knows of the bundle that it is in.
type scope struct {
	rules     variables.Rules
	variables map[string]Variable
	// where names the environment in messages.
	where string
	// inAddresses and inValues are true once a variable may be used there.
	inAddresses, inValues bool
	places                []Place
	unset                 []event.Cause
}

// config leaves out a bundle that has a fault.
func (r resolver) config(e environment) *Config {
	c := &Config{Environment: e.Name, Variables: r.variables, Places: map[string][]Place{}, Lock: r.lock}
	for _, n := range r.bundles {
		if r.leavesOut(e, r.nameOf(n)) {
			continue
		}
		before := len(r.problems)
		b, s := r.bundle(n, e)
		b.DependsOn = slices.DeleteFunc(b.DependsOn, func(name string) bool { return r.leavesOut(e, name) })
		if c.Unset = append(c.Unset, s.unset...); len(r.problems) == before {
			c.Bundles = append(c.Bundles, b)
		}
		c.Places[b.Name] = s.places
	}
	return c
}

func (r resolver) bundle(n *yaml.Node, e environment) (Bundle, *scope) {
	var b Bundle
	s := r.scopeOf(n, e)
	r.scope = s
	defer func() { r.scope = nil }()
	before := len(r.problems)
	n, overrides := r.changed(n, e.changes[r.nameOf(n)])
	r.value(n, &b, "an item of bundles")
	for i, values := range overrides {
		r.value(values, &b.Sources[i].Overrides, "values")
	}
	if len(b.Variables) > 0 && !b.Substitute && !s.inAddresses && !s.inValues && len(r.problems) == before {
		r.fail(r.member(n, "variables"), "add substitute: true to replace them in manifests", "the bundle's variables are not used in any of its values or sources")
	}
	b.Lock = r.lock
	if b.Variables = nil; b.Substitute || s.inValues {
		b.Variables, b.Rules = s.variables, s.rules
	}
	return b, s
}

func (r resolver) scopeOf(bundle *yaml.Node, e environment) *scope {
	var own map[string]Variable
	if n := r.member(bundle, "variables"); n != nil && !isNull(n) {
		r.value(n, &own, "variables")
	}
	s := &scope{variables: map[string]Variable{}}
	for _, layer := range []map[string]Variable{r.variables, own, e.Variables} {
		maps.Copy(s.variables, layer)
	}
	declared := slices.AppendSeq(slices.Clone(r.declared), maps.Keys(own))
	slices.Sort(declared)
	again := r.substitutes(bundle)
	s.rules = variables.Rules{Declared: slices.Compact(declared), Strict: len(declared) > 0 && !r.afterRendering, Again: again, LeaveNumbers: again && r.afterRendering}
	if e.Name != "" {
		s.where = "in the environment " + e.Name + ", "
	}
	return s
}

// substituted returns the node of a field with the variables that its tag allows. Those of
// an address are replaced now. Those of values are only checked, since each run reads them anew.
func (d *decoder) substituted(f field, n *yaml.Node) *yaml.Node {
	if d.scope == nil || f.Tag.Get("variables") == "" {
		return n
	}
	n = expanded(n)
	for _, item := range append([]*yaml.Node{n}, n.Content...) {
		switch {
		case item.Kind != yaml.ScalarNode || !strings.Contains(item.Value, "${"):
		case f.Tag.Get("variables") == "address":
			item.Value = d.address(item)
		default:
			d.checkValues(item)
		}
	}
	return n
}

func (d *decoder) address(n *yaml.Node) string {
	s := d.scope
	s.inAddresses = true
	text, faults := variables.Scope{Lookup: func(name string) (string, bool) {
		variable, known := s.variables[name]
		if variable.From.File != "" {
			d.fail(n, "give credentials under auth", "the variable %s comes from a file and counts as secret, so it can be in values but not in a source's address", name)
			return "0", true
		}
		value, err := variable.Read()
		if err != nil {
			s.unset = append(s.unset, event.Cause{ID: "bad-variable", File: d.Path, Line: n.Line, Message: "cannot read the variable " + name + ": " + err.Error()})
			return "0", true
		}
		return value, known
	}}.Address(n.Value)
	for _, fault := range faults {
		d.fail(n, "", "%s%s", s.where, fault.Cause)
	}
	return text
}

// checkValues notes the variables that have no value. It reads none.
func (d *decoder) checkValues(n *yaml.Node) {
	s := d.scope
	if s == nil {
		return
	}
	changed, faults := variables.Scope{Rules: s.rules, Lookup: func(name string) (string, bool) {
		variable, known := s.variables[name]
		if s.inValues = true; variable.From != (Secret{}) {
			return "0", true
		}
		return variable.Text, known
	}}.Tree(expanded(n), nil)
	s.inValues = s.inValues || changed
	for _, fault := range faults {
		d.fail(&yaml.Node{Line: fault.Line}, "", "%s%s", s.where, fault.Cause)
	}
}

// expanded returns a copy of a tree with what its aliases stand for in their place.
func expanded(n *yaml.Node) *yaml.Node {
	copied := *manifest.Unalias(n)
	copied.Anchor, copied.Content = "", nil
	for _, child := range manifest.Unalias(n).Content {
		copied.Content = append(copied.Content, expanded(child))
	}
	return &copied
}
