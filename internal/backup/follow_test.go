package backup

import (
	"errors"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestABackupFollowsEarlierOnesAndNoOtherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "data.yaml")
	for _, want := range []string{"data.yaml", "data-2.yaml", "data-3.yaml"} {
		f, err := Follow(path)
		must(t, err)
		must(t, errors.Join(f.Add(widget(want, "1", nil)), f.Close()))
		if got := filepath.Base(f.Path()); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	must(t, os.Truncate(path, 0))
	f, err := Follow(path)
	must(t, err)
	if must(t, f.Close()); filepath.Base(f.Path()) != "data-4.yaml" {
		t.Errorf("got %s after a backup that was killed at once", f.Path())
	}
	must(t, os.WriteFile(path, []byte("notes"), 0o600))
	if _, err := Follow(path); !errors.Is(err, os.ErrExist) {
		t.Errorf("got %v for a file that is no backup", err)
	}
}

// The clusters of a rollout run side by side, with one path.
func TestBackupsThatStartTogetherEachGetAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "backup.yaml")
	var runs sync.WaitGroup
	for range 64 {
		runs.Go(func() {
			if f, err := Follow(path); err != nil {
				t.Error(err)
			} else {
				t.Cleanup(func() { _ = f.Close() })
			}
		})
	}
	runs.Wait()
}
