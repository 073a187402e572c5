package backup

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/slipway-k8s/slipway/internal/advice"
	"github.com/slipway-k8s/slipway/internal/manifest"
)

func TestABackupGoesToTheStateFolderUnlessAFileIsChosen(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the folders are those of Linux")
	}
	now := time.Date(2026, 1, 2, 13, 4, 5, 6e6, time.FixedZone("", 3600))
	const name = "slipway/slipway-backup-.._a_b-20260102T120405.006Z.yaml"
	// A slash at the start stands for the test's folder.
	for title, c := range map[string]struct{ state, home, chosen, want, refusal string }{
		"the variable":           {state: "/state", home: "/home", want: "/state/" + name},
		"the home folder":        {home: "/home", want: "/home/.local/state/" + name},
		"a relative variable":    {state: "state", home: "/home", want: "/home/.local/state/" + name},
		"a chosen file":          {chosen: "saved.yaml", want: "/work/saved.yaml"},
		"no home folder":         {refusal: "$HOME is not defined"},
		"a relative home folder": {home: ".", refusal: "not an absolute path"},
		"a file in the way":      {state: "/file", home: "/home", refusal: "not a directory"},
	} {
		t.Run(title, func(t *testing.T) {
			root := t.TempDir()
			within := func(path string) string {
				if filepath.IsAbs(path) {
					return root + path
				}
				return path
			}
			if os.Mkdir(within("/work"), 0o700) != nil || os.WriteFile(within("/file"), nil, 0o600) != nil {
				t.Fatal("cannot prepare the folder")
			}
			t.Chdir(within("/work"))
			t.Setenv("XDG_STATE_HOME", within(c.state))
			t.Setenv("HOME", within(c.home))

			got, err := Path(c.chosen, "../a b", now)
			if left, _ := os.ReadDir("."); len(left) > 0 {
				t.Errorf("the working directory has %v", left)
			}
			if c.refusal != "" {
				if err == nil || !strings.Contains(err.Error(), c.refusal) || !strings.Contains(err.Error(), advice.Backup.String()) {
					t.Fatalf("got %q, %v; want a refusal for %q that names the flag", got, err, c.refusal)
				}
				return
			}
			if err != nil || got != within(c.want) {
				t.Fatalf("got %q, %v; want %q", got, err, within(c.want))
			}
			if info, err := os.Stat(filepath.Dir(got)); err != nil || info.Mode().Perm() != 0o700 {
				t.Errorf("its folder is %v, %v", info, err)
			}
			if journal, err := JournalPath(c.chosen, now); err != nil || filepath.Dir(journal) != filepath.Dir(got) {
				t.Errorf("a repair's backup is %q, %v", journal, err)
			}
		})
	}
}

func TestAStoredBackupIsNotReadAsPartOfAFolder(t *testing.T) {
	for _, sample := range []string{"format1.yaml", "repair-format1.jsonl"} {
		data, err := os.ReadFile(filepath.Join("testdata", sample))
		if err != nil {
			t.Fatal(err)
		}
		bundle, _ := manifest.Parse([]manifest.File{{Name: "renamed.json", Data: data, Discovered: true}})
		if len(bundle.Objects) > 0 || len(bundle.Skipped) != 1 || !strings.Contains(bundle.Skipped[0].Cause, "is a Slipway backup") {
			t.Errorf("%s yields %d objects, and skips %v", sample, len(bundle.Objects), bundle.Skipped)
		}
	}
}
