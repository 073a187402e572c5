package backup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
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
