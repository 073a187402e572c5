package helm

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// Available is what a repository or a registry has of a chart.
type Available struct {
	// Matching is the newest version that the chart's Version or tag allows, and Latest the newest release. Either may be empty.
	Matching, Latest string
}

// Available asks for the chart's versions. It returns nil for a chart at a URL, which has no list of them.
func (c Chart) Available(ctx context.Context) (*Available, error) {
	from, err := c.locate(ctx, newRepositories())
	if err != nil || from.versions == nil {
		return nil, err
	}
	versions, err := from.versions(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", from.name, err)
	}
	var a Available
	if from.byVersion || from.version != "" {
		a.Matching, _ = pickVersion(versions, from.version) // a version may have been withdrawn
	}
	a.Latest, _ = pickVersion(versions, "") // there may be only pre-releases
	return &a, nil
}

// A Search looks for charts in the repositories of helm repo add, and in others. It is not safe for concurrent use.
type Search struct {
	// Repos are the URLs of further repositories and registries.
	Repos []string
	// Failures says why a repository could not be searched, by its URL without credentials.
	Failures map[string]error

	known *repositories
}

// Find returns the URLs of the repositories that have a version of a chart. Those of Repos come first. A URL may hold credentials.
func (s *Search) Find(ctx context.Context, name, version string) (found []string, _ error) {
	if s.known == nil {
		s.known, s.Failures = newRepositories(), map[string]error{}
	}
	added, err := s.known.added()
	if err != nil {
		return nil, err
	}
	repos := slices.Clone(s.Repos)
	for _, r := range added {
		if r != nil && !slices.Contains(repos, r.URL) {
			repos = append(repos, r.URL)
		}
	}
	for _, repo := range repos {
		if s.has(ctx, repo, name, version) {
			found = append(found, repo)
		}
	}
	return found, context.Cause(ctx)
}

func (s *Search) has(ctx context.Context, repo, name, version string) bool {
	u, err := fetch.ParseURL(repo)
	if err != nil || s.Failures[fetch.Name(u)] != nil {
		return false
	}
	if u.Scheme != "oci" { // a registry has no index, and refuses a name that it lacks
		added, _ := s.known.added() // Find has read them
		if _, err := s.known.index(ctx, added.holding(u), u.JoinPath("index.yaml")); err != nil {
			s.Failures[fetch.Name(u)] = err
			return false
		}
	}
	from, err := Chart{Ref: name, Repo: repo}.locate(ctx, s.known)
	if err != nil {
		return false
	}
	versions, _ := from.versions(ctx)
	return slices.Contains(versions, version)
}

// A Dependency is a chart in a repository or a registry that another chart depends on.
type Dependency struct {
	// Chart has the version or the range that Chart.lock or Chart.yaml asks for.
	Chart
	// Loaded is the version that a render uses.
	Loaded string
}

// Dependencies lists those of a chart in a folder, and of the folders that it depends on. It does without values that cannot be read.
func (c Chart) Dependencies(ctx context.Context, target source.Target) ([]Dependency, error) {
	values, _ := c.readValues(ctx, target)
	loaded, err := c.load(ctx, target, values.tree)
	if err != nil || loaded.dir == "" {
		return nil, err
	}
	return c.dependenciesOf(parent{Chart: loaded.Chart}), nil
}

func (c Chart) dependenciesOf(p parent) (all []Dependency) {
	for _, wanted := range p.Metadata.Dependencies {
		switch held := p.holding(wanted); {
		case held == nil:
		case wanted.Repository == "" || strings.HasPrefix(wanted.Repository, "file://"):
			all = append(all, c.dependenciesOf(parent{Chart: held})...)
		default:
			all = append(all, Dependency{c.dependency(cmp.Or(p.locked(wanted), wanted)), held.Metadata.Version})
		}
	}
	return all
}
