package source

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzAGlobYieldsEachFileOnceOrAnError(f *testing.F) {
	root := f.TempDir()
	for _, name := range []string{"a.yaml", "a.txt", "x/b.yaml", "x/y/c.yml", ".hidden/d.yaml", "[x]/{e}.json"} {
		path := filepath.Join(root, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(name), 0o600) != nil {
			f.Fatal("cannot write", path)
		}
	}
	_ = os.Symlink(".", filepath.Join(root, "x", "loop")) // where links can be made
	for _, seed := range []string{"**/*.y{a,}ml", "*/", "**/**/loop/**", `\[x\]/*`, "[!a-c]?{,{x,y}}", ".hid*/./*"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		if strings.Contains(strings.ReplaceAll(pattern, `\`, ""), "..") {
			t.Skip("it would leave the test's folder")
		}
		files, err := Path(root+"/"+pattern).Read(t.Context(), Target{})
		if len(files) == 0 && err == nil {
			t.Error("no file and no error")
		}
		seen := map[string]bool{}
		for _, file := range files {
			if content, err := os.ReadFile(file.Name); err != nil || string(content) != string(file.Data) || seen[string(content)] {
				t.Errorf("%s is wrong or repeated: %v", file.Name, err)
			}
			seen[string(file.Data)] = true
		}
	})
}
