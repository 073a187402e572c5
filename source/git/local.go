package git

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-billy/v5"
	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/plumbing/storer"
	"github.com/go-git/go-git/v5/storage/filesystem"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
)

// A clone is a repository on this machine. Its config is not read: nothing in it
// changes what is committed, and go-git refuses many settings that git writes.
type clone struct {
	// Storage has the references.
	*filesystem.Storage
	// objects are the clone's own, and then those that it borrows.
	objects []*filesystem.Storage
}

func openClone(path string) (*clone, error) {
	dir := gitDir(inHome(path))
	if dir == "" {
		return nil, noCloneError{}
	}
	common := dir // a linked worktree has only its HEAD to itself
	if shared := pathsIn(filepath.Join(dir, "commondir"), dir); shared != nil {
		common = shared[0]
	}
	if exists(filepath.Join(common, "reftable")) {
		return nil, errors.New("the repository keeps its references in a reftable, which Slipway cannot read; use its URL, or run git refs migrate")
	}
	objects := cache.NewObjectLRUDefault()
	c := &clone{Storage: filesystem.NewStorage(dotgit.NewRepositoryFilesystem(osfs.New(dir), osfs.New(common)), objects)}
	for dirs := []string{filepath.Join(common, "objects")}; len(c.objects) < min(len(dirs), maxAlternates); {
		next := dirs[len(c.objects)]
		c.objects = append(c.objects, filesystem.NewStorage(objectFolder{osfs.New(filepath.Dir(next))}, objects))
		dirs = append(dirs, pathsIn(filepath.Join(next, "info", "alternates"), next)...)
	}
	return c, nil
}

// A noCloneError is ErrNoRepository for a local path.
type noCloneError struct{}

func (noCloneError) Error() string {
	return "there is no Git repository at this path; name the repository's root"
}
func (noCloneError) Unwrap() error { return ErrNoRepository }

// maxAlternates ends a circle of clones that borrow from each other.
const maxAlternates = 32

// gitDir returns the folder with a repository's HEAD, or "".
func gitDir(path string) string {
	linked := pathsIn(filepath.Join(path, ".git"), path) // in a worktree or a submodule, .git is a file
	for _, dir := range append(linked, filepath.Join(path, ".git"), path, path+".git") {
		if exists(filepath.Join(dir, "HEAD")) && (exists(filepath.Join(dir, "objects")) || exists(filepath.Join(dir, "commondir"))) {
			return dir
		}
	}
	return ""
}

// pathsIn returns the paths that a file lists, if there is such a file. Relative ones start at base.
func pathsIn(file, base string) (paths []string) {
	data, _ := os.ReadFile(file)
	base, _ = filepath.EvalSymlinks(base) // git wrote any .. for the real path
	for line := range strings.Lines(string(data)) {
		switch path := strings.TrimSpace(strings.TrimPrefix(line, "gitdir:")); {
		case filepath.IsAbs(path):
			paths = append(paths, filepath.Clean(path))
		case path != "" && path[0] != '#':
			paths = append(paths, filepath.Join(base, path))
		}
	}
	return paths
}

func (c *clone) reference(name string) (plumbing.Hash, bool) {
	ref, err := storer.ResolveReference(c, plumbing.ReferenceName(name))
	if err != nil || ref.Hash().IsZero() {
		return plumbing.ZeroHash, false
	}
	return ref.Hash(), true
}

// firstOf returns the answer of the first storage that has an object.
func firstOf[T any](all []*filesystem.Storage, ask func(*filesystem.Storage) (T, error)) (value T, err error) {
	for _, s := range all {
		if value, err = ask(s); !errors.Is(err, plumbing.ErrObjectNotFound) {
			break
		}
	}
	return value, err
}

func (c *clone) EncodedObject(kind plumbing.ObjectType, hash plumbing.Hash) (plumbing.EncodedObject, error) {
	return firstOf(c.objects, func(s *filesystem.Storage) (plumbing.EncodedObject, error) { return s.EncodedObject(kind, hash) })
}

func (c *clone) EncodedObjectSize(hash plumbing.Hash) (int64, error) {
	return firstOf(c.objects, func(s *filesystem.Storage) (int64, error) { return s.EncodedObjectSize(hash) })
}

// HashesWithPrefix is how go-git resolves a short hash.
func (c *clone) HashesWithPrefix(prefix []byte) (all []plumbing.Hash, _ error) {
	for _, s := range c.objects {
		hashes, err := s.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		all = append(all, hashes...)
	}
	return all, nil
}

// An objectFolder shows go-git the packs that git maintenance names loose-HASH under the
// name pack-HASH, which is the only one that it reads. It hides a pack that has no index
// yet, and the alternates, which go-git would look for in the wrong place.
type objectFolder struct{ billy.Filesystem }

func (o objectFolder) ReadDir(path string) ([]fs.FileInfo, error) {
	files, err := o.Filesystem.ReadDir(path)
	files = slices.DeleteFunc(files, func(f fs.FileInfo) bool {
		name, isPack := strings.CutSuffix(f.Name(), ".pack")
		return isPack && !exists(filepath.Join(o.Root(), path, name+".idx"))
	})
	for i, f := range files {
		if rest, ok := strings.CutPrefix(f.Name(), "loose-"); ok {
			files[i] = renamedFile{f, "pack-" + rest}
		}
	}
	return files, err
}

func (o objectFolder) Open(path string) (billy.File, error) {
	dir, name := filepath.Split(path)
	if name == "alternates" {
		return nil, fs.ErrNotExist
	}
	f, err := o.Filesystem.Open(path)
	if rest, ok := strings.CutPrefix(name, "pack-"); ok && errors.Is(err, fs.ErrNotExist) {
		return o.Filesystem.Open(dir + "loose-" + rest)
	}
	return f, err
}

type renamedFile struct {
	fs.FileInfo
	name string
}

func (f renamedFile) Name() string { return f.name }
