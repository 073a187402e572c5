package e2e

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-k8s/slipway/lab/internal/widget"
	"github.com/slipway-k8s/slipway/lab/testaddon"
)

// TestCLI runs the built command as a user would. Each script has a name, $NS, for its
// bundle, its namespace and its API group; ${NS} is replaced in its files too.
func TestCLI(t *testing.T) {
	t.Parallel()
	cliRun(t, "cli_scripts")
}

// cliRun runs the scripts in a folder on the shared cluster. Their condition [sweep] is true with -sweep.
func cliRun(t *testing.T, dir string) {
	cluster, binary := shared(t), slipwayBinary(t)
	testscript.Run(t, testscript.Params{
		Dir: dir,
		Condition: func(name string) (bool, error) {
			if name != "sweep" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			return *sweep, nil
		},
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			// The shared cluster outlives a script, which -count runs again.
			name := "cli-" + strings.ToLower(rand.Text()[:8])
			env.Setenv("NS", name)
			env.Setenv("XDG_STATE_HOME", filepath.Join(env.WorkDir, ".state"))
			env.Setenv("KUBECONFIG", cluster.Kubeconfig)
			env.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+env.Getenv("PATH"))
			return cliExpand(env.WorkDir, name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits":  cliExits,
			"jsonl":  cliJSONLines,
			"await":  cliAwait,
			"follow": cliFollow,
			"paste":  cliPaste,
			// scene FILE applies FILE as someone else.
			"scene": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Check(cluster.Apply(t.Context(), []byte(ts.ReadFile(args[0]))))
			},
			// addon RELEASE FILE [FLAW] writes a release of the test add-on.
			"addon": func(ts *testscript.TestScript, _ bool, args []string) {
				release, err := strconv.Atoi(args[0])
				ts.Check(err)
				addon := testaddon.Options{Release: release, Name: ts.Getenv("NS"), Namespace: ts.Getenv("NS"), Group: ts.Getenv("NS") + ".example"}
				if len(args) > 2 {
					addon.Flaw = widget.Flaw(args[2])
				}
				ts.Check(os.WriteFile(ts.MkAbs(args[1]), addon.Complete().Manifest(), 0o600))
			},
		},
	})
}

func cliExpand(dir, name string) error {
	files, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	for _, file := range files {
		text, readErr := os.ReadFile(file)
		err = errors.Join(err, readErr, os.WriteFile(file, []byte(strings.ReplaceAll(string(text), "${NS}", name)), 0o600))
	}
	return err
}

// cliExits runs a program and wants an exit code: exits CODE PROGRAM ARG...
func cliExits(ts *testscript.TestScript, _ bool, args []string) {
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || strconv.Itoa(exit.ExitCode()) != args[0] {
		ts.Fatalf("got %v, want exit code %s", err, args[0])
	}
}

// cliJSONLines wants a document on each line of standard output, and their kinds,
// each followed by a space, to match a pattern: jsonl PATTERN
func cliJSONLines(ts *testscript.TestScript, _ bool, args []string) {
	var kinds strings.Builder
	for line := range strings.Lines(ts.ReadFile("stdout")) {
		var document struct{ APIVersion, Kind string }
		if err := json.Unmarshal([]byte(line), &document); err != nil || document.APIVersion != "slipway/v1" {
			ts.Fatalf("not a document (%v): %s", err, line)
		}
		fmt.Fprint(&kinds, document.Kind, " ")
	}
	if !regexp.MustCompile("^" + args[0] + "$").MatchString(strings.TrimSpace(kinds.String())) {
		ts.Fatalf("the kinds are %s", &kinds)
	}
}

// cliAwait waits until a file matches a pattern: await FILE PATTERN
func cliAwait(ts *testscript.TestScript, _ bool, args []string) {
	pattern := regexp.MustCompile(args[1])
	var text []byte
	for deadline := time.Now().Add(90 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		// The file may not exist yet.
		if text, _ = os.ReadFile(ts.MkAbs(args[0])); pattern.Match(text) {
			return
		}
	}
	ts.Fatalf("%s never matched:\n%s", args[0], text)
}
