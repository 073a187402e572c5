// Package backup writes the objects that are about to be deleted to a file
// that an apply restores, and the journal from which a repair is undone.
// docs/state.md and docs/repair.md describe the formats.
//
// It may import manifest.
package backup

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

const header = manifest.BackupMark + `1. It may hold Secrets.
# Restore it with: slipway apply restore -f FILE
`

// A File is a backup that is being written. It is safe for concurrent use.
type File struct {
	path string

	mu    sync.Mutex
	file  *os.File // nil once closed
	size  int64
	added map[manifest.ID]state
}

// A state tells a repeat of an object from a later version of it.
type state struct {
	uid             types.UID
	resourceVersion string
}

// Create starts a backup that only its owner can read. The file must not exist.
func Create(path string) (*File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("cannot create the backup: %w", err)
	}
	f := &File{path: path, file: file, size: int64(len(header)), added: map[manifest.ID]state{}}
	if _, err := file.WriteString(header); err != nil {
		return nil, errors.Join(fmt.Errorf("cannot create the backup: %w", err), f.Close())
	}
	syncDirectory(path)
	return f, nil
}

// Path returns the name that the file was created with.
func (f *File) Path() string { return f.path }

// Add returns once the objects are on the disk. It does not change them. After
// an error none of them counts as saved, and the file holds what it held before.
//
// An object is restored as it was first added. If it has changed by the next
// time, the later version is kept as a comment.
func (f *File) Add(objects ...*unstructured.Unstructured) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.add(objects); err != nil {
		return fmt.Errorf("cannot write the backup %s: %w", f.path, err)
	}
	return nil
}

func (f *File) add(objects []*unstructured.Unstructured) error {
	if f.file == nil {
		return os.ErrClosed
	}
	var b batch
	added := map[manifest.ID]state{}
	for _, object := range objects {
		id, now := manifest.IDOf(object), state{object.GetUID(), object.GetResourceVersion()}
		before, repeat := added[id]
		if !repeat {
			before, repeat = f.added[id]
		}
		if repeat && before == now {
			continue
		}
		if err := b.add(restorable(object), repeat); err != nil {
			return fmt.Errorf("%s: %w", id, err)
		}
		added[id] = now
	}
	if err := f.append(b); err != nil {
		return errors.Join(err, f.file.Truncate(f.size))
	}
	maps.Copy(f.added, added)
	return nil
}

// append writes the batch as comments, and then over itself as documents.
func (f *File) append(b batch) error {
	if len(b.hidden) == 0 {
		return nil
	}
	for _, text := range [][]byte{b.hidden, b.revealed()} {
		if _, err := f.file.WriteAt(text, f.size); err != nil {
			return err
		}
		if err := f.file.Sync(); err != nil {
			return err
		}
	}
	f.size += int64(len(b.hidden))
	return nil
}

// Close removes the file if nothing was added. It may be called again.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	err := f.file.Close()
	if f.file = nil; len(f.added) == 0 {
		return errors.Join(err, os.Remove(f.path))
	}
	// If this fails the backup is whole all the same, only harder to read.
	_ = reformat(f.path)
	return err
}

// syncDirectory makes a new name durable, on the systems that can do so.
func syncDirectory(path string) {
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
}
