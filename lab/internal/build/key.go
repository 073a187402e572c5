package build

import (
	"crypto/sha256"
	"fmt"
	gobuild "go/build"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

const labModule = "github.com/slipway-k8s/slipway/lab/"

// key names everything that the binary is made from. Asking the go command
// would take seconds at every start.
func (t Target) key() (string, error) {
	files, err := t.sources(t.Package, map[string]bool{})
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	fmt.Fprintln(sum, runtime.Version(), runtime.GOOS, runtime.GOARCH, t.LDFlags)
	for _, name := range append(files, "go.mod") {
		content, err := os.ReadFile(filepath.Join(t.Module, name))
		if err != nil {
			return "", err
		}
		if name == "go.mod" && t.Pins != nil {
			content = pinned(content, t.Pins)
		}
		fmt.Fprintf(sum, "%s %d\n%s", name, len(content), content)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8]), nil
}

// pinned keeps the lines of a go.mod that require one of modules.
func pinned(goMod []byte, modules []string) (kept []byte) {
	for line := range strings.Lines(string(goMod)) {
		if fields := strings.Fields(line); len(fields) > 1 && slices.Contains(modules, fields[0]) {
			kept = fmt.Appendln(kept, fields[0], fields[1])
		}
	}
	return kept
}

// sources lists the Go files of a package, and of those in the lab that it imports.
func (t Target) sources(dir string, seen map[string]bool) ([]string, error) {
	if t.Tool {
		return nil, nil
	}
	seen[dir] = true
	tagged := gobuild.Default
	tagged.BuildTags = t.Tags
	pkg, err := tagged.ImportDir(filepath.Join(t.Module, dir), 0)
	if err != nil {
		return nil, err
	}
	var files []string
	for _, name := range pkg.GoFiles {
		files = append(files, filepath.Join(dir, name))
	}
	for _, path := range pkg.Imports {
		if imported, ok := strings.CutPrefix(path, labModule); ok && !seen[imported] {
			more, err := t.sources(imported, seen)
			if err != nil {
				return nil, err
			}
			files = append(files, more...)
		}
	}
	return files, nil
}
