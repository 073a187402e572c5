package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/source/internal/fetch"
)

// inTree makes a directory of files, or of links given as "name -> target", and
// moves the test into it. Each file holds its own name.
func inTree(t *testing.T, entries ...string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for _, e := range entries {
		name, target, isLink := strings.Cut(e, " -> ")
		err := os.MkdirAll(filepath.Dir(name), 0o700)
		if err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(name), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func wantFiles(t *testing.T, pattern, want string) {
	t.Helper()
	files, err := Path(pattern).Read(t.Context(), Target{})
	var names []string
	for _, f := range files {
		names = append(names, filepath.ToSlash(f.Name))
	}
	if got := strings.Join(names, " "); err != nil || got != want {
		t.Errorf("%s: got %q and %v, want %q", pattern, got, err, want)
	}
}

func wantError(t *testing.T, s Source, phrases ...string) string {
	t.Helper()
	_, err := s.Read(t.Context(), Target{})
	if err == nil {
		t.Fatalf("got no error, want %q", phrases)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("got %q, want it to say %q", err, phrase)
		}
	}
	return err.Error()
}

func TestOnlyFilesThatWereNotNamedAreDiscovered(t *testing.T) {
	inTree(t, "a.yaml")
	for pattern, want := range map[string]bool{"a.yaml": false, ".": true, "*.yaml": true} {
		files, err := Path(pattern).Read(t.Context(), Target{})
		if err != nil || files[0].Discovered != want || string(files[0].Data) != "a.yaml" {
			t.Errorf("%s: got %+v and %v", pattern, files, err)
		}
	}
}

func TestAPathThatExistsIsNotAGlob(t *testing.T) {
	inTree(t, "[ab].txt", "a.txt")
	wantFiles(t, "[ab].txt", "[ab].txt")
}

func TestFindingNothingIsAnError(t *testing.T) {
	inTree(t, "docs/README.md")
	for pattern, says := range map[string]string{
		"": "empty", "a.yaml": "a.yaml: ", "docs": "holds no", "**/*.yaml": "matches no", "gone/*": "matches no", "docs/[": "not a valid glob",
	} {
		wantError(t, Path(pattern), says)
	}
}

func TestAFileBeyondTheLimitIsRefused(t *testing.T) {
	inTree(t, "a.yaml")
	if err := os.Truncate("a.yaml", fetch.MaxSize+1); err != nil {
		t.Fatal(err)
	}
	wantError(t, Path("a.yaml"), "a.yaml", "256 MiB")
	wantError(t, Path("."), "a.yaml", "256 MiB")
}
