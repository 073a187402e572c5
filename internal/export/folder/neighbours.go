package folder

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// Neighbours returns the paths of the files of each export for a tool that lies in a folder beside dir, by that folder.
func Neighbours(dir, tool string) map[string][]string {
	found, parent := map[string][]string{}, filepath.Join(dir, "..")
	own, _ := os.Stat(dir)
	entries, _ := os.ReadDir(parent) // a parent that has yet to be made holds none
	for _, entry := range entries {
		other := filepath.Join(parent, entry.Name())
		info, _ := os.Stat(other)
		if r, err := readRecord(os.DirFS(other)); err == nil && r.For == tool && !os.SameFile(own, info) {
			found[other] = slices.Sorted(maps.Keys(r.Files))
		}
	}
	return found
}
