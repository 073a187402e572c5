package backup

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
)

const stamp = "20060102T150405.000Z"

var unsafeInName = regexp.MustCompile(`[^-a-zA-Z0-9_.]+`)

// Path returns the absolute path for a backup of a bundle's data: that of the
// chosen file or, if that is "", of a new one in the user's state folder.
func Path(chosen, bundle string, now time.Time) (string, error) {
	return place(chosen, fmt.Sprintf("slipway-backup-%s-%s.yaml", unsafeInName.ReplaceAllString(bundle, "_"), now.UTC().Format(stamp)))
}

// JournalPath is like Path, for the backup of a repair.
func JournalPath(chosen string, now time.Time) (string, error) {
	return place(chosen, "slipway-repair-"+now.UTC().Format(stamp)+".jsonl")
}

// place makes Slipway's state folder if it is needed, for its owner alone.
func place(chosen, name string) (string, error) {
	if chosen != "" {
		return filepath.Abs(chosen)
	}
	base, err := userStateDir()
	if err == nil {
		err = os.MkdirAll(filepath.Join(base, "slipway"), 0o700)
	}
	if err != nil {
		return "", fmt.Errorf("cannot create the backup, since there is no state folder: %w; set XDG_STATE_HOME to a folder that can be written, or %s with a file", err, advice.Pass(advice.Backup))
	}
	return filepath.Join(base, "slipway", name), nil
}

// userStateDir returns the folder in which programs keep a user's state. It is
// never relative, which would lead into the working directory.
func userStateDir() (dir string, err error) {
	switch dir = os.Getenv("XDG_STATE_HOME"); {
	case filepath.IsAbs(dir):
	case runtime.GOOS == "windows":
		dir, err = os.UserCacheDir() // %LocalAppData%, which does not roam
	case runtime.GOOS == "darwin":
		dir, err = os.UserConfigDir() // ~/Library/Application Support
	default:
		dir, err = os.UserHomeDir()
		dir = filepath.Join(dir, ".local", "state")
	}
	if err == nil && !filepath.IsAbs(dir) {
		err = errors.New("the home folder is not an absolute path")
	}
	return dir, err
}

// maxParts bounds the search for a free name.
const maxParts = 100

// Follow is Create for a command that may be run again after a kill. If path
// holds a backup already, that stays as it is and the new one is NAME-2.EXT, and so on.
func Follow(path string) (*File, error) {
	extension, next := filepath.Ext(path), path
	for part := 2; ; part++ {
		// Only the attempt shows whether a name is free, since the clusters of a rollout look for one at the same time.
		f, err := Create(next)
		if !errors.Is(err, os.ErrExist) || part > maxParts || !isBackup(next) {
			return f, err
		}
		next = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(path, extension), part, extension)
	}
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
