package slipway_test

import (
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

func goList(t *testing.T, args ...string) []string {
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(string(output)), "\n")
}

func TestImportsGoOneWay(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		paths := strings.Fields(line)
		// To read the folder tells Go's test cache that the result depends on it.
		if _, err := os.ReadDir("." + strings.TrimPrefix(paths[0], module)); err != nil {
			t.Fatal(err)
		}
		layer, name := layerOf(t, paths[0])
		for _, path := range paths[1:] {
			if !strings.HasPrefix(path, module) {
				continue
			}
			if other, otherName := layerOf(t, path); other >= layer && otherName != name {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
}

func TestWhatDecidesCannotReachACluster(t *testing.T) {
	for _, name := range []string{"event", "kinds", "manifest", "kube", "state", "crd", "wiring", "validate", "webhook", "ready", "claim", "merge", "diagnose", "plan", "check", "export", "fleet"} {
		if slices.Contains(goList(t, "-deps", "./internal/"+name), module+"/internal/cluster") {
			t.Errorf("%s depends on cluster", name)
		}
		// The one package that names HTTP's status codes is kube.
		if imports := strings.Fields(goList(t, "-f", `{{join .Imports " "}}`, "./internal/"+name)[0]); slices.Contains(imports, "os") || slices.Contains(imports, "net/http") && name != "kube" {
			t.Errorf("%s imports os or net/http", name)
		}
	}
}

func TestTheLibraryPullsInNeitherHelmNorGit(t *testing.T) {
	for _, path := range goList(t, "-deps", ".", "./certmanager") {
		if strings.HasPrefix(path, "helm.sh/") || strings.Contains(path, "/go-git/") || strings.HasPrefix(path, "sigs.k8s.io/kustomize/") {
			t.Errorf("it depends on %s", path)
		}
	}
}

func TestTheAgentAndTheProviderUseThePublicAPI(t *testing.T) {
	for _, args := range [][]string{{"-C", ".", "./internal/agent/..."}, {"-C", "pulumi", "./..."}} {
		for _, line := range goList(t, args[0], args[1], "-f", `{{.ImportPath}} {{join .Imports " "}}`, args[2]) {
			if paths := strings.Fields(line); slices.Contains(paths, module+"/internal/engine") {
				t.Errorf("%s imports the engine", paths[0])
			}
		}
	}
}

func TestOnlyWriteImportsMigrate(t *testing.T) {
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...") {
		if paths := strings.Fields(line); slices.Contains(paths[1:], module+"/internal/migrate") && paths[0] != module+"/internal/write" {
			t.Errorf("%s imports migrate", paths[0])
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
	exports, sources := map[string]string{}, map[string][]string{}
	format := `{{.ImportPath}}|{{.Export}}|{{range .Deps}}{{if eq . "` + cluster + `"}}{{join $.GoFiles " "}}{{end}}{{end}}`
	for _, line := range goList(t, "-export", "-deps", "-f", format, "./...") {
		fields := strings.Split(line, "|")
		if exports[fields[0]] = fields[1]; fields[2] != "" {
			sources[fields[0]] = strings.Fields(fields[2])
		}
	}
	positions := token.NewFileSet()
	imports := importer.ForCompiler(positions, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	clusterPackage, err := imports.Import(cluster)
	if err != nil {
		t.Fatal(err)
	}
	client, used := types.NewPointer(clusterPackage.Scope().Lookup("Client").Type()), map[string]bool{}
	sources[module+"/internal/claim"] = goList(t, "-f", `{{join .GoFiles "\n"}}`, "./internal/claim")
	for path, files := range sources {
		for identifier, object := range uses(t, positions, imports, path, files) {
			name := functionName(object, client)
			if used[name] = true; callers[name] != nil && !slices.Contains(callers[name], strings.TrimPrefix(path, module+"/internal/")) {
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
