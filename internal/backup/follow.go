package backup

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// maxParts bounds the search for a free name.
const maxParts = 100

// Follow is Create for a command that may be run again after a kill. If path
// holds a backup already, that stays as it is and the new one is NAME-2.EXT, and so on.
func Follow(path string) (*File, error) {
	extension, next := filepath.Ext(path), path
	for part := 2; part <= maxParts && isBackup(next); part++ {
		next = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), part, extension)
	}
	return Create(next)
}

// isBackup takes an empty file for one that was killed before its first line.
func isBackup(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	} else if info.Size() == 0 {
		return true
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	start := make([]byte, len(header))
	_, err = io.ReadFull(file, start)
	return err == nil && string(start) == header
}
