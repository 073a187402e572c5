package crd

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// An Audit finds what a CRD's new schemas would do to its stored objects. It
// keeps no object, and is safe for concurrent use.
type Audit struct {
	changes []*change
	mu      sync.Mutex
}

// A change is one new schema, to be tried on the objects of one served version.
type change struct {
	listed string
	// apiVersion is that of the new schema.
	apiVersion string
	from, to   *parsed
	tally      tally
}

// NewAudit prepares an audit of replacing live with desired.
func NewAudit(live, desired *Definition) (*Audit, error) {
	a := &Audit{}
	for _, v := range desired.Versions {
		for _, listed := range versionsToCheck(live, desired, v) {
			if live.details[listed].equal(desired.details[v.Name]) {
				continue
			}
			from, err := live.details[listed].parse()
			if err != nil {
				return nil, fmt.Errorf("CustomResourceDefinition/%s: cannot use the cluster's schema of %s: %w", live.Name, listed, err)
			}
			to, err := desired.details[v.Name].parse()
			if err != nil {
				return nil, fmt.Errorf("CustomResourceDefinition/%s: cannot use the schema of %s: %w", desired.Name, v.Name, err)
			}
			apiVersion := desired.Resource(v.Name).GroupVersion().String()
			a.changes = append(a.changes, &change{listed: listed, apiVersion: apiVersion, from: from, to: to, tally: tally{}})
		}
	}
	return a, nil
}

// versionsToCheck returns the live versions whose objects have to fit the new schema of v.
func versionsToCheck(live, desired *Definition, v Version) []string {
	served := slices.DeleteFunc(live.Served(), func(name string) bool { return desired.details[name] == nil })
	var names []string
	if slices.Contains(served, v.Name) && (v.Served || v.Storage || slices.Contains(live.Stored, v.Name)) {
		names = append(names, v.Name)
	}
	if !v.Storage || len(served) == 0 || live.Converts || desired.Converts {
		return names
	}
	// With no webhook an object passes unchanged into the storage version, whose
	// schema then prunes it, whichever version it was written in.
	switch old := live.details[live.Storage()]; {
	case old.equal(desired.details[v.Name]):
	case slices.Contains(served, live.Storage()):
		names = append(names, live.Storage())
	case names == nil:
		names = served[:1]
	}
	return slices.Compact(names)
}

// Needed reports whether any schema changes in a way that could touch an object.
func (a *Audit) Needed() bool { return len(a.changes) > 0 }

// Versions returns the versions in which every object has to be passed to Add.
func (a *Audit) Versions() []string {
	var names []string
	for _, c := range a.changes {
		if !slices.Contains(names, c.listed) {
			names = append(names, c.listed)
		}
	}
	return names
}

// Add examines one object, read in one of the audit's versions. It does not change it.
func (a *Audit) Add(object *unstructured.Unstructured) {
	name := strings.TrimPrefix(object.GetNamespace()+"/"+object.GetName(), "/")
	for _, c := range a.changes {
		if c.listed == object.GroupVersionKind().Version {
			found := c.examine(object.Object)
			a.mu.Lock()
			c.tally.add(name, found)
			a.mu.Unlock()
		}
	}
}

// Report returns the harm found so far, by kind and path.
func (a *Audit) Report() []Harm {
	a.mu.Lock()
	defer a.mu.Unlock()
	all := tally{}
	for _, c := range a.changes {
		all.merge(c.tally)
	}
	return all.sorted()
}

var subscript = regexp.MustCompile(`\[[^\]]*\]`)

// examine starts from the object as the live schema has it, so that only what
// the new schema adds counts.
func (c *change) examine(o object) []finding {
	before, _ := c.from.admit(o)
	after, _ := c.to.admit(before)
	found := differences(nil, "", before, after, c.to.shape)
	after["apiVersion"] = c.apiVersion
	broken := c.to.validate(after, after)
	if len(broken) == 0 {
		return found
	}
	known := c.from.validate(before, before)
	for _, v := range broken {
		if !slices.ContainsFunc(known, func(k Violation) bool { return k.Path == v.Path && k.check == v.check }) {
			found = append(found, finding{Invalid, subscript.ReplaceAllString(v.Path, "[*]"), v.Text})
		}
	}
	return found
}

// differences appends the fields that pruning took from before and that defaulting gave to after.
func differences(found []finding, path string, before, after any, s *structural.Structural) []finding {
	switch before := before.(type) {
	case nil:
		if after != nil {
			found = append(found, finding{Defaulted, path, "gets a new default"})
		}
	case object:
		after, _ := after.(object)
		for name, value := range before {
			below, schema := descend(path, name, s)
			if _, kept := after[name]; kept {
				found = differences(found, below, value, after[name], schema)
			} else if value != nil {
				found = append(found, finding{Pruned, below, "is not in the new schema"})
			}
		}
		for name, value := range after {
			if _, had := before[name]; !had {
				below, _ := descend(path, name, s)
				found = differences(found, below, nil, value, nil)
			}
		}
	case []any:
		after, _ := after.([]any)
		if s != nil {
			s = s.Items
		}
		for i := range min(len(before), len(after)) {
			found = differences(found, path+"[*]", before[i], after[i], s)
		}
	}
	return found
}

func descend(path, name string, s *structural.Structural) (string, *structural.Structural) {
	s, isKey := child(s, name)
	if isKey {
		return path + "[*]", s
	}
	return strings.TrimPrefix(path+"."+name, "."), s
}
