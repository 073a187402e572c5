package slipway_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/slipway-k8s/slipway"

// layers lists the packages from the bottom up. Each may import only those of earlier rows.
var layers = [][]string{
	{"internal/advice"},
	{"internal/event", "internal/kinds", "internal/manifest", "internal/baseline", "internal/manual", "internal/memo", "internal/graph"},
	{"internal/kube", "internal/state", "internal/redact"},
	{"internal/cluster", "internal/crd", "internal/backup"},
	{"internal/wiring", "internal/inventory", "internal/claim", "internal/migrate", "source"},
	{"internal/webhook"},
	{"internal/ready", "internal/probe"},
	{"internal/diagnose"},
	{"internal/examine", "internal/plan"},
	{"internal/input", "internal/task"},
	{"internal/observe"},
	{"internal/preflight", "internal/write"},
	{"internal/await", "internal/prove"},
	{"internal/remove"},
	{"internal/apiwait", "internal/repair"},
	{"internal/engine", "internal/export"},
	{""},
	{"certmanager", "internal/report", "internal/sourceset"},
	{"internal/agent"},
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
	for _, name := range []string{"event", "kinds", "manifest", "kube", "state", "crd", "wiring", "webhook", "ready", "claim", "diagnose", "plan", "export"} {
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
