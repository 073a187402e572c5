// Package backup writes the objects that are about to be deleted to a file
// that an apply restores, and the journal from which a repair is undone.
// docs/state.md and docs/repair.md describe the formats.
//
// It may import manifest.
package backup

import (
	"fmt"
	"maps"
	"os"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/slipway-k8s/slipway/internal/manifest"
)

const header = manifest.BackupMark + `1. It may hold Secrets.
# Restore it with: slipway apply restore -f FILE
`

// A File is a backup that is being written. It is safe for concurrent use.
type File struct {
	appender
	added map[manifest.ID]state
}

// A state tells a repeat of an object from a later version of it, or from its form in another API version.
type state struct {
	uid                         types.UID
	resourceVersion, apiVersion string
}

// Create starts a backup that only its owner can read. The file must not exist.
func Create(path string) (*File, error) {
	f := &File{added: map[manifest.ID]state{}}
	if err := f.create(path, []byte(header)); err != nil {
		return nil, err
	}
	return f, nil
}

// Path returns the name that the file was created with.
func (f *File) Path() string { return f.path }

// Add returns once the objects are on the disk. It does not change them. After
// an error none of them counts as saved, and the file holds what it held before.
//
// An object is restored as it was first added. If it has changed by the next
// time, or comes in another API version, the later one is kept as a comment.
func (f *File) Add(objects ...*unstructured.Unstructured) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return f.failed(os.ErrClosed)
	}
	var b batch
	added := map[manifest.ID]state{}
	for _, object := range objects {
		id, now := manifest.IDOf(object), state{object.GetUID(), object.GetResourceVersion(), object.GetAPIVersion()}
		before, repeat := added[id]
		if !repeat {
			before, repeat = f.added[id]
		}
		if repeat && before == now {
			continue
		}
		if err := b.add(restorable(object), repeat); err != nil {
			return f.failed(fmt.Errorf("%s: %w", id, err))
		}
		added[id] = now
	}
	if len(added) == 0 {
		return nil
	}
	// The batch is written as comments, and then over itself as documents.
	if err := f.append(b.hidden, b.revealed()); err != nil {
		return err
	}
	maps.Copy(f.added, added)
	return nil
}

// Close removes the file if nothing was added. It may be called again.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		return nil
	}
	err := f.close()
	if !f.empty() {
		// If this fails the backup is whole all the same, only harder to read.
		_ = reformat(f.path)
	}
	return err
}
