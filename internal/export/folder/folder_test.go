package folder

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// A tree maps paths to contents. A folder's is "/", and a link's "-> TARGET".
type tree map[string]string

var owner = Owner{Bundle: "addon", For: "flux"}

func (t tree) files() []File {
	var files []File
	for _, path := range slices.Sorted(maps.Keys(t)) {
		files = append(files, File{Path: path, Content: []byte(t[path])})
	}
	return files
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func put(t *testing.T, dir string, content tree) {
	t.Helper()
	for path, text := range content {
		path = filepath.Join(dir, path)
		check(t, errors.Join(os.RemoveAll(path), os.MkdirAll(filepath.Dir(path), 0o777)))
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			check(t, os.Symlink(target, path))
		} else {
			check(t, os.WriteFile(path, []byte(text), 0o666))
		}
	}
}

func snapshot(t *testing.T, dir string) tree {
	found := tree{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		content, _ := os.ReadFile(filepath.Join(dir, path))
		if target, err := os.Readlink(filepath.Join(dir, path)); err == nil {
			content = []byte("-> " + target)
		} else if entry.IsDir() {
			content = []byte("/")
		}
		found[path] = string(content)
		return err
	}))
	delete(found, ".")
	return found
}

func write(t *testing.T, dir string, content tree, want Changes) {
	t.Helper()
	changes, err := Write(dir, owner, content.files(), false)
	check(t, err)
	if diff := cmp.Diff(&want, changes, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func expect(t *testing.T, dir string, want tree) {
	t.Helper()
	got := snapshot(t, dir)
	delete(got, RecordFile)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

var (
	first  = tree{"a/x_1.yaml": "one\n", "a/x_2.yaml": "two\n", "old/deep/x_3.yaml": "three\n", "old/deep/x_4.yaml": "four\n"}
	second = tree{"a/x_1.yaml": "one\n", "a/x_2.yaml": "changed\n", "new/x_3.yaml": "three\n"}
)

func exported(t *testing.T) (parent, dir string) {
	parent = t.TempDir()
	dir = filepath.Join(parent, "some", "export")
	write(t, dir, first, Changes{Written: slices.Sorted(maps.Keys(first))})
	return parent, dir
}

func TestAnExportReplacesItsOwnFilesAndNoOthers(t *testing.T) {
	_, dir := exported(t)
	write(t, dir, first, Changes{})
	put(t, dir, tree{"README.md": "mine", "a/mine.yaml": "mine", "a/x_1.yaml": "one\r\n"})
	write(t, dir, second, Changes{
		Written: []string{"a/x_2.yaml", "new/x_3.yaml"}, Removed: []string{"old/deep/x_3.yaml", "old/deep/x_4.yaml"},
		Moved: []Move{{"old/deep/x_3.yaml", "new/x_3.yaml"}}, Unmanaged: []string{"a/mine.yaml"},
	})
	expect(t, dir, tree{"README.md": "mine", "a": "/", "a/mine.yaml": "mine", "a/x_1.yaml": "one\r\n", "a/x_2.yaml": "changed\n", "new": "/", "new/x_3.yaml": "three\n"})
}

func TestARefusalChangesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		damage tree
		want   string
		// forcible is true if force overcomes it.
		forcible bool
	}{
		"an edited file":            {tree{"a/x_2.yaml": "edited"}, "a/x_2.yaml was changed since it was exported, and would be overwritten", true},
		"an edited stale file":      {tree{"old/deep/x_4.yaml": "edited"}, "old/deep/x_4.yaml was changed since it was exported, and would be removed", true},
		"someone else's file":       {tree{"new/x_3.yaml": "mine"}, "new/x_3.yaml is not from an export", true},
		"another bundle's export":   {tree{RecordFile: `{"format": 1, "bundle": "other", "for": "flux"}`}, "holds the export of other for flux", true},
		"a file for a folder":       {tree{"new": "mine"}, "new is in the way: the export needs a folder", false},
		"a folder for a file":       {tree{"new/x_3.yaml/mine": "mine"}, "new/x_3.yaml is in the way: the export needs a plain file", false},
		"a link to a folder":        {tree{"new": "-> ..", "../x_3.yaml": "mine"}, "new is in the way: the export needs a folder", false},
		"a link to a file":          {tree{"a/x_2.yaml": "-> ../../mine", "../mine": "two\n"}, "a/x_2.yaml is in the way: the export needs a plain file", false},
		"a link for the record":     {tree{RecordFile: "-> ../mine", "../mine": "{}"}, RecordFile + " is in the way: the export needs a plain file", false},
		"a damaged record":          {tree{RecordFile: "<<<<<<< HEAD"}, "it is damaged", false},
		"a later record":            {tree{RecordFile: `{"format": 2, "files": 7}`}, "a later release", false},
		"a record that leads out":   {tree{RecordFile: `{"format": 1, "files": {"../mine.yaml": ["x"]}}`, "../mine.yaml": "mine"}, "no export writes", false},
		"a file for the whole tree": {tree{".": "mine"}, "cannot be the export's folder", false},
	} {
		t.Run(name, func(t *testing.T) {
			parent, dir := exported(t)
			put(t, dir, c.damage)
			before := snapshot(t, parent)
			for _, force := range []bool{false, true} {
				changes, err := Write(dir, owner, second.files(), force)
				if force && c.forcible {
					if err != nil || len(changes.Forced) != 1 {
						t.Errorf("with force: %+v, %v", changes, err)
					}
				} else if !errors.As(err, new(Conflicts)) || !strings.Contains(err.Error(), c.want) {
					t.Errorf("got %v, want %s", err, c.want)
				} else if diff := cmp.Diff(before, snapshot(t, parent)); diff != "" {
					t.Error(diff)
				}
			}
		})
	}
}

func TestNoPathLeavesTheFolder(t *testing.T) {
	for _, path := range []string{"../x.yaml", "/x.yaml", "a/../../x.yaml", `a\x.yaml`, ".git/x.yaml", RecordFile} {
		parent := t.TempDir()
		if _, err := Write(filepath.Join(parent, "export"), owner, tree{path: "x"}.files(), true); err == nil {
			t.Errorf("%s was accepted", path)
		}
		expect(t, parent, tree{})
	}
}

func TestAnExportThatWasCutShortIsFinishedByAnyOther(t *testing.T) {
	_, dir := exported(t)
	root, err := os.OpenRoot(dir)
	check(t, err)
	defer root.Close()
	s := &survey{root: root, next: record{Format: format, Owner: owner, Files: map[string][]string{}}}
	for path, content := range second {
		s.next.Files[path] = []string{digest([]byte(content))}
	}
	s.readRecord()
	// The last file cannot take the place of a folder.
	if err := s.write(append(second.files(), File{Path: "a"})); err == nil || snapshot(t, dir)["new/x_3.yaml"] == "" {
		t.Fatalf("it did not fail half way: %v", err)
	}
	_, err = Write(dir, owner, tree{"a/x_2.yaml": "third\n"}.files(), false)
	check(t, err)
	expect(t, dir, tree{"a": "/", "a/x_2.yaml": "third\n"})
}

func TestAPrivateFileStaysPrivate(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, tree{"secret.yaml": "value"})
	_, err := Write(dir, owner, []File{{Path: "secret.yaml", Content: []byte("value"), Private: true}}, false)
	check(t, err)
	info, err := os.Stat(filepath.Join(dir, "secret.yaml"))
	if check(t, err); info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %s", info.Mode())
	}
}

func TestARecordOfFormat1Opens(t *testing.T) {
	dir := t.TempDir()
	put(t, dir, tree{"a/x_1.yaml": "one\n", RecordFile: `{
 "format": 1, "bundle": "addon", "for": "flux",
 "files": {"a/x_1.yaml": ["2c8b08da5ce60398e1f19af0e5dccc744df274b826abe585eaba68c525434806"]}
}`})
	if got := OwnerOf(dir); got != owner {
		t.Errorf("the owner is %v", got)
	}
	write(t, dir, tree{"b.yaml": "b"}, Changes{Written: []string{"b.yaml"}, Removed: []string{"a/x_1.yaml"}})
}
