package slipway_test

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

const module = "github.com/slipway-k8s/slipway"

// layers lists the packages from the bottom up. Each may import only those of earlier rows.
var layers = [][]string{
	{"internal/event", "internal/collector"},
	{"internal/advice"},
	{"internal/kinds", "internal/manifest", "internal/baseline", "internal/manual", "internal/memo", "internal/graph", "internal/variables", "internal/lockfile", "internal/fleet"},
	{"internal/kube", "internal/state", "internal/redact"},
	{"internal/cluster", "internal/crd", "internal/backup", "internal/images"},
	{"internal/wiring", "internal/inventory", "internal/claim", "internal/migrate"},
	{"internal/merge", "internal/webhook", "internal/validate", "source"},
	{"internal/ready", "internal/probe"},
	{"internal/diagnose"},
	{"internal/examine", "internal/plan"},
	{"internal/input", "internal/task", "internal/check"},
	{"internal/observe"},
	{"internal/preflight", "internal/write"},
	{"internal/await", "internal/prove"},
	{"internal/remove"},
	{"internal/apiwait", "internal/repair"},
	{"internal/engine", "internal/export"},
	{""},
	{"certmanager", "internal/report", "internal/config"},
	{"internal/sourceset"},
	{"platform", "internal/starter"},
	{"internal/agent", "internal/pins"},
	{"internal/cli"},
	{"cmd/slipway", "internal/cmd", "api"},
}

// layerOf gives a package the layer of the nearest listed folder above it.
func layerOf(t *testing.T, path string) (layer int, name string) {
	path = strings.TrimPrefix(strings.TrimPrefix(path, module), "/")
	for i, row := range layers {
		for _, name := range row {
			if path == name || name != "" && strings.HasPrefix(path, name+"/") {
				return i, name
			}
		}
	}
	t.Errorf("package %s has no layer", path)
	return 0, path
}

// A goPackage is what go list says of a package.
type goPackage struct {
	ImportPath, Export     string
	Imports, Deps, GoFiles []string
}

// goList returns packages by their import paths.
func goList(dir string, args ...string) (map[string]goPackage, error) {
	output, err := exec.Command("go", append([]string{"list", "-C", dir}, args...)...).Output()
	packages := map[string]goPackage{}
	for decoder := json.NewDecoder(bytes.NewReader(output)); err == nil && decoder.More(); {
		var p goPackage
		err = decoder.Decode(&p)
		packages[p.ImportPath] = p
	}
	return packages, err
}

// listed holds the module's packages and all that they depend on. The go command takes a second for each call.
var listed = sync.OnceValues(func() (map[string]goPackage, error) {
	return goList(".", "-json=ImportPath,Export,Imports,Deps,GoFiles", "-export", "-deps", "./...")
})

// ownPackages returns the module's packages by their folders.
func ownPackages(t *testing.T) map[string]goPackage {
	all, err := listed()
	if err != nil {
		t.Fatal(err)
	}
	own := map[string]goPackage{}
	for path, p := range all {
		if folder, ok := strings.CutPrefix(path, module); ok {
			own[strings.TrimPrefix(folder, "/")] = p
			// To read the folder tells Go's test cache that the result depends on it.
			if _, err := os.ReadDir("." + folder); err != nil {
				t.Fatal(err)
			}
		}
	}
	return own
}

func TestImportsGoOneWay(t *testing.T) {
	for _, p := range ownPackages(t) {
		layer, name := layerOf(t, p.ImportPath)
		for _, path := range p.Imports {
			if !strings.HasPrefix(path, module) {
				continue
			}
			if other, otherName := layerOf(t, path); other >= layer && otherName != name {
				t.Errorf("%s imports %s", p.ImportPath, path)
			}
		}
	}
}

func TestWhatDecidesCannotReachACluster(t *testing.T) {
	own := ownPackages(t)
	for _, name := range []string{"event", "kinds", "manifest", "kube", "state", "crd", "wiring", "validate", "webhook", "ready", "claim", "merge", "diagnose", "plan", "check", "export", "fleet"} {
		p, found := own["internal/"+name]
		if !found || slices.Contains(p.Deps, module+"/internal/cluster") {
			t.Errorf("%s is missing, or depends on cluster", name)
		}
		// The one package that names HTTP's status codes is kube.
		if slices.Contains(p.Imports, "os") || slices.Contains(p.Imports, "net/http") && name != "kube" {
			t.Errorf("%s imports os or net/http", name)
		}
	}
}

