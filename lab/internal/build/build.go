// Package build compiles the lab's programs into the user's cache, once for
// each state of their source. It imports process and notify.
package build

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/lab/internal/process"
)

// Target is a program to build.
type Target struct {
	Name     string // of the binary
	Module   string // the folder that holds go.mod
	Package  string // relative to Module, or the import path of one of its tools
	Tool     bool   // Package is in another module, so go.mod alone says what it is made from
	LDFlags  string
	Tags     []string
	Static   bool     // it needs no file of this machine to run, and is compiled for a short build, not for speed
	Pins     []string // the modules whose versions call for a new build; nil means all of go.mod
	About    string   // what it is, for the progress message
	Duration string   // how long a first build takes, for the progress message
}

// StaticEnv is the environment in which the go command builds as for a Static target, and so shares its compiled packages.
func StaticEnv() []string {
	return []string{"CGO_ENABLED=0", "GOWORK=off", "GOFLAGS=-buildvcs=false '-gcflags=all=-l -dwarf=false'"}
}

// Ensure returns the path of t's binary. If it has to build it, it says so on progress.
func Ensure(ctx context.Context, t Target, progress io.Writer) (string, error) {
	path, err := t.cachePath()
	if err != nil {
		return "", fmt.Errorf("finding %s in the cache: %w", t.Name, err)
	}
	if use(path) {
		return path, nil
	}
	unlock, err := lock(ctx, filepath.Join(filepath.Dir(path), t.Name+".lock"), func() {
		fmt.Fprintf(progress, "lab: waiting for another process, which is building %s\n", t.About)
	})
	if err != nil {
		return "", err
	}
	defer unlock()
	if use(path) {
		return path, nil
	}
	fmt.Fprintf(progress, "lab: building %s into %s\nlab: the first build takes about %s on two cores; later runs reuse it\n",
		t.About, filepath.Dir(path), t.Duration)
	if err := t.compile(ctx, path, progress); err != nil {
		return "", fmt.Errorf("building %s: %w", t.About, err)
	}
	prune(path, t.Name)
	return path, nil
}

// compile renames the binary into place, so that path never holds half of one.
func (t Target) compile(ctx context.Context, path string, progress io.Writer) error {
	group, err := process.NewGroup("slipway-lab-build-")
	if err != nil {
		return err
	}
	defer group.Close()
	partial := filepath.Join(filepath.Dir(path), t.Name+".partial")
	var output bytes.Buffer
	cmd := exec.Command("go", "build", "-buildvcs=false", "-tags", strings.Join(t.Tags, ","), "-ldflags", "-s -w "+t.LDFlags, "-o", partial, t.pattern())
	cmd.Dir, cmd.Stdout, cmd.Stderr = t.Module, &output, &output
	// The caller's GOFLAGS could hold -race or -cover, which the key does not.
	cmd.Env = append(os.Environ(), "GOFLAGS=", "GOWORK=off", "GOTMPDIR="+group.Dir)
	if t.Static {
		cmd.Env = append(cmd.Env, StaticEnv()...)
	}
	compiler, err := group.Start(cmd)
	if err != nil {
		return err
	}
	if err := t.await(ctx, compiler, progress); err != nil {
		return err
	}
	if err := compiler.Wait(); err != nil {
		return fmt.Errorf("%w\n%s", err, &output)
	}
	return os.Rename(partial, path)
}

func (t Target) pattern() string {
	if t.Tool {
		return t.Package
	}
	return "./" + t.Package
}

func (t Target) await(ctx context.Context, compiler *process.Process, progress io.Writer) error {
	began := time.Now()
	ticker := time.NewTicker(time.Minute)
	defer ticker.Stop()
	for {
		select {
		case <-compiler.Done():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-ticker.C:
			fmt.Fprintf(progress, "lab: still building %s (%s)\n", t.About, time.Since(began).Round(time.Second))
		}
	}
}
