package config

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/event"
)

// A File holds the configuration of each environment of a file.
type File struct {
	// Environments are in the file's order.
	Environments []Environment
	// Configs are in the same order. A file without environments has one.
	Configs []*Config
	// GitLab is true for a GitLab agent file.
	GitLab bool

	path string
}

// For returns the configuration of an environment. Only a file without environments takes "".
func (f *File) For(environment string) (*Config, []event.Cause) {
	var names []string
	for _, c := range f.Configs {
		if c.Environment == environment && c.Unset != nil {
			return nil, c.Unset
		} else if c.Environment == environment {
			return c, nil
		}
		names = append(names, c.Environment)
	}
	problem := event.Cause{ID: "bad-config", File: f.path, Fix: advice.Pass(advice.Environment) + " with one of " + strings.Join(names, ", ")}
	switch {
	case len(f.Environments) == 0:
		problem.Message, problem.Fix = "the file has no environments", "leave "+advice.Environment.String()+" out"
	case environment == "":
		problem.Message = "the file has environments, and none was chosen"
	default:
		problem.Message = "the file has no environment " + environment
	}
	return nil, []event.Cause{problem}
}

// checkContext keeps an agent from another environment's cluster. A current context that
// no environment lists is allowed, since a pod's own kubeconfig may call its cluster anything.
func (f *File) checkContext(o Options) []event.Cause {
	for _, e := range f.Environments {
		chosen, listed := e.Name == o.Environment, slices.Contains(e.Contexts, o.Context)
		if !chosen && listed || chosen && !listed && o.ContextTyped && len(e.Contexts) > 0 {
			return []event.Cause{{
				ID: "bad-config", File: f.path, Message: "the environment " + o.Environment + " does not list the context " + o.Context,
				Fix: "choose the cluster's own environment, or another context",
			}}
		}
	}
	return nil
}

// file reads the bundles once for each environment, since its variables and changes decide what they say.
func (d *decoder) file(root *yaml.Node) *File {
	var shared Config
	if root.Kind != yaml.MappingNode {
		d.fail(root, "", "the file must be a map")
		return &File{}
	}
	list, environmentList, outline := d.member(root, "bundles"), d.member(root, "environments"), root
	for key, n := range map[string]*yaml.Node{"bundles": list, "environments": environmentList} {
		if items(n) != nil {
			outline = d.with(outline, key, &yaml.Node{Kind: yaml.SequenceNode})
		}
	}
	d.value(outline, &shared, "the file")
	f, environments := &File{}, d.environments(environmentList, d.bundleNames(items(list)))
	r := resolver{decoder: d, bundles: items(list), variables: shared.Variables, declared: slices.Collect(maps.Keys(shared.Variables))}
	for _, e := range environments {
		f.Environments, r.declared = append(f.Environments, e.Environment), slices.AppendSeq(r.declared, maps.Keys(e.Variables))
	}
	if len(environments) == 0 {
		environments, r.afterRendering = []environment{{}}, slices.ContainsFunc(r.bundles, d.substitutes)
	}
	for _, e := range environments {
		f.Configs = append(f.Configs, r.config(e))
	}
	for _, n := range r.bundles { // no environment has checked a bundle that all leave out
		if !slices.ContainsFunc(environments, func(e environment) bool { return !d.leavesOut(e, d.nameOf(n)) }) {
			d.value(n, &Bundle{}, "an item of bundles")
		}
	}
	return f
}

func (d *decoder) nameOf(bundle *yaml.Node) string {
	if name := d.member(bundle, "name"); name != nil {
		return name.Value
	}
	return ""
}

func (d *decoder) substitutes(bundle *yaml.Node) (does bool) {
	n := d.member(bundle, "substitute")
	return n != nil && n.Decode(&does) == nil && does
}

// bundleNames returns the line of each bundle, and checks what they say of each other.
func (d *decoder) bundleNames(bundles []*yaml.Node) map[string]int {
	lines, needs := map[string]int{}, map[string][]*yaml.Node{}
	for _, n := range bundles {
		name := d.nameOf(n)
		if line, taken := lines[name]; taken {
			d.fail(n, "rename one of them", "the bundle %s is also listed at line %d", name, line)
		} else if patterns["label"].MatchString(name) {
			lines[name], needs[name] = n.Line, items(d.member(n, "dependsOn"))
		}
	}
	for name, list := range needs {
		for _, need := range list {
			if !d.isBundle(need, lines) {
				continue
			}
			if way := wayTo(name, need.Value, needs, map[string]bool{}); way != nil {
				d.fail(need, "remove one of these; Slipway orders objects that need each other without dependsOn", "dependsOn has a cycle: %s, %s", name, strings.Join(way, ", "))
			}
		}
	}
	return lines
}

// wayTo returns the bundles that lead from one to the goal, or nil.
func wayTo(goal, from string, needs map[string][]*yaml.Node, seen map[string]bool) []string {
	if from == goal {
		return []string{goal}
	} else if seen[from] {
		return nil
	}
	seen[from] = true
	for _, next := range needs[from] {
		if way := wayTo(goal, next.Value, needs, seen); way != nil {
			return append([]string{from}, way...)
		}
	}
	return nil
}

// isBundle notes a name that is no bundle's.
func (d *decoder) isBundle(name *yaml.Node, bundles map[string]int) bool {
	_, known := bundles[name.Value]
	if fix := "its bundles are " + strings.Join(slices.Sorted(maps.Keys(bundles)), ", "); !known && patterns["label"].MatchString(name.Value) {
		d.fail(name, fix, "the file has no bundle %s", name.Value)
	} else if !known {
		d.fail(name, fix, "this is not the name of a bundle")
	}
	return known
}