func TestTheLibraryPullsInNeitherHelmNorGit(t *testing.T) {
	own := ownPackages(t)
	for _, path := range slices.Concat(own[""].Deps, own["certmanager"].Deps) {
		if strings.HasPrefix(path, "helm.sh/") || strings.Contains(path, "/go-git/") || strings.HasPrefix(path, "sigs.k8s.io/kustomize/") {
			t.Errorf("it depends on %s", path)
		}
	}
}

func TestTheAgentAndTheProviderUseThePublicAPI(t *testing.T) {
	packages, err := goList("pulumi", "-json=ImportPath,Imports", "./...")
	if err != nil {
		t.Fatal(err)
	}
	for folder, p := range ownPackages(t) {
		if strings.HasPrefix(folder, "internal/agent") {
			packages[p.ImportPath] = p
		}
	}
	for path, p := range packages {
		if slices.Contains(p.Imports, module+"/internal/engine") {
			t.Errorf("%s imports the engine", path)
		}
	}
}

func TestOnlyWriteImportsMigrate(t *testing.T) {
	for folder, p := range ownPackages(t) {
		if slices.Contains(p.Imports, module+"/internal/migrate") && folder != "internal/write" {
			t.Errorf("%s imports migrate", p.ImportPath)
		}
	}
}

// callers lists the only packages of internal that may use each function that changes a cluster.
// The inventory and the agent write their own state.
var callers = map[string][]string{
	"Client.Apply":           {"write", "agent", "agent/statusstore"},
	"Client.Create":          {"write", "inventory", "agent"},
	"Client.CreateAs":        {"write", "cluster"},
	"Client.Update":          {"write", "inventory"},
	"Client.Replace":         {"write"},
	"Client.UpdateNow":       {"inventory"},
	"Client.Merge":           {"write", "migrate", "agent", "agent/statusstore"},
	"Client.Edit":            {"write", "claim"},
	"Client.Rewrite":         {"migrate"},
	"Client.Delete":          {"remove", "inventory"},
	"Client.DeleteUnchanged": {"remove", "inventory"},
	// It is the one function of claim that edits.
	"claim.Retire": {"write"},
}

func TestOnePackageWritesAndOneDeletes(t *testing.T) {
	const cluster = module + "/internal/cluster"
	own := ownPackages(t)
	all, _ := listed() // ownPackages has checked it
	positions := token.NewFileSet()
	imports := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(all[path].Export) })
	clusterPackage, err := imports.Import(cluster)
	if err != nil {
		t.Fatal(err)
	}
	client, used := types.NewPointer(clusterPackage.Scope().Lookup("Client").Type()), map[string]bool{}
	for folder, p := range own {
		if !slices.Contains(p.Deps, cluster) && folder != "internal/claim" {
			continue
		}
		for identifier, object := range uses(t, positions, imports, p.ImportPath, p.GoFiles) {
			name := functionName(object, client)
			if used[name] = true; callers[name] != nil && !slices.Contains(callers[name], strings.TrimPrefix(p.ImportPath, module+"/internal/")) {
				t.Errorf("%s uses %s, which is for %v", positions.Position(identifier.Pos()), name, callers[name])
			}
		}
	}
	for name := range callers {
		if !used[name] {
			t.Errorf("no use of %s was found", name)
		}
	}
}

// uses returns what each identifier of a package stands for.
func uses(t *testing.T, positions *token.FileSet, imports types.Importer, path string, names []string) map[*ast.Ident]types.Object {
	var files []*ast.File
	for _, name := range names {
		file, err := parser.ParseFile(positions, filepath.Join("."+strings.TrimPrefix(path, module), name), nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	info := &types.Info{Uses: map[*ast.Ident]types.Object{}}
	if _, err := (&types.Config{Importer: imports}).Check(path, positions, files, info); err != nil {
		t.Fatal(err)
	}
	return info.Uses
}

// functionName names a function or a method of the client, also through an interface. It returns "" for anything else.
func functionName(object types.Object, client types.Type) string {
	function, ok := object.(*types.Func)
	switch {
	case !ok:
	case function.Signature().Recv() == nil:
		return function.Pkg().Name() + "." + function.Name()
	case types.AssignableTo(client, function.Signature().Recv().Type()):
		return "Client." + function.Name()
	}
	return ""
}
