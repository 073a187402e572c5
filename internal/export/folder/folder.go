// Package folder keeps a folder equal to an export. It records the files that it
// wrote, and replaces or removes no others. It imports nothing of Slipway.
package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"

	"github.com/slipway-k8s/slipway/internal/advice"
)

const privateMode = 0o600

// A File is one file to write.
type File struct {
	// Path is relative to the folder, with slashes.
	Path    string
	Content []byte
	// Private files can be read by their owner alone.
	Private bool
	// Pinned files change their folder only by force.
	Pinned bool
}

// Changes says what a write did, by paths within the folder.
type Changes struct {
	Written, Removed []string
	// Forced holds those of them whose content was not the export's own.
	Forced []string
	// Moved holds the objects that are in another stage than before.
	Moved []Move
	// Unmanaged are manifests beside the export's files. They are left alone.
	Unmanaged []string
}

// A Move is a file that changed its folder.
type Move struct{ From, To string }

// A Conflict is something in the folder that stops the export.
type Conflict struct{ Path, Problem, Fix string }

// Conflicts is the error of a write that changed nothing.
type Conflicts []Conflict

func (c Conflicts) Error() string { return c[0].Path + " " + c[0].Problem }

// Write makes dir hold the files, and none from an earlier export. With force, it
// replaces another bundle's export and files that someone else wrote or changed.
// If it is cut short, the next call finishes the job.
func Write(dir string, owner Owner, files []File, force bool) (*Changes, error) {
	s := &survey{next: record{Format: format, Owner: owner, Files: map[string][]string{}}, force: force, current: map[string]bool{}}
	for _, f := range files {
		if !ownPath.MatchString(f.Path) || s.next.Files[f.Path] != nil {
			return nil, fmt.Errorf("%q cannot be a file of an export", f.Path)
		}
		s.next.Files[f.Path] = []string{digest(f.Content)}
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		s.root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, Conflicts{{".", "cannot be the export's folder: " + err.Error(), "choose another " + advice.OutputDir.String()}}
	}
	defer s.root.Close()
	s.readRecord()
	if len(s.conflicts) == 0 {
		err = s.check(files)
	}
	if len(s.conflicts) > 0 {
		return nil, s.conflicts
	} else if err != nil {
		return nil, err
	}
	return &s.Changes, s.write(files)
}

func (s *survey) readRecord() {
	_, err := s.stat(RecordFile)
	if len(s.conflicts) > 0 {
		return
	}
	if err == nil {
		s.old, err = readRecord(s.root.FS())
	}
	if err != nil {
		s.conflict(RecordFile, "cannot be used: "+err.Error(), "restore it, or export into an empty folder")
	} else if s.old.Format != 0 && s.old.Owner != s.next.Owner && !s.force {
		s.conflict(".", fmt.Sprintf("holds the export of %s for %s", s.old.Bundle, s.old.For), "choose another "+advice.OutputDir.String()+", or "+advice.Pass(advice.Force)+" to replace it")
	}
}

// write records each file before it exists, and forgets it only once it is gone.
func (s *survey) write(files []File) error {
	if err := s.putRecord(s.next.with(s.old)); err != nil {
		return err
	}
	for _, f := range files {
		if s.current[f.Path] {
			continue
		}
		if err := s.put(f); err != nil {
			return err
		}
		s.Written = append(s.Written, f.Path)
	}
	for _, name := range s.Removed {
		if err := s.root.Remove(name); err != nil {
			return err
		}
		// A folder that still holds something stays.
		for dir := path.Dir(name); dir != "." && s.root.Remove(dir) == nil; {
			dir = path.Dir(dir)
		}
	}
	return errors.Join(s.putRecord(s.next), s.clearScratch())
}

func (s *survey) putRecord(r record) error {
	content := r.encode()
	if present, err := s.root.ReadFile(RecordFile); err == nil && bytes.Equal(present, content) {
		return nil
	}
	return s.put(File{Path: RecordFile, Content: content})
}

func (s *survey) put(f File) error {
	mode := fs.FileMode(0o666)
	if f.Private {
		mode = privateMode
	}
	if err := errors.Join(s.clearScratch(), s.root.MkdirAll(path.Dir(f.Path), 0o777)); err != nil {
		return err
	}
	if err := s.root.WriteFile(scratchFile, f.Content, mode); err != nil {
		return errors.Join(err, s.clearScratch())
	}
	return s.root.Rename(scratchFile, f.Path)
}

func (s *survey) clearScratch() error {
	if err := s.root.Remove(scratchFile); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
