// Package real takes real add-ons through their life on the lab. Each folder beside these files is a
// Go module that names one program as its tool. The tests run only with -real, as in `make test-real`.
package real

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strings"
	"testing"

	"github.com/slipway-k8s/slipway/lab"
	"github.com/slipway-k8s/slipway/lab/internal/build"
)

var (
	enabled    = flag.Bool("real", false, "compile real add-ons from their Go modules, and run the tests of them")
	showEvents = flag.Bool("events", false, "print the events of each run")
)

func TestMain(m *testing.M) {
	if flag.Parse(); !*enabled {
		fmt.Println("the tests of real add-ons run with -real")
		return
	}
	debug.SetGCPercent(400)
	m.Run()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A module is the name of a folder beside these files, whose go.mod has one tool.
type module string

var toolLine = regexp.MustCompile(`(?m)^tool (\S+)$`)

// tool returns the import path of the module's program.
func (m module) tool(t testing.TB) string {
	t.Helper()
	goMod, err := os.ReadFile(filepath.Join(string(m), "go.mod"))
	check(t, err)
	line := toolLine.FindSubmatch(goMod)
	if line == nil {
		t.Fatalf("%s/go.mod names no tool", m)
	}
	return string(line[1])
}

// binary returns the path of the module's program, which it compiles into the lab's cache if need be.
func (m module) binary(t testing.TB) string {
	t.Helper()
	path, err := build.Ensure(t.Context(), build.Target{
		Name: "real." + string(m) + ".bin", Module: string(m), Package: m.tool(t), Tool: true, Static: true,
		About: string(m), Duration: "3 minutes",
	}, os.Stderr)
	check(t, err)
	return path
}

// plays returns the module's program as the one behind an image, given as NAME or NAME:TAG.
func (m module) plays(t testing.TB, image string) lab.Program {
	t.Helper()
	return lab.Program{Image: image, Binary: m.binary(t)}
}

// path returns a path within the source of the program's own Go module, in the module cache.
func (m module) path(t testing.TB, within string) string {
	t.Helper()
	var pkg struct{ Module struct{ Dir string } }
	check(t, json.Unmarshal([]byte(output(t, goCommand(t, string(m), "list", "-find", "-json=Module", m.tool(t)))), &pkg))
	return filepath.Join(pkg.Module.Dir, within)
}

// goCommand runs the go command so that it shares the compiled packages of the real programs.
func goCommand(t testing.TB, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), build.StaticEnv()...)
	return cmd
}

// output runs a command that has to succeed, and returns its standard output.
func output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var complaints strings.Builder
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}
