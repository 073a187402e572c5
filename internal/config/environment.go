package config

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

// An Environment is a group of clusters that get the same bundles.
type Environment struct {
	Name      string              `key:"name,required" pattern:"label" doc:"The environment's name, by which a command or the agent selects it."`
	Contexts  []string            `key:"contexts" doc:"The kubeconfig contexts of its clusters. Commands write only to these. The agent does not need them."`
	Variables map[string]Variable `key:"variables" doc:"Variables that override those of the file and of its bundles."`
	Changes   []Change            `key:"bundles" doc:"What differs from the file's bundles here."`
}

// A Change is what an environment does to a bundle, or to one of its sources.
type Change struct {
	Name       string   `key:"name,required" pattern:"label" doc:"The bundle. It may be listed once for each of its releases."`
	Enabled    bool     `key:"enabled" default:"true" doc:"False leaves the bundle out."`
	Release    string   `key:"release" doc:"The release to change, in a bundle with several charts."`
	Version    string   `key:"version" doc:"The chart's version or a range."`
	SHA256     string   `key:"sha256" pattern:"sha256" doc:"The checksum of that version's archive."`
	Ref        string   `key:"ref" doc:"The branch, tag or commit of the source in Git."`
	ValueFiles []string `key:"valueFiles" doc:"Values files. They override the source's values and valueFiles."`
	Values     Values   `key:"values" doc:"Values. They override all values files."`
	Set        []string `key:"set" doc:"KEY=VALUE, after the source's own."`
}

// An environment is an Environment with the syntax of its changes, by bundle. The zero value changes nothing.
type environment struct {
	Environment
	changes map[string][]*yaml.Node
}

// environments reads the list, and checks the names in it.
func (d *decoder) environments(list *yaml.Node, bundles map[string]int) (all []environment) {
	lines, contexts := map[string]int{}, map[string]string{}
	for _, n := range items(list) {
		e := environment{changes: map[string][]*yaml.Node{}}
		if d.value(n, &e.Environment, "an item of environments"); e.Name == "" {
			continue
		}
		if line, taken := lines[e.Name]; taken {
			d.fail(n, "rename one of them", "the environment %s is also listed at line %d", e.Name, line)
			continue
		}
		lines[e.Name] = n.Line
		for _, context := range items(d.member(n, "contexts")) {
			if other, taken := contexts[context.Value]; context.Value == "" {
				d.fail(context, "", "an item of contexts is empty")
			} else if taken {
				d.fail(context, "list each cluster once", "this context is also listed in the environment %s", other)
			}
			contexts[context.Value] = e.Name
		}
		for _, change := range items(d.member(n, "bundles")) {
			if name := d.member(change, "name"); name != nil && d.isBundle(name, bundles) {
				e.changes[name.Value] = append(e.changes[name.Value], change)
			}
		}
		all = append(all, e)
	}
	return all
}

// leavesOut reports whether the environment does without a bundle.
func (d *decoder) leavesOut(e environment, bundle string) bool {
	return slices.ContainsFunc(e.changes[bundle], func(change *yaml.Node) bool {
		enabled, n := true, d.member(change, "enabled")
		return n != nil && n.Decode(&enabled) == nil && !enabled
	})
}

// changed returns the syntax of a bundle with an environment's changes in it, and the values that lie over each source's.
// Each node keeps its line, so a fault is reported where it was written.
func (d *decoder) changed(bundle *yaml.Node, changes []*yaml.Node) (_ *yaml.Node, overrides map[int]*yaml.Node) {
	list, overrides := d.member(bundle, "sources"), map[int]*yaml.Node{}
	sources := items(list)
	if len(changes) == 0 || len(sources) == 0 {
		return bundle, nil
	}
	type sourceKey struct {
		source int
		key    string
	}
	given := map[sourceKey]bool{}
	for _, change := range changes {
		for _, key := range slices.Sorted(maps.Keys(changeable)) {
			value := d.member(change, key)
			if value == nil || isNull(value) {
				continue
			}
			i := d.sourceFor(change, key, sources)
			switch {
			case i < 0:
				continue
			case given[sourceKey{i, key}]:
				d.fail(value, "remove one of them", "the environment changes %s of this source twice", key)
			case key == "values":
				overrides[i] = value
			default:
				sources[i] = d.withChange(sources[i], change, key)
			}
			given[sourceKey{i, key}] = true
		}
	}
	return d.with(bundle, "sources", &yaml.Node{Kind: yaml.SequenceNode, Line: list.Line, Content: sources}), overrides
}

// changeable holds the keys of a source that an environment may change, with the kinds of source that take each, best first.
var changeable = map[string][]string{
	"version": {"chart"}, "sha256": {"chart"}, "ref": {"git"}, "values": {"chart", "git"}, "valueFiles": {"chart", "git"}, "set": {"chart", "git"},
}

// sourceFor returns the index of the one source that a key of a change is for, or -1.
func (d *decoder) sourceFor(change *yaml.Node, key string, sources []*yaml.Node) int {
	bundle, release := d.member(change, "name"), d.member(change, "release")
	for _, kind := range changeable[key] {
		var found []int
		for i, source := range sources {
			own := d.member(source, "release")
			if own == nil {
				own = bundle
			}
			if d.member(source, kind) != nil && (release == nil || release.Value == own.Value) {
				found = append(found, i)
			}
		}
		if len(found) == 1 {
			return found[0]
		} else if len(found) > 1 {
			d.fail(d.member(change, key), "choose one with release, or use a variable in the source", "%s could be for several sources of the bundle %s", key, bundle.Value)
			return -1
		}
	}
	which := ""
	if release != nil {
		which = " with this release"
	}
	d.fail(d.member(change, key), "", "%s has no effect, since the bundle %s has no %s source%s", key, bundle.Value, changeable[key][0], which)
	return -1
}

// withChange returns a source with one key of a change. A list is added to the source's own.
func (d *decoder) withChange(source, change *yaml.Node, key string) *yaml.Node {
	value, own := d.member(change, key), d.member(source, key)
	if key == "version" && d.member(source, "sha256") != nil && d.member(change, "sha256") == nil {
		d.fail(value, "give this version's sha256 beside it", "the source has the checksum of another version")
	}
	if own != nil && own.Kind == yaml.SequenceNode && value.Kind == yaml.SequenceNode {
		value = &yaml.Node{Kind: yaml.SequenceNode, Line: value.Line, Content: slices.Concat(own.Content, value.Content)}
	}
	return d.with(source, key, value)
}

// with returns a copy of a mapping in which a key has this value.
func (d *decoder) with(mapping *yaml.Node, key string, value *yaml.Node) *yaml.Node {
	changed := &yaml.Node{Kind: yaml.MappingNode, Line: mapping.Line, Content: []*yaml.Node{{Kind: yaml.ScalarNode, Value: key, Line: value.Line}, value}}
	for _, p := range d.pairs(mapping) {
		if p.key.Value != key {
			changed.Content = append(changed.Content, p.key, p.value)
		}
	}
	return changed
}

// items returns those of a list, and none for any other node.
func items(list *yaml.Node) (all []*yaml.Node) {
	if list == nil || list.Kind != yaml.SequenceNode {
		return nil
	}
	for _, item := range list.Content {
		all = append(all, manifest.Unalias(item))
	}
	return all
}
