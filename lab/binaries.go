package lab

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	"github.com/slipway-k8s/slipway/lab/internal/build"
	"github.com/slipway-k8s/slipway/lab/internal/container"
)

const (
	apiServer         = "kube-apiserver"
	controllerManager = "kube-controller-manager"
	scheduler         = "kube-scheduler"
)

// versionStamp must match k8s.io/kubernetes in controlplane/go.mod. Without it
// the server calls itself v0.0.0.
const versionStamp = "-X k8s.io/component-base/version.gitVersion=v1.37.2" +
	" -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=37"

// commands maps each program of Kubernetes to the start of its command line.
type commands map[string][]string

type binaries struct {
	kubernetes        commands
	etcd, certManager string
	sandboxInit       string
}

func findBinaries(ctx context.Context, options Options) (b binaries, err error) {
	progress := cmp.Or[io.Writer](options.Progress, os.Stderr)
	if b.kubernetes, err = findKubernetes(ctx, cmp.Or(options.BinDir, os.Getenv("SLIPWAY_LAB_BIN")), progress); err != nil {
		return b, err
	}
	b.etcd, err = build.Ensure(ctx, build.Target{
		Name: "etcd", Module: filepath.Join(sourceDir(), "controlplane"), Package: "etcd",
		About: "etcd", Duration: "a minute",
	}, progress)
	if err != nil {
		return b, err
	}
	b.certManager, err = build.Ensure(ctx, certManagerTarget(options), progress)
	if err != nil || len(options.Programs) == 0 {
		return b, err
	}
	b.sandboxInit, err = build.Ensure(ctx, build.Target{
		Name: "sandboxinit", Module: sourceDir(), Package: "internal/cmd/sandboxinit", Pins: []string{"golang.org/x/sys"},
		About: "the first process of a container", Duration: "5 seconds",
	}, progress)
	return b, err
}

// certManagerTarget has the ACME controllers only where there is a program to solve their challenges.
func certManagerTarget(options Options) build.Target {
	target := build.Target{
		Name: "certmanager", Module: sourceDir(), Package: "internal/cmd/certmanager",
		Pins:  []string{"github.com/cert-manager/cert-manager", "k8s.io/client-go", "sigs.k8s.io/controller-runtime"},
		About: "cert-manager", Duration: "3 minutes",
	}
	if _, solves := programFor(options.Programs, container.ParseImage(ACMESolverImage)); solves {
		target.Name, target.Tags, target.About = "acme.certmanager.bin", []string{"acme"}, "cert-manager with ACME"
	}
	return target
}

func findKubernetes(ctx context.Context, dir string, progress io.Writer) (commands, error) {
	found, err := lookUp(dir)
	if err == nil {
		return found, nil
	}
	if dir != "" {
		return nil, fmt.Errorf("looking for Kubernetes' binaries in %s: %w", dir, err)
	}
	path, err := build.Ensure(ctx, build.Target{
		Name: "controlplane", Module: filepath.Join(sourceDir(), "controlplane"), Package: ".", LDFlags: versionStamp,
		About: "the Kubernetes control plane", Duration: "10 minutes",
	}, progress)
	return commands{
		apiServer:         {path, apiServer},
		controllerManager: {path, controllerManager},
		scheduler:         {path, scheduler},
	}, err
}

// lookUp searches dir, or the PATH if dir is empty.
func lookUp(dir string) (commands, error) {
	found := commands{}
	for _, name := range []string{apiServer, controllerManager, scheduler} {
		path := name
		if dir != "" {
			path = dir + string(filepath.Separator) + name
		}
		path, err := exec.LookPath(path)
		if err != nil {
			return nil, err
		}
		if path, err = filepath.Abs(path); err != nil {
			return nil, err
		}
		found[name] = []string{path}
	}
	return found, nil
}

// sourceDir is the lab's module. The lab runs only from a checkout, built without -trimpath.
func sourceDir() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Dir(file)
}
