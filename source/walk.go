package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

func readDirectory(ctx context.Context, dir string) ([]File, error) {
	w := newWalk()
	w.directory(ctx, dir)
	return w.result(ctx, NameOf(ctx, dir)+": the directory holds no .yaml, .yml or .json file")
}

// A walk gathers files, each once however many links lead to it, and carries
// on past what it cannot read so that one run reports it all.
type walk struct {
	files []File
	errs  []error
	seen  map[visit]bool
	room  int64 // bytes left under fetch.MaxSize; negative once it is passed
}

// A visit is a real path, with the number of glob segments still to match
// there: a glob may rightly reach one folder at several of its segments.
type visit struct {
	path     string
	segments int
}

func newWalk() *walk { return &walk{seen: map[visit]bool{}, room: fetch.MaxSize} }

func (w *walk) result(ctx context.Context, whenEmpty string) ([]File, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if len(w.files) == 0 && len(w.errs) == 0 {
		return nil, errors.New(whenEmpty)
	}
	return w.files, errors.Join(w.errs...)
}

func (w *walk) directory(ctx context.Context, dir string) {
	if !w.firstVisit(ctx, dir, 0) {
		return
	}
	for _, e := range w.list(ctx, dir) {
		switch {
		case e.mode.IsDir() && !e.hidden():
			w.directory(ctx, e.path)
		case hasManifestExtension(e.name), e.name == "Kustomization": // read for the pointer to -k that it earns
			w.file(ctx, e)
		}
	}
}

// file reads regular files only: opening a pipe or a device could block for ever.
func (w *walk) file(ctx context.Context, e entry) {
	if e.err != nil {
		w.fail(ctx, e.path, fmt.Errorf("the link cannot be followed: %w", errors.Unwrap(e.err)))
		return
	}
	if !e.mode.IsRegular() || w.room < 0 || !w.firstVisit(ctx, e.path, 0) {
		return
	}
	data, err := readFile(e.path, w.room)
	if errors.Is(err, fetch.ErrTooLarge) {
		w.room = -1
	}
	if err != nil {
		w.fail(ctx, e.path, err)
		return
	}
	w.room -= int64(len(data))
	w.files = append(w.files, File{Name: NameOf(ctx, e.path), Data: data, Discovered: true})
}

func (w *walk) firstVisit(ctx context.Context, path string, segments int) bool {
	resolved, err := realPath(path)
	if err != nil {
		w.fail(ctx, path, err)
		return false
	}
	v := visit{resolved, segments}
	first := !w.seen[v]
	w.seen[v] = true
	return first
}

func realPath(path string) (string, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(abs)
}

// fail records an error once, though a glob may list a folder several times.
func (w *walk) fail(ctx context.Context, path string, err error) {
	if v := (visit{path, -1}); !w.seen[v] {
		w.seen[v] = true
		w.errs = append(w.errs, pathError(ctx, path, err))
	}
}

// An entry is a member of a directory, seen through any link.
type entry struct {
	name, path string
	mode       fs.FileMode
	err        error // why the link leads nowhere
}

func (e entry) hidden() bool { return strings.HasPrefix(e.name, ".") }

// list returns the members of dir in order of name.
func (w *walk) list(ctx context.Context, dir string) []entry {
	if ctx.Err() != nil || w.room < 0 {
		return nil
	}
	members, err := os.ReadDir(dir)
	if err != nil {
		w.fail(ctx, dir, err)
	}
	var entries []entry
	for _, m := range members {
		if !isSidecarFile(m.Name()) {
			entries = append(entries, follow(dir, m))
		}
	}
	return entries
}

func follow(dir string, m fs.DirEntry) entry {
	e := entry{name: m.Name(), path: filepath.Join(dir, m.Name()), mode: m.Type()}
	if e.mode&fs.ModeSymlink != 0 {
		var info fs.FileInfo
		if info, e.err = os.Stat(e.path); e.err == nil {
			e.mode = info.Mode()
		}
	}
	return e
}

// isSidecarFile recognises the companions that macOS and Emacs leave beside a file,
// under its extension.
func isSidecarFile(name string) bool {
	return strings.HasPrefix(name, "._") || strings.HasPrefix(name, ".#")
}

func hasManifestExtension(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name)))
}
