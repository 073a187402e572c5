// Package git reads manifests, charts and kustomizations from a Git repository.
// It needs neither git nor ssh, and asks them for their settings where they are installed.
//
// It may import source. It imports neither Helm nor kustomize: see [Repo.With].
package git

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/slipway-k8s/slipway/source"
)

// A Repo is a source of the files committed to a repository.
type Repo struct {
	// URL is an https, http, ssh, git or file URL, user@host:path, or a local path.
	// HTTPS uses the credentials in the URL, or else Git's credential helpers.
	// SSH uses the agent and the user's keys, and requires a known host.
	URL string
	// Ref is a branch, a tag or a commit. Empty means the default branch.
	Ref string
	// Paths are files, directories and globs in the repository, as for
	// [source.Path]. None means all of it.
	Paths []string
	// KeyFile, if set, is the only private key that SSH offers.
	KeyFile string
}

// Read returns the manifests at r.Paths, named URL@REF//PATH.
func (r Repo) Read(ctx context.Context, target source.Target) ([]source.File, error) {
	return r.With(source.Path).Read(ctx, target)
}

// With returns a source that checks the repository out and reads each of its
// Paths through open, which is given the path in the checkout:
//
//	repo.With(kustomize.Dir)
//	repo.With(func(dir string) source.Source { return helm.Chart{Ref: dir} })
func (r Repo) With(open func(path string) source.Source) source.Source {
	return source.Func(func(ctx context.Context, target source.Target) ([]source.File, error) {
		remote, err := newRemote(r)
		if err != nil {
			return nil, err
		}
		if _, err := cleanPaths(r.Paths); err != nil {
			return nil, remote.failure(ctx, err)
		}
		c, err := r.Checkout(ctx, nil)
		if err != nil {
			return nil, err
		}
		defer func() { _ = c.Close() }()
		return c.With(r.Paths, open).Read(ctx, target)
	})
}

func cleanPaths(paths []string) ([]string, error) {
	if len(paths) == 0 {
		return []string{"."}, nil
	}
	cleaned := make([]string, len(paths))
	for i, path := range paths {
		if cleaned[i] = filepath.Clean(strings.TrimSpace(path)); !filepath.IsLocal(cleaned[i]) {
			return nil, fmt.Errorf("the path %s leads outside the repository; write it relative to the repository's root", path)
		}
	}
	return cleaned, nil
}
