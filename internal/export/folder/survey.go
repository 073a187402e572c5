package folder

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/slipway-k8s/slipway/internal/advice"
)

// A survey is what a folder holds, compared with its record and with the files to write.
type survey struct {
	root      *os.Root
	old, next record
	force     bool

	conflicts Conflicts
	// current holds the files that need no writing.
	current map[string]bool
	Changes
}

func (s *survey) check(files []File) error {
	for _, f := range files {
		info, err := s.judge(f.Path, "overwritten")
		if err != nil {
			return err
		}
		// Windows reports no modes, and so has such a file written each time.
		if f.Private && info != nil && info.Mode().Perm() != privateMode {
			s.current[f.Path] = false
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.old.Files)) {
		if s.next.Files[name] != nil {
			continue
		}
		if info, err := s.judge(name, "removed"); err != nil {
			return err
		} else if info != nil {
			s.Removed = append(s.Removed, name)
		}
	}
	s.findMoves(files)
	return s.findUnmanaged()
}

// judge notes whether a path may be replaced. The result is nil unless a file is there.
func (s *survey) judge(name, fate string) (fs.FileInfo, error) {
	info, err := s.stat(name)
	if info == nil {
		return nil, err
	}
	content, err := s.root.ReadFile(name)
	if err != nil {
		return nil, err
	}
	switch sum := digest(content); {
	case slices.Contains(s.next.Files[name], sum):
		s.current[name] = true
	case slices.Contains(s.old.Files[name], sum):
	case s.force:
		s.Forced = append(s.Forced, name)
	case s.old.Files[name] != nil:
		s.conflict(name, "was changed since it was exported, and would be "+fate, "make the change in the source, then "+advice.Pass(advice.Force))
	default:
		s.conflict(name, "is not from an export, and would be "+fate, "move it, choose another "+advice.OutputDir.String()+", or "+advice.Pass(advice.Force))
	}
	return info, nil
}

// stat follows no link, not even one that stays inside: it may lead to someone else's files.
func (s *survey) stat(name string) (info fs.FileInfo, err error) {
	parts := strings.Split(name, "/")
	for i := range parts {
		prefix := path.Join(parts[:i+1]...)
		switch info, err = s.root.Lstat(prefix); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, err
		case prefix != name && !info.IsDir():
			s.conflict(prefix, "is in the way: the export needs a folder there", "move it")
			return nil, nil
		case prefix == name && !info.Mode().IsRegular():
			s.conflict(prefix, "is in the way: the export needs a plain file there", "move it")
			return nil, nil
		}
	}
	return info, nil
}

func (s *survey) conflict(name, problem, fix string) {
	if c := (Conflict{name, problem, fix}); !slices.Contains(s.conflicts, c) {
		s.conflicts = append(s.conflicts, c)
	}
}

func (s *survey) findMoves(files []File) {
	removed := map[string]string{}
	for _, name := range s.Removed {
		// Objects' files have an underscore in their name, and the same name in every stage.
		if strings.Contains(name, "_") && s.old.Owner == s.next.Owner {
			removed[path.Base(name)] = name
		}
	}
	for _, f := range files {
		if from := removed[path.Base(f.Path)]; from != "" {
			s.Moved = append(s.Moved, Move{From: from, To: f.Path})
			if f.Pinned && !s.force {
				s.conflict(from, "would move to "+path.Dir(f.Path)+", and Flux may delete its object, with all that this owns, before it creates it again",
					"give the live object the annotation kustomize.toolkit.fluxcd.io/prune=disabled, then "+advice.Pass(advice.Force))
			}
		}
	}
}

// findUnmanaged looks only where the export has files, since its folder may be the top of a large tree.
func (s *survey) findUnmanaged() error {
	known := s.old.with(s.next).Files
	folders := map[string]bool{}
	for name := range known {
		folders[path.Dir(name)] = true
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := fs.ReadDir(s.root.FS(), folder)
		if err != nil && !errors.Is(err, fs.ErrNotExist) && len(s.conflicts) == 0 {
			return err
		}
		for _, entry := range entries {
			name := path.Join(folder, entry.Name())
			if known[name] == nil && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(name)) {
				s.Unmanaged = append(s.Unmanaged, name)
			}
		}
	}
	return nil
}
