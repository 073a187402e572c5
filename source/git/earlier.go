package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-billy/v5/osfs"
	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
)

// An Earlier is another commit of a working tree, checked out in a temporary folder. It has to be closed.
type Earlier struct {
	*Checkout
	// top is the root of the working tree.
	top string
}

// CheckoutEarlier checks out a revision, such as origin/main or HEAD~2, of the working tree
// that holds dir. It fetches nothing, and changes neither the working tree nor the repository.
func CheckoutEarlier(ctx context.Context, dir, revision string) (*Earlier, error) {
	top := realPath(dir)
	for !exists(filepath.Join(top, ".git")) {
		if top == filepath.Dir(top) {
			return nil, fmt.Errorf("%s is not in a Git repository", realPath(dir))
		}
		top = filepath.Dir(top)
	}
	c, err := openClone(top)
	if err != nil {
		return nil, err
	}
	commit, err := c.commitOf(revision)
	if err != nil {
		return nil, err
	}
	checkout, err := Repo{URL: top, Ref: commit.String()}.Checkout(ctx, nil)
	if err != nil {
		return nil, err
	}
	checkout.label = revision
	return &Earlier{checkout, top}, nil
}

// commitOf resolves a branch, a tag, a commit or a name such as FETCH_HEAD, and then any ~ and ^ after it.
func (c *clone) commitOf(revision string) (*plumbing.Hash, error) {
	name, ancestry := revision, ""
	if i := strings.IndexAny(revision, "~^"); i > 0 {
		name, ancestry = revision[:i], revision[i:]
	}
	start, err := references(c.reference).resolve(name)
	if hash, found := c.reference(name); found && strings.HasSuffix(name, "_HEAD") {
		start, err = hash.String(), nil
	}
	if _, missing := errors.AsType[missingRefError](err); err != nil && !missing {
		return nil, err
	}
	if err == nil {
		if commit, err := (&gogit.Repository{Storer: c}).ResolveRevision(plumbing.Revision(start + ancestry)); err == nil {
			return commit, nil
		}
	}
	if shallow, _ := c.Shallow(); len(shallow) > 0 {
		return nil, fmt.Errorf("this clone is shallow, and has no branch, tag or commit %q: fetch it first, as with `git fetch --depth 1 origin BRANCH:refs/remotes/origin/BRANCH`, or clone with the whole history", revision)
	}
	return nil, fmt.Errorf("this clone has no branch, tag or commit %q: check the name, or run `git fetch`", revision)
}

// realPath returns an absolute path without links, as far as it exists.
func realPath(path string) string {
	path, _ = filepath.Abs(path) // without a working directory, no source can be read either
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	} else if parent := filepath.Dir(path); parent != path {
		return filepath.Join(realPath(parent), filepath.Base(path))
	}
	return path
}

// Path returns where the revision has a path or a glob of the working tree, or "" if it does not have it.
// A path that belongs to no commit, since it is outside the working tree or Git ignores it, is returned as it is.
func (e *Earlier) Path(path string) (string, error) {
	// The last name is not followed: the revision may have that link with another target.
	absolute, _ := filepath.Abs(path)
	inside, err := filepath.Rel(e.top, filepath.Join(realPath(filepath.Dir(absolute)), filepath.Base(absolute)))
	if err != nil || !filepath.IsLocal(inside) {
		if inside, err = filepath.Rel(e.top, realPath(path)); err != nil || !filepath.IsLocal(inside) {
			return path, nil
		}
	}
	for _, m := range e.missing {
		if m.affects(filepath.ToSlash(inside)) {
			return "", m.errorIn(e.label)
		}
	}
	earlier := filepath.Join(e.dir, inside)
	if matches, _ := doublestar.Glob(os.DirFS(e.dir), filepath.ToSlash(inside)); exists(earlier) || len(matches) > 0 {
		return earlier, nil
	} else if e.ignores(inside) {
		return path, nil
	}
	return "", nil
}

// Borrow takes a path in the temporary folder, and returns it from the root of the working tree. If the revision
// lacks it and Git ignores it, it links the path to the working tree's file. It reports whether it has done so.
func (e *Earlier) Borrow(path string) (name string, linked bool, _ error) {
	name, err := filepath.Rel(e.dir, path)
	if err != nil || !filepath.IsLocal(name) || exists(path) || !e.ignores(name) {
		return name, false, err
	}
	root, err := os.OpenRoot(e.dir)
	if err != nil {
		return name, false, err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return name, false, err
	}
	return name, true, root.Symlink(filepath.Join(e.top, name), name)
}

func (e *Earlier) ignores(inside string) bool {
	patterns, _ := gitignore.ReadPatterns(osfs.New(e.top), nil) // what cannot be read ignores nothing
	info, err := os.Stat(filepath.Join(e.top, inside))
	return err == nil && gitignore.NewMatcher(patterns).Match(strings.Split(filepath.ToSlash(inside), "/"), info.IsDir())
}

// Rename writes the paths of the temporary folder in a text as Git would, such as main:apps/web.yaml.
func (e *Earlier) Rename(text string) string {
	return strings.NewReplacer(e.dir+string(filepath.Separator), e.label+":", e.dir, e.label+":.").Replace(text)
}
