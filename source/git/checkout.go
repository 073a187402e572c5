package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-git/go-git/v5/plumbing/filemode"

	"github.com/slipway-k8s/slipway/source"
)

// nowhere is the target of a link that must not be followed. Removing the link
// would let a file go missing in silence.
const nowhere = ".not-in-the-repository"

// A Checkout is one commit's files in a temporary folder, with no way out of it,
// for any number of sources to read. It is safe for concurrent use.
type Checkout struct {
	dir, label  string
	tip, commit string
	missing     []missingPath
}

// A missingPath is a path whose content is not in the repository.
type missingPath struct{ path, why string }

func checkOut(dir, label string, entries []entry) (*Checkout, error) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer func() { _ = root.Close() }()
	c := &Checkout{dir: dir, label: label}
	for _, e := range entries {
		if err := write(root, e); err != nil {
			return nil, fmt.Errorf("cannot check out %q: %w", e.Path, err)
		}
	}
	// Where a link leads depends on the others, so all must exist first.
	for _, e := range entries {
		if err := c.seal(root, e); err != nil {
			return nil, err
		}
	}
	return c, nil
}

func write(root *os.Root, e entry) error {
	if _, err := root.Lstat(e.Path); err == nil || !fs.ValidPath(e.Path) {
		return errors.New("the path is not valid, or it collides with another path on this file system (for example, by differing only in case)")
	}
	if err := root.MkdirAll(filepath.Dir(e.Path), 0o700); err != nil {
		return err
	}
	switch {
	case e.Absent:
		return root.Symlink(nowhere, e.Path)
	case e.Mode == filemode.Symlink:
		return root.Symlink(string(e.Data), e.Path)
	case e.Mode == filemode.Submodule:
		return root.Mkdir(e.Path, 0o700)
	}
	return root.WriteFile(e.Path, e.Data, 0o600)
}

func (c *Checkout) seal(root *os.Root, e entry) error {
	switch {
	case e.Absent:
		c.missing = append(c.missing, missingPath{e.Path, "this partial clone has not fetched it; check it out, or use the repository's URL"})
	case e.Mode == filemode.Submodule:
		c.missing = append(c.missing, missingPath{e.Path, "it is a submodule, which is not fetched; pass its repository as another source"})
	case e.Mode == filemode.Symlink:
		_, err := root.Stat(e.Path)
		if err == nil {
			return nil
		}
		if !errors.Is(err, fs.ErrNotExist) {
			c.missing = append(c.missing, missingPath{e.Path, "the symlink leads outside the repository or forms a loop, so it is not followed"})
		}
		return errors.Join(root.Remove(e.Path), root.Symlink(nowhere, e.Path))
	}
	return nil
}

// read refuses a path with missing content in it: objects that go missing would be pruned.
func (c *Checkout) read(ctx context.Context, path string, open func(string) source.Source, target source.Target) ([]source.File, error) {
	label := source.NameOf(ctx, c.label)
	var errs []error
	for _, m := range c.missing {
		if m.affects(filepath.ToSlash(path)) {
			errs = append(errs, m.errorIn(label))
		}
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	target.Root = c.dir
	files, err := source.Renamed(open(filepath.Join(c.dir, path)), c.rename).Read(ctx, target)
	if err == nil {
		return files, nil
	}
	errs = []error{err}
	// A kustomization may reach a missing path from elsewhere, and kustomize says which only in words.
	text := strings.ReplaceAll(err.Error(), label, "")
	for _, m := range c.missing {
		if strings.Contains(text, m.path) {
			errs = append(errs, m.errorIn(label))
		}
	}
	return files, errors.Join(errs...)
}

func (m missingPath) errorIn(label string) error {
	return fmt.Errorf("%s//%s: %s", label, m.path, m.why)
}

// affects reports whether a path or a glob leads to the missing path or through it. It
// spares what a walk would pass over: hidden folders.
func (m missingPath) affects(path string) bool {
	rest := strings.Split(m.path, "/")
	for segment := range strings.SplitSeq(path, "/") {
		if len(rest) == 0 || segment == "." || segment == "**" {
			break
		}
		if segment != rest[0] && (!doublestar.MatchUnvalidated(segment, rest[0]) || isHidden(rest[0]) && !isHidden(segment)) {
			return false
		}
		rest = rest[1:]
	}
	return !slices.ContainsFunc(rest, isHidden) || doublestar.MatchUnvalidated(path, m.path)
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

// rename puts the repository in place of the directory, which is about to go.
func (c *Checkout) rename(text string) string {
	return strings.NewReplacer(c.dir+string(filepath.Separator), c.label+"//", c.dir, c.label).Replace(text)
}
