package config

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// gitLabGlob is what GitLab's agent reads of a project without paths.
const gitLabGlob = "**/*.{yaml,yml,json}"

type project struct {
	ID               string        `key:"id,required"`
	Ref              projectRef    `key:"ref"`
	Paths            []projectPath `key:"paths"`
	Inclusions       []resources   `key:"resource_inclusions"`
	Exclusions       []resources   `key:"resource_exclusions"`
	DefaultNamespace string        `key:"default_namespace" pattern:"label" default:"default"`
	ReconcileTimeout string        `key:"reconcile_timeout"`
	DryRunStrategy   string        `key:"dry_run_strategy" enum:"none,client,server" default:"none"`
	Prune            bool          `key:"prune" default:"true"`
	PruneTimeout     string        `key:"prune_timeout"`
	PrunePropagation string        `key:"prune_propagation_policy"`
	InventoryPolicy  string        `key:"inventory_policy" enum:"must_match,adopt_if_no_inventory,adopt_all"`

	timeout Duration
}

type projectRef struct {
	Branch string `key:"branch,choice"`
	Tag    string `key:"tag,choice"`
	Commit string `key:"commit,choice"`
}

type projectPath struct {
	Glob string `key:"glob,required"`
}

type resources struct {
	Groups []string `key:"api_groups,required,filled"`
	Kinds  []string `key:"kinds,required,filled"`
}

func (r *resources) finish(d *decoder, keys members) { d.dropVersions(r.Groups, keys["api_groups"]) }

func (p *projectPath) finish(d *decoder, keys members) { p.Glob = d.inRepository(p.Glob, keys["glob"]) }

var projectID = regexp.MustCompile(`^\w[\w.-]*(/\w[\w.-]*)*$`)

func (p *project) finish(d *decoder, keys members) {
	switch {
	case !projectID.MatchString(p.ID) || strings.Trim(p.ID, "0123456789") == "":
		d.fail(keys["id"], "write it as GROUP/PROJECT", "id must be the project's path, by which Git finds it")
	case d.GitBase == "":
		d.fail(keys["id"], advice.Pass(advice.GitBase)+" with GitLab's address, such as https://gitlab.example.com", "the project %s cannot be found without GitLab's address", p.ID)
	}
	// To GitLab, a time-out of zero means not to wait.
	if p.timeout = Duration(DefaultTimeout); p.ReconcileTimeout != "" && !p.skipsWaiting() {
		d.value(keys["reconcile_timeout"], &p.timeout, "reconcile_timeout")
	}
	for _, key := range []string{"prune_timeout", "prune_propagation_policy"} {
		if keys[key] != nil {
			d.warn(keys[key], "ignored-key", "", "%s is ignored: objects are deleted in order, within reconcile_timeout", key)
		}
	}
	if p.DryRunStrategy != "none" {
		d.warn(keys["dry_run_strategy"], "ignored-key", "`slipway diff` shows what would change", "the project %s is suspended, since it asks for a dry run", p.ID)
	}
}

func (p *project) skipsWaiting() bool { return p.ReconcileTimeout == "0" || p.ReconcileTimeout == "0s" }

func isGitLab(root *yaml.Node) bool {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "gitops" {
			return true
		}
	}
	return false
}

// section returns one key of a mapping, and warns of the others, which are for GitLab's own agent.
func (d *decoder) section(n *yaml.Node, key string) (found *yaml.Node) {
	if n == nil || n.Kind != yaml.MappingNode {
		return nil
	}
	for _, p := range d.pairs(n) {
		switch p.key.Value {
		case key:
			found = p.value
		case "bundles", "variables", "environments":
			d.fail(p.key, "keep to one format", "a GitLab file cannot have %s", p.key.Value)
		default:
			d.warn(p.key, "ignored-key", "", "%s is ignored: only gitops.manifest_projects is read", keyName(p.key))
		}
	}
	return found
}

func (d *decoder) gitLab(root *yaml.Node) []Bundle {
	list := d.section(d.section(root, "gitops"), "manifest_projects")
	if list == nil {
		d.fail(root, "", "gitops has no manifest_projects")
		return nil
	}
	if _, err := url.Parse(d.GitBase); err != nil && strings.Contains(d.GitBase, "://") {
		d.fail(list, "", "%s is not a valid URL", advice.GitBase)
	}
	var projects []project
	d.value(list, &projects, "manifest_projects")
	bundles, taken := []Bundle{}, map[string]bool{}
	for _, p := range projects {
		b := p.bundle(d.Options)
		for n, base := 2, b.Name; taken[b.Name]; n++ {
			b.Name = fmt.Sprintf("%s-%d", base, n)
		}
		bundles, taken[b.Name] = append(bundles, b), true
	}
	return bundles
}

var notInNames = regexp.MustCompile(`[^a-z0-9]+`)

func (p *project) bundle(options Options) Bundle {
	source := Source{Git: projectURL(options.GitBase, p.ID), Ref: p.Ref.name(), Auth: options.GitAuth, Paths: []string{gitLabGlob}, Guessed: true}
	if len(p.Paths) > 0 {
		source.Paths = nil
	}
	for _, path := range p.Paths {
		source.Paths = append(source.Paths, path.Glob)
	}
	// The end of a long path says the most, and a number may have to follow.
	name := notInNames.ReplaceAllString(strings.ToLower(p.ID), "-")
	name = cmp.Or(strings.Trim(name[max(0, len(name)-56):], "-"), "project")
	b := Bundle{
		Name: name, Sources: []Source{source}, Include: kindsOf(p.Inclusions), Exclude: kindsOf(p.Exclusions), GitLab: true,
		Namespace: p.DefaultNamespace, Interval: Duration(DefaultInterval), Timeout: p.timeout, Prune: p.Prune, Wait: "all",
		Suspend: p.DryRunStrategy != "none", TakeOwnership: p.InventoryPolicy == "adopt_all",
	}
	if p.skipsWaiting() {
		b.Wait = "none"
	}
	return b
}

func (r projectRef) name() string {
	switch {
	case r.Branch != "":
		return "refs/heads/" + r.Branch
	case r.Tag != "":
		return "refs/tags/" + r.Tag
	}
	return r.Commit
}

func projectURL(base, id string) string {
	switch {
	case strings.HasSuffix(base, ":"):
	case !strings.ContainsAny(base, ":/") && strings.Contains(base, "@"):
		base += ":"
	default:
		base = strings.TrimSuffix(base, "/") + "/"
	}
	return base + strings.TrimSuffix(id, ".git") + ".git"
}

func kindsOf(list []resources) (kinds []Kinds) {
	for _, r := range list {
		kinds = append(kinds, Kinds(r))
	}
	return kinds
}
