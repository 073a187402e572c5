package git

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

// Tags returns the names of the repository's tags, sorted.
func (r Repo) Tags(ctx context.Context) (tags []string, _ error) {
	remote, err := newRemote(r)
	if err != nil {
		return nil, err
	}
	names, err := remote.referenceNames(ctx)
	if err != nil {
		return nil, remote.failure(ctx, err)
	}
	for _, name := range slices.Sorted(slices.Values(names)) {
		if tag, isTag := strings.CutPrefix(name, "refs/tags/"); isTag {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

func (r *remote) referenceNames(ctx context.Context) ([]string, error) {
	address, endpoint := r.rewritten(ctx)
	if endpoint.Protocol == "file" {
		return referencesOfClone(endpoint.Path)
	}
	_, advertised, err := r.list(ctx, address, endpoint)
	if err != nil {
		return nil, err
	}
	return slices.Collect(maps.Keys(advertised.References)), nil
}

func referencesOfClone(path string) (names []string, _ error) {
	c, err := openClone(path)
	if err != nil {
		return nil, err
	}
	all, err := c.IterReferences()
	if err != nil {
		return nil, err
	}
	err = all.ForEach(func(ref *plumbing.Reference) error {
		names = append(names, ref.Name().String())
		return nil
	})
	return names, err
}
