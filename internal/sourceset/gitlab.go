package sourceset

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/slipway-k8s/slipway/source"
	"github.com/slipway-k8s/slipway/source/git"
)

// gitLabProject passes over submodules, as GitLab's agent does. A checkout refuses a
// path with one in it, so it is asked for .git, which no commit holds.
func gitLabProject(c *git.Checkout, globs []string) source.Source {
	return c.With([]string{".git"}, func(string) source.Source {
		return source.Func(func(ctx context.Context, target source.Target) (all []source.File, err error) {
			for _, glob := range globs {
				files, failure := gitLabGlob(ctx, target, glob)
				all, err = append(all, files...), errors.Join(err, failure)
			}
			return all, err
		})
	})
}

// gitLabGlob reads a glob as GitLab's agent does: it matches files and not
// folders, and may match none while another glob of the project does.
func gitLabGlob(ctx context.Context, target source.Target, glob string) (all []source.File, _ error) {
	matches, err := doublestar.Glob(os.DirFS(target.Root), filepath.ToSlash(glob), doublestar.WithFilesOnly(), doublestar.WithNoFollow())
	errs := []error{err}
	slices.Sort(matches)
	for _, match := range matches {
		if dir := filepath.ToSlash(filepath.Dir(match)); dir != "." && strings.Contains("/"+dir, "/.") {
			continue
		}
		files, err := source.Path(filepath.Join(target.Root, match)).Read(ctx, target)
		for _, f := range files {
			f.Discovered = true
			all = append(all, f)
		}
		errs = append(errs, err)
	}
	return all, errors.Join(errs...)
}
