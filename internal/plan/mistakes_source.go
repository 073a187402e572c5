package plan

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/slipway-k8s/slipway/internal/kinds"
	"github.com/slipway-k8s/slipway/internal/state"
	"github.com/slipway-k8s/slipway/internal/wiring"
)

// findSources returns the name of each record's source, and for each such name the given source
// that now declares its objects. A record without a source counts to the given source in whose
// former folder its file lies, and otherwise its file is a source of its own.
func (p *Planner) findSources() (sourceOf func(*state.Record) string, successors map[string]string) {
	folders := p.formerFolders()
	sourceOf = func(record *state.Record) string {
		if record.Source != "" || record.Origin.File == "" {
			return record.Source
		}
		for path := filepath.Clean(record.Origin.File); ; path = filepath.Dir(path) {
			if name, found := folders[path]; found {
				return name
			} else if path == filepath.Dir(path) {
				return record.Origin.File
			}
		}
	}
	known, successors := map[string]bool{}, map[string]string{}
	for _, record := range p.records {
		known[sourceOf(record)] = true
	}
	for _, item := range p.Bundle.Items {
		record := p.records[item.ID]
		if record == nil {
			continue
		}
		// Many sources declare the same Namespace, so one that was there before does not take another's place by that.
		if was := sourceOf(record); was != "" && successors[was] != was && (!known[item.Source] || !wiring.Is(item.ID, kinds.Namespace)) {
			successors[was] = cmp.Or(item.Source, was)
		}
	}
	return sourceOf, successors
}

// formerFolders returns the given sources by the folders and files in which they are, and in which their objects were.
func (p *Planner) formerFolders() map[string]string {
	folders := map[string]string{}
	for _, item := range p.Bundle.Items {
		root := rootOf(item)
		if folders[root] = item.Source; wiring.Is(item.ID, kinds.Namespace) || p.records[item.ID] == nil {
			continue
		}
		switch was := filepath.Clean(p.records[item.ID].Origin.File); {
		case inFolder(was, root):
		case root == filepath.Clean(item.Origin.File):
			folders[was] = item.Source
		default:
			folders[folderMove{filepath.Dir(was), filepath.Dir(item.Origin.File)}.former(root)] = item.Source
		}
	}
	return folders
}

// rootOf returns the file or folder that an item's source names, as in "deploy/app" or
// "chart charts/app". Where the item's file is not in it, the first folder of its path stands in.
func rootOf(item *Item) string {
	_, path, _ := strings.Cut(item.Source, " ")
	for _, root := range []string{item.Source, path} {
		if root != "" && inFolder(item.Origin.File, root) {
			return filepath.Clean(root)
		}
	}
	top, _, _ := strings.Cut(filepath.ToSlash(filepath.Dir(item.Origin.File)), "/")
	return cmp.Or(top, filepath.Dir(item.Origin.File))
}

func inFolder(file, folder string) bool {
	relative, err := filepath.Rel(folder, file)
	return err == nil && filepath.IsLocal(relative)
}

// A folderMove is a folder as an earlier run spelled it, and as this one does.
type folderMove struct{ was, is string }

// former returns the earlier spelling of a path in or near the folder, or "".
func (m folderMove) former(path string) string {
	relative, err := filepath.Rel(m.is, path)
	if err != nil {
		return ""
	}
	return filepath.Join(m.was, relative)
}

// folderMoves returns the folders of the objects that are still declared.
func (p *Planner) folderMoves() map[folderMove]bool {
	moves := map[folderMove]bool{}
	for _, item := range p.Bundle.Items {
		if record := p.records[item.ID]; record != nil {
			moves[folderMove{filepath.Dir(record.Origin.File), filepath.Dir(item.Origin.File)}] = true
		}
	}
	return moves
}
