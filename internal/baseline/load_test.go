package baseline

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
)

const module = "github.com/slipway-k8s/slipway"

// load returns the packages that hold the JSON's types, by path, as the compiler sees them.
func load(t *testing.T) map[string]*types.Package {
	cmd := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.ImportPath}}|{{.Export}}|{{.Dir}}", "../event", "../report", "../diagnose", "../check", "../validate", "../state", "../manifest")
	cmd.Stderr = os.Stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	for line := range strings.Lines(string(output)) {
		fields := strings.SplitN(strings.TrimSpace(line), "|", 3)
		// The go command's cache of test results notices only what the test itself reads.
		if _, err := os.ReadDir(fields[2]); err != nil {
			t.Fatal(err)
		}
		exports[fields[0]] = fields[1]
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	packages := map[string]*types.Package{}
	for path := range exports {
		if packages[path], err = compiled.Import(path); err != nil {
			t.Fatal(err)
		}
	}
	return packages
}

func exported(p *types.Package) (objects []types.Object) {
	for _, name := range p.Scope().Names() {
		if token.IsExported(name) {
			objects = append(objects, p.Scope().Lookup(name))
		}
	}
	return objects
}
