package helm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// An index is the little that we need of a repository's index.yaml. Helm's own
// reader would bring in its plugin runtime.
type index struct {
	Entries map[string][]release `json:"entries" yaml:"entries"`
}

type release struct {
	Version string   `json:"version" yaml:"version"`
	Digest  string   `json:"digest" yaml:"digest"`
	URLs    []string `json:"urls" yaml:"urls"`
}

func (known *repositories) atURL(address string) (origin, error) {
	added, err := known.added()
	if err != nil {
		return origin{}, err
	}
	u, err := fetch.ParseURL(address)
	if err != nil {
		return origin{}, err
	}
	sum, err := fetch.SumOf(u)
	if err != nil {
		return origin{}, fmt.Errorf("%s: %w", fetch.Name(u), err)
	}
	return origin{name: fetch.Name(u), download: func(ctx context.Context, p part) ([]byte, error) {
		if p == provenanceFile {
			return added.holding(u).get(ctx, provenanceURL(u), false)
		}
		return fetch.Pin{Key: fetch.Name(u), Sum: sum}.Get(func() ([]byte, error) { return added.holding(u).get(ctx, u, true) })
	}}, nil
}

func provenanceURL(archive *url.URL) *url.URL {
	u := *archive
	if u.Path += provenanceSuffix; u.RawPath != "" {
		u.RawPath += provenanceSuffix
	}
	return &u
}

// A listing is a chart in a repository's index.
type listing struct {
	known         *repositories
	repository    *repository
	base          *url.URL
	name, version string
}

func (known *repositories) inRepository(repo, name, version string) (origin, error) {
	added, err := known.added()
	if err != nil {
		return origin{}, err
	}
	r := added.named(repo)
	if r == nil && !strings.Contains(repo, "://") {
		return origin{}, fmt.Errorf("Helm knows no repository named %q; give its URL, or run helm repo add", repo) //nolint:staticcheck // a proper name
	}
	if r != nil {
		repo = r.URL
	}
	base, err := fetch.ParseURL(repo)
	if err != nil {
		return origin{}, err
	}
	l := listing{known, cmp.Or(r, added.holding(base)), base, name, version}
	return origin{
		name:  strings.TrimSuffix(fetch.Name(base), "/") + "/" + name,
		chart: name, version: version, exact: isExact(version),
		byVersion: true, download: l.download, versions: l.versions,
	}, nil
}

// releases returns those of the chart that can be downloaded, and the version of each.
func (l listing) releases(ctx context.Context) (releases []release, versions []string, _ error) {
	i, err := l.known.index(ctx, l.repository, l.base.JoinPath("index.yaml"))
	if err != nil {
		return nil, nil, err
	}
	for _, r := range i.Entries[l.name] {
		if len(r.URLs) > 0 {
			releases, versions = append(releases, r), append(versions, r.Version)
		}
	}
	if releases == nil {
		return nil, nil, fmt.Errorf("the repository has no chart named %q", l.name)
	}
	return releases, versions, nil
}

func (l listing) versions(ctx context.Context) ([]string, error) {
	_, versions, err := l.releases(ctx)
	return versions, err
}

func (l listing) download(ctx context.Context, p part) ([]byte, error) {
	found, u, err := l.find(ctx)
	switch {
	case err != nil:
		return nil, err
	case u.Scheme == "oci":
		return pullListed(ctx, u, found.Version, p)
	case p == provenanceFile:
		return l.repository.get(ctx, provenanceURL(u), false)
	}
	sum, _ := fetch.ParseSum(found.Digest) // some indexes hold a digest of another kind
	pin := fetch.Pin{Key: fetch.Name(u)}
	if !isExact(l.version) { // the caller caches an exact one
		pin.Sum = sum
	}
	return pin.Get(func() ([]byte, error) {
		data, err := l.repository.get(ctx, u, true)
		if err != nil {
			return nil, fmt.Errorf("cannot download %s: %w", fetch.Name(u), err)
		}
		if err := sum.Check(data); err != nil {
			return nil, fmt.Errorf("the archive is not the one in the repository's index: %w", err)
		}
		return data, nil
	})
}

// find returns the release that the listing means, and the address of its archive.
func (l listing) find(ctx context.Context) (release, *url.URL, error) {
	releases, versions, err := l.releases(ctx)
	if err != nil {
		return release{}, nil, err
	}
	picked, err := pickVersion(versions, l.version)
	if err != nil {
		return release{}, nil, err
	}
	found := releases[slices.Index(versions, picked)]
	link, err := fetch.ParseURL(found.URLs[0])
	if err != nil {
		return release{}, nil, err
	}
	u := l.base.JoinPath("index.yaml").ResolveReference(link)
	if u.RawQuery == "" && !link.IsAbs() && fetch.SameServer(u, l.base) {
		u.RawQuery = l.base.RawQuery // it may hold a signature
	}
	if u.User == nil && fetch.SameServer(u, l.base) {
		u.User = l.base.User
	}
	return found, u, nil
}

func (known *repositories) index(ctx context.Context, r *repository, u *url.URL) (index, error) {
	i, fetched := known.indexes[u.String()]
	if fetched {
		return i, nil
	}
	data, err := r.get(ctx, u, false)
	if err != nil {
		return i, fmt.Errorf("cannot read the repository's index.yaml: %w", err)
	}
	decode := yaml.Unmarshal
	if json.Valid(data) { // helm repo index --json; YAML lacks some of JSON's escapes
		decode = json.Unmarshal
	}
	if decode(data, &i) != nil || i.Entries == nil {
		return i, errors.New("its index.yaml is not that of a chart repository; check the URL, and that it needs no sign-in")
	}
	known.indexes[u.String()] = i
	return i, nil
}

func pullListed(ctx context.Context, u *url.URL, version string, p part) ([]byte, error) {
	if strings.Contains(u.Path, ":") {
		version = ""
	}
	from, err := Chart{Version: version}.inRegistry(u.String())
	if err != nil {
		return nil, err
	}
	return from.download(ctx, p)
}
